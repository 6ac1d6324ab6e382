// Vectors of doubles, for functions that are PT_WIDEST_VECTORS. None is passed by value, which depends on the CPU.
#pragma once

#include <cstdint>
#include <cstring>
#include <parterre/annotations.hpp>

#include "util/vectors.hpp"

namespace parterre::detail {

using Doubles = double __attribute__((vector_size(32)));
using DoubleBits = std::uint64_t __attribute__((vector_size(32)));

inline constexpr int doubles_per_vector = 4;

PT_INLINE void load_doubles(Doubles& values, const double* first) { std::memcpy(&values, first, sizeof values); }

PT_INLINE void load_doubles(Doubles& values, const float* first) {
  using Floats = float __attribute__((vector_size(16)));
  Floats narrow;
  std::memcpy(&narrow, first, sizeof narrow);
  values = __builtin_convertvector(narrow, Doubles);
}

}  // namespace parterre::detail
