#include "core/stencil/columns.hpp"

#include "core/array/array_state.hpp"
#include "core/columns/relay.hpp"
#include "util/numbers.hpp"

namespace parterre::detail {
namespace {

/// How many planes behind a cell the stage reads of an array that it writes.
Index reach_behind(const Stage& stage, int array) {
  const Sides<Index>& reach = stage.accesses[array].reach[stage.column.dimension];
  if (!stage.accesses[array].is_written) return 0;
  return stage.column.descends ? reach.high : reach.low;
}

/// Copies the planes that lie behind one end of the rank's cells, to a dense buffer from the end at which the sweep
/// leaves, or from one to the end at which it enters. So a rank that is thinner than the reach hands on planes of its
/// shadow.
void copy_planes(const StencilRun& run, const Program& program, const Stage& stage, const Box& batch,
                 MemoryHandle buffer, bool leaves) {
  const auto [dimension, descends] = stage.column;
  Box columns = batch;
  columns[dimension] = {0, 1};
  Index offset = 0;
  for (int k = 0; k < program.arrays(); ++k) {
    const Field& field = program.fields[k];
    const Index reach = reach_behind(stage, k);
    const Index each = field.layout.element_bytes;
    const Index cut = leaves == descends ? field.owned[dimension].begin : field.owned[dimension].end;
    Box cells = intersection(batch, field.owned);
    cells[dimension] =
        intersection(descends ? Range{cut, cut + reach} : Range{cut - reach, cut}, field.bounds[dimension]);
    if (!is_empty(cells)) {
      const Patch patch = to_patch(cells);
      const Placed stored = place(field.layout, patch);
      const Placed packed = place_packed(patch, each, offset);
      MemoryHandle storage = run.binding.arrays[k].state->storage->handle();
      DeviceQueue& queue = *run.binding.arrays[k].state->context().queue;
      for (const RegionCopy& copy : make_copies(patch, each, leaves ? stored : packed, leaves ? packed : stored))
        queue.copy(copy, leaves ? storage : buffer, leaves ? buffer : storage);
    }
    offset += cell_count(columns) * round_up<Index>(reach * each, sizeof(double));
  }
}

}  // namespace

void sweep_columns(StencilKernel& kernel, StencilRun& run, const Program& program, int stage) {
  const Stage& own = program.stages[stage];
  const int dimension = own.column.dimension;
  const auto sweep = [&](const Box& batch) {
    if (const Box cells = intersection(batch, own.extent); !is_empty(cells)) kernel.sweep(run, stage, cells);
  };
  Index bytes_per_column = 0;
  for (int k = 0; k < program.arrays(); ++k)
    bytes_per_column += round_up<Index>(reach_behind(own, k) * program.fields[k].layout.element_bytes, sizeof(double));
  if (bytes_per_column == 0 || !program.is_split(dimension)) {
    sweep(program.owned);
    return;
  }

  const ArrayState& grid = *run.binding.arrays[program.grid].state;
  const Axis& axis = grid.distribution().axis(dimension);
  const bool stores = grid.distribution().takes_part(grid.group().node());
  const ColumnRelay relay(grid.group(), axis, dimension, program.owned,
                          [&](Index part) { return stores && !axis.partition().is_empty(part); });
  relay.run(own.column.descends, bytes_per_column, [&](const ColumnRelay::Batch& batch) {
    if (batch.from_before != nullptr) copy_planes(run, program, own, batch.cells, batch.from_before, false);
    sweep(batch.cells);
    if (batch.to_next != nullptr) copy_planes(run, program, own, batch.cells, batch.to_next, true);
  });
}

}  // namespace parterre::detail
