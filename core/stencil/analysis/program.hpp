// A traced stencil together with its arrays and options: what each stage reads, writes and reaches, and where. It holds
// no array, and serves all that are laid out alike.
#pragma once

#include "core/stencil/analysis/lowering.hpp"
#include "templates/box.hpp"
#include "templates/halo_plan.hpp"
#include "templates/layout.hpp"
#include "templates/sides.hpp"

namespace parterre::detail {

/// What a read beyond one end of an array gives.
struct BorderRule {
  BoundaryKind kind = BoundaryKind::none;
  // Of a fixed one.
  std::uint64_t value = 0;
  std::uint64_t negated_value = 0;

  /// Whether it shows other cells near the same end.
  [[nodiscard]] bool reflects() const { return kind > BoundaryKind::fixed; }
  /// How far inside, from the last cell, the cell lies that one `distance` beyond it shows. For one that reflects.
  [[nodiscard]] Index image(Index distance) const {
    if (kind == BoundaryKind::nearest) return 0;
    return kind == BoundaryKind::even_cell || kind == BoundaryKind::odd_cell ? distance : distance - 1;
  }
};

/// An array of real numbers. In a dimension that it lacks, it has every cell of the stencil and no border.
struct Field {
  Number type;
  /// In its own indices.
  Box bounds{};
  SideWidths shadow{};
  Dims<Sides<BorderRule>> rules{};
  /// For each dimension that it has, that of the stencil.
  Dims<int> axes{};
  /// It shares its storage with the other arrays of this argument.
  int argument = 0;
  /// The first of the arrays with which it swaps storages, itself included.
  int swap_group = 0;
  bool is_probed = false;
  // On this rank. The layout has its own dimensions only.
  Layout layout{};
  CellMap map{};
  Box owned{};
  Box stored{};

  /// Whether it lies on a coarser or finer grid than the stencil's.
  [[nodiscard]] bool is_scaled() const {
    return std::ranges::any_of(map.dimensions, [](const IndexMap& each) { return each.scale != Scale{}; });
  }
  /// The stencil's cells whose reads at `offsets` fall in `cells`.
  [[nodiscard]] Box readers(Box cells, const Offsets& offsets) const {
    for (int d = 0; d < cells.size(); ++d) cells[d] = map.dimensions[d].scale.readers(cells[d], offsets[d]);
    return cells;
  }
  /// The same for the cells that any rank stores.
  [[nodiscard]] Box stored_readers(const Offsets& offsets) const {
    Box cells;
    for (int d = 0; d < bounds.size(); ++d) cells.push_back(grown(bounds[d], is_full(shadow[d]) ? 0 : shadow[d]));
    return readers(cells, offsets);
  }
};

/// A way in which a mirror turns a read along one dimension.
struct Reflection {
  /// Of the cell from which the read is turned so.
  Index index;
  Index offset;
  bool negates;
};

std::vector<Reflection> reflections_of(const Field& field, int dimension, Index offset);

/// What one stage does with one array.
struct ArrayAccess {
  /// Whether an assignment depends on what the array held before the stage.
  bool is_read = false;
  bool is_written = false;
  /// Of the reads that assignments depend on.
  SideWidths reach;
  /// What must be filled before the stage.
  Halo halo{};
};

/// Where one assignment acts, in global indices.
struct AssignmentCells {
  Box written;
  /// The other written cells get zero. The steps are 1.
  Box computed;
};

struct Stage {
  StageGraph graph;
  /// Empty if it copies arrays to spares.
  std::vector<KernelCall> calls{};
  /// The cells to which the sections cut it, with positive steps.
  Box section{};
  /// If it is 0 or 1, it acts only on the cells whose indices have such a sum, modulo 2.
  int parity = -1;
  /// The dimension is -1 unless it sweeps.
  ColumnOrder column{-1, false};
  /// For each assignment.
  std::vector<AssignmentCells> cells{};
  /// For each array.
  std::vector<ArrayAccess> accesses{};
  /// Afterwards array k has the storage that array order[k] had.
  std::vector<int> order{};
  /// Holds all written cells.
  Box extent{};
  /// Where every assignment is computed.
  Box inner{};

  [[nodiscard]] bool sweeps() const { return column.dimension >= 0; }
  /// Whether it leaves out cells between those that it acts on.
  [[nodiscard]] bool has_gaps() const {
    return parity >= 0 || std::ranges::any_of(section, [](const Range& range) { return range.step > 1; });
  }
  /// The reads that an assignment depends on.
  [[nodiscard]] std::vector<Node> reads_of(int assignment) const;
};

struct Program {
  /// Those of the call, and then the spares.
  std::vector<ArgumentShape> arguments;
  /// For each spare, the argument that it is like.
  std::vector<int> spares;
  std::vector<Field> fields;
  std::vector<Stage> stages;
  std::vector<BuiltinOperator> operators;
  /// Into how many parts each dimension is cut.
  Dims<Index> parts;
  /// The first array that is on the stencil's own grid.
  int grid = 0;
  /// Holds every array of that grid.
  Box whole;
  /// This rank's share of it.
  Box owned;

  [[nodiscard]] int dimensions() const { return whole.size(); }
  [[nodiscard]] int arrays() const { return static_cast<int>(fields.size()); }
  /// The first array that shares this one's storage.
  [[nodiscard]] int leader(int array) const { return arguments[fields[array].argument].first; }
  /// From one component of an array argument to the next, in real numbers.
  [[nodiscard]] Index component_stride(const ArgumentShape& argument) const {
    return argument.components > 1 ? fields[argument.first + argument.parts].map.lead - fields[argument.first].map.lead
                                   : 0;
  }
  /// Of all arrays together; at least 1.
  [[nodiscard]] Index cell_bytes() const {
    Index bytes = 0;
    for (const Field& field : fields) bytes += field.axes.size() == dimensions() ? field.layout.element_bytes : 0;
    return std::max<Index>(bytes, 1);
  }
  /// How many cells of a temporary two boxes both compute, if they meet across a dimension.
  [[nodiscard]] Index recomputed(int dimension) const;
  [[nodiscard]] bool is_split(int dimension) const { return parts[dimension] > 1; }
  /// The same on all ranks.
  [[nodiscard]] Index typical_share(int dimension) const {
    return ceil_div(whole[dimension].count(), parts[dimension]);
  }
  [[nodiscard]] bool sweeps() const { return std::ranges::any_of(stages, &Stage::sweeps); }
  /// Whether a rank has too few for a pass, a tile or a timing to pay. The same on all ranks.
  [[nodiscard]] bool has_few_cells() const;
  /// This rank's first cell.
  [[nodiscard]] Dims<Index> origin() const;
  /// Counts through `whole`.
  [[nodiscard]] Numbering numbering() const;
};

/// Each array once if the stage reads it, and once if it writes it.
inline Index bytes_per_cell(const Program& program, const Stage& stage) {
  Index bytes = 0;
  for (int k = 0; k < program.arrays(); ++k)
    bytes += ((stage.accesses[k].is_read ? 1 : 0) + (stage.accesses[k].is_written ? 1 : 0)) *
             program.fields[k].layout.element_bytes;
  return bytes;
}

/// Those of this rank that a stage can compute before its halos have arrived.
Box cells_without_messages(const Program& program, const Stage& stage);

/// Throws on every mistake in the kernel, the arrays and the options, alike on all ranks.
Program analyse(const Trace& trace, Binding binding, const StencilOptions& options);

/// Calls `swap(one, other)` so that entry k ends up with what entry order[k] held.
template <class Swap>
void for_each_swap(const std::vector<int>& order, const Swap& swap) {
  for (int k = 0; k < std::ssize(order); ++k) {
    int source = order[k];
    while (source < k) source = order[source];
    swap(k, source);
  }
}

template <class T>
void reorder(std::vector<T>& entries, const std::vector<int>& order) {
  for_each_swap(order, [&](int one, int other) { std::swap(entries[one], entries[other]); });
}

}  // namespace parterre::detail
