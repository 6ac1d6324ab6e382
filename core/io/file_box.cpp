#include "core/io/file_box.hpp"

#include "templates/box.hpp"

namespace parterre::detail {

Index element_count(std::span<const Index> shape) {
  constexpr Index most = max_cells / 4;
  Index count = 1;
  for (const Index extent : shape) {
    if (__builtin_mul_overflow(count, extent, &count) || count > most || count < 0) count = most;
  }
  return count;
}

void for_each_run(const FileBox& box, const std::vector<Index>& shape, FunctionRef<void(Index, Index)> visit) {
  Index run = 1;
  Index total = 1;
  bool is_joined = true;
  for (Index d = std::ssize(box) - 1; d >= 0; --d) {
    total *= box[d].count();
    if (is_joined) run = total;
    is_joined = is_joined && box[d].count() == shape[d];
  }
  for (Index position = 0; position < total; position += run) {
    Index first = 0;
    for (Index d = std::ssize(box) - 1, rest = position, stride = 1; d >= 0; stride *= shape[d--]) {
      first += stride * (box[d].begin + rest % box[d].count());
      rest /= box[d].count();
    }
    visit(first, run);
  }
}

std::vector<Index> indices_in(const FileBox& box, Index position) {
  std::vector<Index> indices(box.size());
  for (Index d = std::ssize(box) - 1; d >= 0; position /= box[d--].count())
    indices[d] = box[d].begin + position % box[d].count();
  return indices;
}

}  // namespace parterre::detail
