// Number types as files have them.
#pragma once

#include <bit>
#include <parterre/index.hpp>
#include <parterre/number.hpp>
#include <string>
#include <string_view>

namespace parterre::detail {

struct FileNumber {
  /// NumPy's letter: b, i, u, f or c. 0 for what is not such a number.
  char kind = 0;
  int bytes = 1;
  bool is_big_endian = std::endian::native == std::endian::big;

  [[nodiscard]] bool is_integer() const { return kind == 'i' || kind == 'u'; }
  /// Real or complex.
  [[nodiscard]] bool is_floating() const { return kind == 'f' || kind == 'c'; }
  [[nodiscard]] int part_bytes() const { return kind == 'c' ? bytes / 2 : bytes; }

  bool operator==(const FileNumber&) const = default;
};

/// In this machine's byte order.
FileNumber file_number(Number type);

/// Such as "<f8". Other texts give a kind of 0.
FileNumber parse_dtype(std::string_view text);
std::string to_dtype(const FileNumber& number);

/// Such as "float64".
std::string describe(const FileNumber& number);

}  // namespace parterre::detail
