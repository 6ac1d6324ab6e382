// Cuts a text into rows of fields, as people and spreadsheets write them.
#pragma once

#include <istream>
#include <memory>
#include <optional>
#include <parterre/index.hpp>
#include <string>
#include <vector>

namespace parterre::detail {

/// A field's text as std::from_chars takes a number: with a decimal point, and without a plus sign.
std::string plain_number(const std::string& text);

bool is_numeric(const std::string& field);

struct TableRow {
  /// Counted from 1.
  Index line = 0;
  char separator = ' ';
  bool is_comment = false;
  std::vector<std::string> fields{};

  /// Without the empty fields at the end.
  [[nodiscard]] Index width() const;
};

/// Passes over empty lines, comments, and the titles and the header above the first row of numbers.
class TableRows {
 public:
  explicit TableRows(const std::string& path);

  /// Null at the end.
  const TableRow* next();

  /// The names of the columns; empty if there are none.
  [[nodiscard]] const std::vector<std::string>& header() const { return header_; }
  /// The text after shape_comment, if the file starts with that.
  [[nodiscard]] const std::string& shape() const { return shape_; }

 private:
  /// Reads the next line that has a field into `row_`, and tells whether there was one.
  bool read_row();
  void choose_header(const std::vector<TableRow>& above);

  std::unique_ptr<std::istream> text_;
  TableRow row_;
  /// Whether `row_` is still to be given out.
  bool has_row_ = false;
  std::vector<std::string> header_;
  std::string shape_;
};

}  // namespace parterre::detail
