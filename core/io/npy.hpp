// NumPy's .npy format.
#pragma once

#include "core/io/dataset.hpp"

namespace parterre::detail {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// No header of an array of numbers comes near this.
inline constexpr Index max_npy_header_bytes = Index{1} << 18;

/// All that comes before the elements, in version 1.0 and row-major order.
std::string npy_header(Number type, const Dims<Index>& shape);

/// `start` has a file's first max_npy_header_bytes, which begin with the magic. Throws the cause unless the file holds
/// all the numbers that the header claims.
Dataset parse_npy_header(std::string_view start, Index file_bytes);

}  // namespace parterre::detail
