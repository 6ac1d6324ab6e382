// Work that goes along an axis that is cut between ranks.
#pragma once

#include "core/runtime/group.hpp"
#include "templates/distribution.hpp"

namespace parterre::detail {

/// Each rank takes its columns in batches, and hands the end of each batch on to the next rank along the axis. So all
/// work at once, each one batch behind the one before, and every column is computed in its own order.
class ColumnRelay {
 public:
  struct Batch {
    Box cells;
    /// Counted row-major through the rank's columns.
    Range columns;
    /// What the rank before has handed on, and the place for what this one hands on. Null at the ends of the axis.
    MemoryHandle from_before;
    MemoryHandle to_next;
  };

  /// `owned` is this rank's cells. `takes_part(part)` tells whether a part of the axis has a turn, alike on all ranks.
  ColumnRelay(Group& group, const Axis& axis, int dimension, const Box& owned, FunctionRef<bool(Index)> takes_part);

  /// Whether this rank's columns are whole.
  [[nodiscard]] bool is_alone() const { return below_ == no_node && above_ == no_node; }

  /// Collective. Does nothing on a rank that has no turn.
  void run(bool descends, Index bytes_per_column, FunctionRef<void(const Batch&)> work) const;

 private:
  Group* group_;
  int dimension_;
  Box owned_;
  Index parts_;
  bool has_turn_;
  int below_ = no_node;
  int above_ = no_node;
};

}  // namespace parterre::detail
