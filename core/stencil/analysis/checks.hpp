// The mistakes in a stencil. Each throws a message that names the array and the fix.
#pragma once

#include "core/stencil/analysis/program.hpp"

namespace parterre::detail {

/// That each comes once.
void check_stencil_arguments(const Binding& binding);
/// That the memory of none that is written overlaps another's on this rank.
void check_shared_memory(const Program& program, const Binding& binding, Index steps);
/// That the arrays lie together. Gives the first that is on the stencil's own grid.
int check_stencil_grids(const Binding& binding, const Trace& trace);
void check_stencil_options(const Binding& binding, const StencilOptions& options);
/// A traced stage's writes, offsets and types, and what it returns.
void check_graph(const StageGraph& graph, const Trace& trace, const Binding& binding);

/// How far beyond its own cells any rank reads in an array on another grid. Throws if that is far.
Sides<Index> scaled_halo_width(const Binding& binding, const Program& program, int array, int dimension, Index offset);

/// Of a read that an assignment depends on. `needed` is how far beyond the array's owned cells it goes.
void check_shadow(const ArrayState& array, const Field& field, const Offsets& offsets, const SideWidths& needed,
                  bool has_temporaries);
/// Of the same, once the cells of all the stage's assignments are known.
void check_no_race(const Program& program, const Stage& stage, int assignment, const Node& read,
                   const ArrayState& array);

/// For a stage that sweeps.
void check_column_stage(const Program& program, const Stage& stage, const Binding& binding);

}  // namespace parterre::detail
