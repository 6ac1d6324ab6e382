// Turns a file's numbers into an array's.
#pragma once

#include "core/io/dataset.hpp"

namespace parterre::detail {

struct Conversion {
  FileNumber from;
  Number to;
  Packing packing{};
  /// For missing values.
  std::optional<double> substitute{};

  /// Whether the types allow it at all. Floats do not become narrower floats, unless they are packed, and complex
  /// numbers do not become real.
  [[nodiscard]] bool is_possible() const;
  /// Whether some numbers of the file's type would be refused.
  [[nodiscard]] bool depends_on_values() const;
};

/// A number that the array cannot hold.
struct Misfit {
  Index position;
  /// Empty if it is missing.
  std::string value;
};

/// Converts `count` numbers in place, in memory that has room for them in both types. Stops at a misfit.
std::optional<Misfit> convert_in_place(std::byte* numbers, Index count, const Conversion& conversion);

/// Writes a value as a number of the type, and tells whether that holds it. Only floats round.
bool store_number(long double value, Number type, std::byte* place);

/// Changes numbers between the file's byte order and this machine's.
void swap_byte_order(std::byte* numbers, Index count, const FileNumber& stored);

}  // namespace parterre::detail
