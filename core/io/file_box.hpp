// Boxes of a file's array, as runs of its elements.
#pragma once

#include <parterre/function_ref.hpp>

#include "core/io/dataset.hpp"

namespace parterre::detail {

/// Saturates, for the shapes that a damaged file claims.
Index element_count(std::span<const Index> shape);

/// Calls `visit(first, count)` for each run of elements that follow one another in a row-major `shape`, in order.
void for_each_run(const FileBox& box, const std::vector<Index>& shape, FunctionRef<void(Index, Index)> visit);

/// The indices of the element at a row-major `position` within the box.
std::vector<Index> indices_in(const FileBox& box, Index position);

}  // namespace parterre::detail
