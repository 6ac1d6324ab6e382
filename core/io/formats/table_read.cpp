#include <charconv>
#include <cmath>
#include <parterre/choices.hpp>

#include "core/io/contents.hpp"
#include "core/io/conversion.hpp"
#include "core/io/file_box.hpp"
#include "core/io/formats/table.hpp"
#include "core/io/formats/table_rows.hpp"

namespace parterre::detail {
namespace {

/// Finds out whether the commas or points within a table's numbers can only be decimal marks.
class DecimalMarks {
 public:
  void note(const TableRow& row) {
    for (const std::string& field : row.fields) {
      const std::size_t at = field.find_last_of(",.");
      if (at == std::string::npos) continue;
      Mark& mark = field[at] == ',' ? comma_ : point_;
      // Points group digits only where commas are decimal marks, and there semicolons separate fields.
      const bool may_group = (field[at] == ',' || row.separator == ';') && looks_grouped(field, at);
      if ((mark.is_decimal || (may_group && !mark.example.empty())) || !is_numeric(field)) continue;
      mark = {concat('"', field, "\" in line ", row.line), !may_group};
    }
  }

  void check() const {
    constexpr const char* fix =
        "; write numbers with a decimal point and no thousands separators, and commas between them";
    if (!comma_.example.empty() && !point_.example.empty())
      misuse("it has both ", comma_.example, " and ", point_.example, ", so its decimal mark is unclear", fix);
    for (const Mark& mark : {comma_, point_}) {
      if (!mark.example.empty() && !mark.is_decimal)
        misuse(mark.example, " may have a decimal mark or a thousands separator", fix);
    }
  }

 private:
  struct Mark {
    std::string example;
    bool is_decimal = false;
  };

  /// As 1,234 does, and 0,123 does not.
  static bool looks_grouped(const std::string& field, std::size_t mark) {
    const std::size_t first = field.find_first_of("0123456789");
    return first < mark && mark - first <= 3 && field[first] != '0' && field.size() == mark + 4 &&
           field.find_first_not_of("0123456789", mark + 1) == std::string::npos;
  }

  Mark comma_;
  Mark point_;
};

/// That of the first line, if it has one. Otherwise rows by columns.
std::vector<Index> shape_of_table(const std::string& given, Index rows, Index columns) {
  std::vector<Index> shape;
  std::istringstream extents(given);
  for (std::string text; std::getline(extents, text, 'x');) shape.push_back(parse_integer<Index>(text).value_or(0));
  if (shape.size() < 3 || std::ranges::count(shape, 0) > 0) return {rows, columns};
  if (shape.back() != columns || element_count(shape) != rows * columns) {
    misuse("its first line gives the shape ", given, ", but it has ", counted(rows, "row"), " of ", columns,
           "; copy it again, or remove that line");
  }
  return shape;
}

/// Nothing if the text is no number, or one beyond the type.
template <class T>
std::optional<long double> parse_as(const std::string& text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

/// Rounds once, to the type's own precision.
std::optional<long double> parse_field(const std::string& field, const FileNumber& type) {
  const std::string text = plain_number(field);
  std::optional<long double> value;
  if (!type.is_floating()) value = parse_as<Index>(text);
  if (type.is_floating()) value = type.part_bytes() == 4 ? parse_as<float>(text) : parse_as<double>(text);
  if (value) return value;
  value = parse_as<long double>(text);
  const bool overflows = type.is_floating() && value && std::abs(*value) > 1;
  return overflows ? std::nullopt : value;
}

class TableReader {
 public:
  TableReader(const std::string& path, const Dataset& dataset, Number type, const LoadOptions& options)
      : rows_(path), shape_(dataset.shape), type_(type), substitute_(options.missing) {
    for (Index k = 0; options.columns.empty() && k < shape_.back(); ++k) columns_.push_back(dataset.position + k);
    for (const std::string& name : options.columns) {
      const auto found = std::ranges::find(dataset.columns, name);
      if (found == dataset.columns.end())
        misuse("it has no column \"", name, "\"; name some of those that it has: ", list_names(dataset.columns));
      columns_.push_back(dataset.position + (found - dataset.columns.begin()));
    }
  }

  void read(const FileBox& cells, std::byte* numbers) {
    const Index width = std::ssize(columns_);
    for_each_run(cells, shape_, [&](Index first, Index count) {
      for (Index cell = first; cell < first + count; ++cell, numbers += file_number(type_).bytes) {
        for (; rows_read_ <= cell / width; ++rows_read_) row_ = rows_.next();
        if (row_ == nullptr) misuse("it changed while it was read; let its writer finish first");
        store(columns_[cell % width], numbers);
      }
    });
  }

 private:
  void store(Index column, std::byte* place) const {
    const std::string& field = column < std::ssize(row_->fields) ? row_->fields[column] : empty_;
    const FileNumber type = file_number(type_);
    const bool is_missing = field.empty() || field == "NA" || lower_case(field) == "n/a" || field == "#N/A";
    const std::optional<long double> value = is_missing ? substitute_.value_or(NAN) : parse_field(field, type);
    if (value && store_number(*value, type_, place)) return;
    const std::string where = concat("line ", row_->line, ", column ", column + 1);
    if (is_missing) misuse(where, " has no value; fill it in, or give .missing a value to put there");
    if (!is_numeric(field)) misuse(where, " has \"", field, "\", which is no number; correct it, or remove it");
    misuse(where, " has ", field, ", which ", describe(type), " cannot hold; correct it");
  }

  TableRows rows_;
  std::vector<Index> shape_;
  Number type_;
  std::optional<double> substitute_;
  /// The fields that are read, in the order of the array's columns.
  std::vector<Index> columns_;
  const TableRow* row_ = nullptr;
  Index rows_read_ = 0;
  std::string empty_;
};

}  // namespace

Dataset describe_table(const std::string& path) {
  TableRows rows(path);
  const TableRow first = *rows.next();
  const std::vector<std::string>& header = rows.header();
  // Columns that are empty throughout do not count at either end.
  Range columns{first.width(), std::ssize(header)};
  DecimalMarks marks;
  Index count = 0;
  for (const TableRow* row = &first; row != nullptr; row = rows.next(), ++count) {
    if (std::ssize(row->fields) < std::max(first.width(), std::ssize(header)) ||
        row->width() > std::ssize(first.fields)) {
      misuse("line ", row->line, " has ", counted(row->width(), "field"), ", but line ", first.line, " has ",
             first.width(), "; give every row the same number, and start other lines with #");
    }
    const auto filled = std::ranges::find_if_not(row->fields, &std::string::empty);
    columns = {std::min<Index>(columns.begin, filled - row->fields.begin()), std::max(columns.end, row->width())};
    marks.note(*row);
  }
  marks.check();
  // Nor do first columns without a name, such as the row numbers of pandas and R.
  if (!header.empty()) columns.begin = std::ranges::find_if_not(header, &std::string::empty) - header.begin();

  Dataset dataset{.shape = shape_of_table(rows.shape(), count, columns.count()),
                  .number = {'f', 8},
                  .offset = scattered,
                  .reader = FileFormat::csv,
                  .position = columns.begin,
                  .is_encoded = true};
  if (!header.empty() && dataset.shape.size() == 2) {
    dataset.columns.assign(header.begin() + columns.begin, header.end());
    dataset.columns.resize(columns.count());
  }
  return dataset;
}

BoxReader open_table(const std::string& path, const Dataset& dataset, Number type, const LoadOptions& options) {
  return [reader = std::make_shared<TableReader>(path, dataset, type, options)](
             const FileBox& cells, std::byte* numbers) { reader->read(cells, numbers); };
}

}  // namespace parterre::detail
