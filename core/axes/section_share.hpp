// A rank's part of a section that is distributed in blocks.
#pragma once

#include "core/axes/cell_loops.hpp"
#include "core/intrinsics/intrinsic_call.hpp"

namespace parterre::detail {

/// Distances count elements.
struct SectionShare {
  /// No dimension of the array may interleave.
  explicit SectionShare(const ErasedSection& section);

  [[nodiscard]] bool is_empty() const { return product(counts) == 0; }

  MemoryHandle memory;
  Index first;
  // For each dimension. A rank that has no cells may still have indices in some.
  Dims<Index> counts;
  Dims<Index> strides;
  /// How many of the section's indices come before the rank's.
  Dims<Index> skipped;
  /// The dimensions in the order of the storage, the slowest first.
  Dims<int> order;
};

inline bool is_dropped(const ErasedSection& section, int dimension) { return (section.dropped >> dimension) % 2 == 1; }

/// Whether a dimension is cyclic among several nodes.
bool interleaves(const ErasedSection& section);

/// Whether each node has the same elements of both.
bool lie_together(const ErasedSection& one, const ErasedSection& other);

/// A work array in blocks that has the section's dimensions, with any contents.
ErasedSection blocks_like(const IntrinsicCall& call, const ErasedSection& section);

/// Collective. The section itself, or a copy in blocks if it interleaves.
ErasedSection in_blocks(const IntrinsicCall& call, const ErasedSection& section);

}  // namespace parterre::detail
