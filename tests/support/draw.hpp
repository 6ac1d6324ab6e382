// Seeded random cases, and serial answers that share no code with the library.
#pragma once

#include <functional>
#include <parterre/dims.hpp>
#include <parterre/templates/format.hpp>
#include <parterre/templates/sides.hpp>
#include <random>
#include <vector>

namespace support {

using parterre::Index;
using Cell = std::vector<Index>;

class Draw {
 public:
  explicit Draw(unsigned seed) : engine_(seed) {}

  /// From `low` to `high`, both included.
  Index between(Index low, Index high) { return low + static_cast<Index>(engine_() % (high - low + 1)); }
  bool chance(int percent) { return between(1, 100) <= percent; }

  /// Any step and direction within [0, extent); sometimes empty.
  parterre::Range range(Index extent);
  parterre::Range range(const parterre::Range& bounds) {
    const parterre::Range drawn = range(bounds.count());
    return {drawn.begin + bounds.begin, drawn.end + bounds.begin, drawn.step};
  }

 private:
  std::mt19937_64 engine_;
};

/// Runs `trial` once per seed, and names the seed in failures. MAX_SEEDS shortens that for slow devices.
void for_each_seed(int count, const std::function<void(Draw&)>& trial);

/// A template with random extents, node grid and formats.
struct DrawnTemplate {
  /// owned() serves contiguous formats only, so cyclic ones have to be asked for.
  DrawnTemplate(Draw& draw, int dimensions, int ranks, Index max_extent, bool with_cyclic = false);

  [[nodiscard]] int owner(const Cell& cell) const;
  /// The smallest and the largest index of `rank` in each dimension, as a range; nothing if it owns no cell.
  [[nodiscard]] std::vector<parterre::Range> owned(int rank) const;
  /// The position of a cell in row-major order.
  [[nodiscard]] Index position(const Cell& cell) const;
  [[nodiscard]] std::vector<Cell> cells() const;
  [[nodiscard]] parterre::detail::Dims<Index> extent_dims() const { return {&extents.front(), &extents.back() + 1}; }

  std::vector<Index> extents;
  std::vector<Index> node_grid;
  std::vector<parterre::Format> formats;
  std::vector<Index> parts;
  /// For each dimension, the part that holds each index.
  std::vector<std::vector<Index>> part_of;
};

/// By stepping through them.
std::vector<Index> indices_of(const parterre::Range& range);
std::vector<Cell> cells_of(const std::vector<parterre::Range>& ranges);
std::vector<Cell> cells_of(const parterre::detail::Box& box);
std::vector<Cell> cells_of(const parterre::detail::Patch& patch);
/// From the indices in each dimension.
std::vector<Cell> product_of(const std::vector<std::vector<Index>>& lists);

template <class T>
parterre::detail::Dims<T> dims(const std::vector<T>& values) {
  return {values.data(), values.data() + values.size()};
}

}  // namespace support
