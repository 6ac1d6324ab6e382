// NumPy's .npy format.
#pragma once

#include <parterre/dims.hpp>
#include <parterre/number.hpp>
#include <string>

namespace parterre::detail {

/// All that comes before the elements, in version 1.0 and row-major order.
std::string npy_header(Number type, const Dims<Index>& shape);

}  // namespace parterre::detail
