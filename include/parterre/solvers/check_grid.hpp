#pragma once

#include <parterre/core/array.hpp>
#include <parterre/core/collectives.hpp>

namespace parterre::detail {

[[noreturn]] void refuse_grid(const char* call, const std::string& name, const char* wanted);

/// Collective. Throws unless the array has the indices of `grid`, on the same ranks.
template <class T, int N>
void check_grid(const char* call, const Array<T, N>& array, const Template<N>& grid, const char* wanted) {
  const Template<N> own = array.grid();
  bool fits = own.extents() == grid.extents() && own.lower_bounds() == grid.lower_bounds() &&
              own.nodes().size() == grid.nodes().size();
  for (int d = 0; d < N && fits; ++d) fits = own.local_range(d) == grid.local_range(d);
  if (all_reduce(grid.nodes(), fits ? 0 : 1, Max<int>{}) != 0) refuse_grid(call, array.name(), wanted);
}

}  // namespace parterre::detail
