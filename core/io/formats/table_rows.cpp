#include "core/io/formats/table_rows.hpp"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <parterre/message.hpp>
#include <set>

#include "comm/file.hpp"
#include "core/io/encoding.hpp"
#include "core/io/formats/table.hpp"

namespace parterre::detail {
namespace {

constexpr std::size_t max_lines_above = 1000;

bool is_utf16(std::string_view start) { return start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF"); }

/// Puts one letter in the place of each `from`.
void replace_all(std::string& text, std::string_view from, char to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; text.erase(at, from.size() - 1))
    text[at++] = to;
}

std::string_view without_blanks(std::string_view text, std::string_view blanks = " \t\x1A") {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// A line ends at LF, CR LF or CR.
bool read_line(std::streambuf& text, std::string& line) {
  line.clear();
  for (int letter = text.sbumpc(); letter != '\n'; letter = text.sbumpc()) {
    if (letter == EOF) return !line.empty();
    if (letter == '\r' && text.sgetc() != '\n') break;
    if (letter != '\r') line += static_cast<char>(letter);
  }
  return true;
}

/// A spreadsheet's errors, such as #N/A, are values.
bool starts_comment(std::string_view line) {
  constexpr std::array errors{"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"};
  return (line.starts_with('#') || line.starts_with('%') || line.starts_with("//") || line.starts_with("```")) &&
         std::ranges::none_of(errors, [&](const char* error) { return line.starts_with(error); });
}

/// Takes "(5, 6, 7)," and "[[5 6 7]" for the numbers within.
std::string_view without_brackets(std::string_view line) {
  const std::string_view bare = without_blanks(line);
  if (bare.find_first_of("([") != 0) return bare == "]" ? "" : line;
  const std::string_view inner = without_blanks(without_blanks(bare, "([ "), "]), ");
  const bool is_list = inner.empty() || inner.find_first_of(", ") != std::string_view::npos;
  return is_list && inner.find_first_of("()[]") == std::string_view::npos ? inner : line;
}

char find_separator(std::string_view line) {
  std::string outside;
  bool is_quoted = false;
  for (const char letter : without_blanks(line)) {
    is_quoted = is_quoted != (letter == '"');
    if (!is_quoted) outside += letter;
  }
  // "5,\t6" has commas between its numbers, and "5,5\t6" tabs.
  replace_all(outside, ",\t", ',');
  const auto has = [&](char separator) { return outside.find(separator) != std::string::npos; };
  const std::string_view choices = ";\t|,";
  const auto* const found = std::ranges::find_if(choices, has);
  return found == choices.end() ? ' ' : *found;
}

/// Runs of blanks count as one separator.
std::vector<std::string> split_fields(std::string_view line, char separator) {
  std::vector<std::string> fields(1);
  bool is_quoted = false;
  for (const char letter : line) {
    if (letter == '"') {
      is_quoted = !is_quoted;
    } else if (letter == separator && !is_quoted) {
      fields.emplace_back();
    } else {
      fields.back() += letter;
    }
  }
  for (std::string& field : fields) field = std::string(without_blanks(field));
  if (separator == ' ' || separator == '\t') std::erase(fields, "");
  return fields;
}

/// Takes "1,300.5" and "1 300,5" for 1300.5. Without a decimal mark of another kind, the text stays as it is.
std::string without_thousands(const std::string& field) {
  const std::size_t mark = field.find_last_of(",.");
  if (mark == std::string::npos || mark < 5) return field;
  const char separator = field[mark - 4];
  if (separator == field[mark] || std::string_view(",. '").find(separator) == std::string_view::npos) return field;
  std::string plain = field;
  for (std::size_t at = mark; at >= 5 && field[at - 4] == separator; at -= 4) plain.erase(at - 4, 1);
  return plain;
}

Index numbers_in(const TableRow& row) { return std::ranges::count_if(row.fields, is_numeric); }
Index filled_in(const TableRow& row) { return std::ssize(row.fields) - std::ranges::count(row.fields, ""); }

/// Whether a line has a field above each of a row's.
bool spans(const TableRow& upper, const TableRow& row) {
  return upper.width() >= row.width() && upper.width() <= std::ssize(row.fields) &&
         filled_in(upper) + 1 >= filled_in(row);
}

/// pandas writes ",0,1,2" above a column of row numbers.
bool numbers_the_columns(const TableRow& row) {
  for (Index k = 1; k < std::ssize(row.fields); ++k) {
    if (row.fields[k] != std::to_string(k - 1)) return false;
  }
  return row.fields.size() > 1 && row.fields[0].empty();
}

bool starts_the_numbers(const TableRow& row, const std::vector<TableRow>& above) {
  const Index numbers = numbers_in(row);
  if (row.is_comment || numbers == 0 || (above.empty() && numbers_the_columns(row))) return false;
  return 2 * numbers > filled_in(row) ||
         (row.separator != ' ' && std::ranges::any_of(above, [&](const TableRow& upper) {
            return !upper.is_comment && upper.separator == row.separator && spans(upper, row);
          }));
}

}  // namespace

bool looks_like_text(std::string_view start) {
  const auto is_binary = [](unsigned char letter) {
    return letter < '\t' || (letter > '\r' && letter < ' ' && letter != 0x1A);
  };
  return !start.empty() && (is_utf16(start) || std::ranges::none_of(start, is_binary));
}

std::string plain_number(const std::string& text) {
  std::string field = without_thousands(text);
  if (field.size() > 1 && field[0] == '+' && field[1] != '-') field.erase(0, 1);
  if (field.starts_with("\u2212")) replace_all(field, "\u2212", '-');
  for (char& letter : field) {
    if (letter == ',') letter = '.';
    if (letter == 'D' || letter == 'd') letter = 'e';  // Fortran's exponent
  }
  return field;
}

bool is_numeric(const std::string& field) {
  const std::string text = plain_number(field);
  double value = 0;
  return !text.empty() &&
         std::from_chars(text.data(), text.data() + text.size(), value).ptr == text.data() + text.size();
}

Index TableRow::width() const {
  Index count = std::ssize(fields);
  while (count > 0 && fields[count - 1].empty()) --count;
  return count;
}

TableRows::TableRows(const std::string& path) : text_(std::make_unique<std::ifstream>(path, std::ios::binary)) {
  const InputFile file(path);
  if (is_utf16(file.text(0, 2))) {
    const auto text = transcode(file.text(0, file.size()), "UTF-16", "UTF-8");
    if (!text) misuse("it starts like UTF-16 text, but is none; save it as UTF-8");
    text_ = std::make_unique<std::istringstream>(*text);
  }
  std::vector<TableRow> above;
  while (above.size() < max_lines_above && read_row()) {
    has_row_ = starts_the_numbers(row_, above);
    if (has_row_) break;
    if (!row_.is_comment || numbers_in(row_) == 0) above.push_back(row_);
  }
  if (!has_row_) {
    misuse("it is neither NumPy, HDF5, NetCDF, MATLAB nor a table of numbers; ",
           "write one row on each line, with commas or blanks between the numbers");
  }
  choose_header(above);
}

bool TableRows::read_row() {
  for (std::string line; read_line(*text_->rdbuf(), line);) {
    ++row_.line;
    if (row_.line == 1 && line.starts_with(shape_comment)) shape_ = line.substr(shape_comment.size());
    // Byte order marks, and no-break and zero-width spaces.
    for (const char* blank : {"\uFEFF", "\u00A0", "\u200B"}) replace_all(line, blank, ' ');
    std::string_view content = without_blanks(line);
    row_.is_comment = starts_comment(content);
    if (row_.is_comment) content = without_blanks(content, "#%/ ");
    content = without_brackets(content.substr(0, content.find(" # ")));
    row_.separator = find_separator(content);
    row_.fields = split_fields(content, row_.separator);
    if (row_.width() > 0) return true;
  }
  return false;
}

void TableRows::choose_header(const std::vector<TableRow>& above) {
  // Of the lines that could be one, the others are titles, remarks or units.
  const auto preference = [](const TableRow& row) { return std::pair(row.is_comment, join(row.fields, "").size()); };
  const TableRow* best = nullptr;
  for (const TableRow& upper : above) {
    if (!spans(upper, row_)) continue;
    if (numbers_in(upper) > 0 && !numbers_the_columns(upper)) {
      if (upper.separator != row_.separator) continue;
      misuse("line ", upper.line, " has both numbers and text, \"", join(upper.fields, " "),
             "\"; correct its numbers, or if it is a title, start it with #");
    }
    std::set<std::string> names(upper.fields.begin(), upper.fields.end());
    names.erase("");
    if (std::ssize(names) == filled_in(upper) && (best == nullptr || preference(upper) <= preference(*best)))
      best = &upper;
  }
  if (best != nullptr) header_.assign(best->fields.begin(), best->fields.begin() + best->width());
}

const TableRow* TableRows::next() {
  if (std::exchange(has_row_, false)) return &row_;
  while (read_row()) {
    // Files that were joined repeat their header.
    const bool is_header =
        row_.width() == std::ssize(header_) && std::equal(header_.begin(), header_.end(), row_.fields.begin());
    if (!row_.is_comment && !is_header) return &row_;
  }
  return nullptr;
}

}  // namespace parterre::detail
