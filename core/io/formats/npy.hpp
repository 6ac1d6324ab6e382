// NumPy's .npy format.
#pragma once

#include <span>

#include "core/io/dataset.hpp"

namespace parterre::detail {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// No header of an array of numbers comes near this.
inline constexpr Index max_npy_header_bytes = Index{1} << 18;

/// All that comes before the elements, in version 1.0 and row-major order. `dtype` is in NumPy's notation.
std::string npy_header(const std::string& dtype, std::span<const Index> shape);

/// `start` has a file's first max_npy_header_bytes, or its whole header, and begins with the magic. Throws the cause
/// unless the file holds all the numbers that the header claims. Elements that are no numbers give a refusal.
Dataset parse_npy_header(std::string_view start, Index file_bytes);

/// The length of the header, from a file's first 12 bytes.
Index npy_header_bytes(std::string_view start);

}  // namespace parterre::detail
