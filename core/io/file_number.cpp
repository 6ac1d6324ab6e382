#include "core/io/file_number.hpp"

#include <algorithm>
#include <parterre/choices.hpp>

#include "util/numbers.hpp"

namespace parterre::detail {

FileNumber file_number(Number type) {
  char kind = is_signed_integer(type) ? 'i' : 'u';
  if (type == Number::boolean) kind = 'b';
  if (is_floating(part_of(type))) kind = is_complex(type) ? 'c' : 'f';
  return {kind, static_cast<int>(traits_of(type).bytes)};
}

FileNumber parse_dtype(std::string_view text) {
  FileNumber number;
  if (text.find_first_of("<>=|") == 0) {
    if (text[0] == '<' || text[0] == '>') number.is_big_endian = text[0] == '>';
    text.remove_prefix(1);
  }
  constexpr std::array known{"b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"};
  if (std::ranges::count(known, text) == 0) return {};
  number.kind = text[0];
  number.bytes = parse_integer<int>(text.substr(1)).value_or(1);
  return number;
}

std::string to_dtype(const FileNumber& number) {
  if (number.kind == 0) return {};
  const char order = number.is_big_endian ? '>' : '<';
  return concat(number.bytes == 1 ? '|' : order, number.kind, number.bytes);
}

std::string describe(const FileNumber& number) {
  if (number.kind == 'b') return "bool";
  if (number.is_integer()) return concat(number.kind == 'u' ? "uint" : "int", 8 * number.bytes);
  return concat(number.kind == 'c' ? "complex" : "float", 8 * number.bytes);
}

}  // namespace parterre::detail
