#include "common/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/command_line.hpp"

namespace apps {
namespace {

using Json = nlohmann::ordered_json;

struct ToJson {
  Json operator()(std::monostate /*null*/) const { return nullptr; }
  Json operator()(const auto& value) const { return value; }
};

struct ToText {
  std::string operator()(std::monostate /*null*/) const { return "n/a"; }
  std::string operator()(bool value) const { return value ? "yes" : "no"; }
  std::string operator()(const std::vector<std::int64_t>& extents) const { return format_extents(extents); }
  std::string operator()(double value) const { return fmt::format("{:.11g}", value); }
  std::string operator()(const std::vector<double>& values) const {
    return fmt::format("{:.5f}", fmt::join(values, " "));
  }
  std::string operator()(const std::vector<std::array<double, 2>>& pairs) const {
    std::string text;
    for (const auto& [re, im] : pairs) text += fmt::format("\n  {:.13g} {:+.13g} i", re, im);
    return text;
  }
  std::string operator()(const auto& value) const { return fmt::to_string(value); }
};

Json to_object(const Report::Fields& fields) {
  Json object = Json::object();
  for (const auto& [key, value] : fields) object[key] = std::visit(ToJson{}, value);
  return object;
}

std::string to_lines(const Report::Fields& fields) {
  std::size_t width = 0;
  for (const auto& field : fields) width = std::max(width, field.first.size());
  std::string lines;
  for (auto [key, value] : fields) {
    std::ranges::replace(key, '_', ' ');
    lines += fmt::format("{:{}}  {}\n", key, width, std::visit(ToText{}, value));
  }
  return lines;
}

}  // namespace

void Report::add(std::string key, Value value) { fields_.emplace_back(std::move(key), std::move(value)); }

void Report::append(const Report& more) {
  fields_.insert(fields_.end(), more.fields_.begin(), more.fields_.end());
  tables_.insert(tables_.end(), more.tables_.begin(), more.tables_.end());
  failed_ = failed_ || more.failed_;
}

void Report::set_verified(std::optional<bool> verified) {
  add("verified", verified ? Value(*verified) : Value());
  failed_ = !verified.value_or(true);
}

std::string Report::json() const {
  Json object = to_object(fields_);
  for (const auto& [key, rows] : tables_) {
    object[key] = Json::array();
    for (const Fields& row : rows) object[key].push_back(to_object(row));
  }
  return object.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string Report::text() const {
  std::string text = to_lines(fields_);
  if (!table_text_.empty()) return text + '\n' + table_text_;
  for (const auto& table : tables_) {
    for (const Fields& row : table.second) text += '\n' + to_lines(row);
  }
  return text;
}

}  // namespace apps
