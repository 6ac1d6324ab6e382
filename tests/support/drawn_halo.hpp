#pragma once

#include <parterre/templates/sides.hpp>

#include "tests/support/drawn_array.hpp"

namespace support {

/// What a stored cell shows after a reflect: `sign` times the value of `cell`, or times `fixed`. With neither it keeps
/// its own.
struct HaloSource {
  Cell cell{};
  Index fixed = 0;
  Index sign = 1;
};

/// Random shadows and boundaries, and a random selection of them to exchange.
struct DrawnHalo {
  /// `owner` must outlive this. Only numbers get fixed values and odd mirrors.
  DrawnHalo(Draw& draw, const DrawnArray& owner, Index max_width, bool of_numbers);

  /// Everything that a rank stores.
  [[nodiscard]] std::vector<Cell> stored_cells(int rank) const;
  [[nodiscard]] HaloSource source(int rank, const Cell& cell) const;

  const DrawnArray* array;
  std::vector<parterre::Sides<Index>> shadow;
  std::vector<parterre::Sides<Index>> width;
  std::vector<parterre::Sides<parterre::Boundary>> boundary;
  bool corners;

 private:
  /// The rank's own indices, and those within `widths` of them.
  [[nodiscard]] std::vector<Index> reach(int rank, int d, const parterre::Sides<Index>& widths) const;
};

}  // namespace support
