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

 private:
  std::mt19937_64 engine_;
};

/// Runs `trial` once per seed, and names the seed in failures.
void for_each_seed(int count, const std::function<void(Draw&)>& trial);

/// A template with random extents, node grid and formats.
struct DrawnTemplate {
  DrawnTemplate(Draw& draw, int dimensions, int ranks, Index max_extent);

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

/// Random shadows, and a random selection of them to exchange.
struct DrawnHalo {
  DrawnHalo(Draw& draw, int dimensions, Index max_width);

  /// Everything that a rank stores.
  [[nodiscard]] std::vector<Cell> stored_cells(const std::vector<parterre::Range>& owned) const;
  /// The cell whose value a stored cell has after the exchange; empty if it keeps its own.
  [[nodiscard]] Cell source(const Cell& cell, const std::vector<parterre::Range>& owned,
                            const std::vector<Index>& extents) const;

  std::vector<parterre::Sides<Index>> shadow;
  std::vector<parterre::Sides<Index>> width;
  std::vector<parterre::Sides<parterre::Boundary>> boundary;
  bool corners;
};

/// By stepping through them.
std::vector<Index> indices_of(const parterre::Range& range);
std::vector<Cell> cells_of(const std::vector<parterre::Range>& ranges);
std::vector<Cell> cells_of(const parterre::detail::Box& box);

}  // namespace support
