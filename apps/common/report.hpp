#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace apps {

/// The results of a run, as named values in order.
class Report {
 public:
  /// Null, a flag, a count, a measurement, a text, or extents.
  using Value = std::variant<std::monostate, bool, std::int64_t, double, std::string, std::vector<std::int64_t>,
                             std::vector<double>, std::vector<std::array<double, 2>>>;
  using Fields = std::vector<std::pair<std::string, Value>>;

  void add(std::string key, Value value);

  /// A list of records under one key.
  void add_rows(std::string key, std::vector<Fields> rows) { tables_.emplace_back(std::move(key), std::move(rows)); }

  void append(const Report& more);

  /// What text() gives instead of the lists of records.
  void set_table_text(std::string text) { table_text_ = std::move(text); }

  /// Adds "verified"; nothing means that no reference exists.
  void set_verified(std::optional<bool> verified);
  [[nodiscard]] bool failed() const { return failed_; }

  /// One object, on one line.
  [[nodiscard]] std::string json() const;
  [[nodiscard]] std::string text() const;

 private:
  Fields fields_;
  std::vector<std::pair<std::string, std::vector<Fields>>> tables_;
  std::string table_text_;
  bool failed_ = false;
};

}  // namespace apps
