// A stage may read the neighbours in an array that it writes, as long as it reads no cell that it writes, or sweeps
// along the column that it reads in.
#include <parterre/message.hpp>

#include "core/array/array_state.hpp"
#include "core/stencil/analysis/checks.hpp"

namespace parterre::detail {
namespace {

/// Indices that reads along one dimension end up at.
struct ReadIndices {
  Range indices;
  /// Whether each is that of its reader.
  bool is_own;
};

/// The index that a read beyond the ends shows, unless it shows none.
std::optional<Index> shown_index(Index index, const Range& bounds, const Sides<BorderRule>& rules) {
  while (index < bounds.begin || index >= bounds.end) {
    const bool is_low = index < bounds.begin;
    const BorderRule& rule = is_low ? rules.low : rules.high;
    if (rule.kind == BoundaryKind::periodic) {
      index += is_low ? bounds.count() : -bounds.count();
    } else if (!rule.reflects()) {
      return std::nullopt;
    } else if (bounds.count() == 1) {
      index = bounds.begin;
    } else {
      index = is_low ? bounds.begin + rule.image(bounds.begin - index)
                     : bounds.end - 1 - rule.image(index - bounds.end + 1);
    }
  }
  return index;
}

/// The shadow has been checked, so few reads lie beyond an end that has a rule.
std::vector<ReadIndices> read_indices(const Field& field, int dimension, const Range& readers, Index offset) {
  const Range& bounds = field.bounds[dimension];
  const Range reads = shifted(readers, offset);
  std::vector<ReadIndices> all{{clip(reads, bounds), offset == 0}};
  for (const Range& side : {Range{unbounded.begin, bounds.begin}, Range{bounds.end, unbounded.end}}) {
    const Range beyond = clip(reads, side);
    const Sides<BorderRule>& rules = field.rules[dimension];
    // A fused pass writes periodic images as it does any other cell.
    const bool is_mirrored = (side.end == bounds.begin ? rules.low : rules.high).reflects();
    for (Index k = 0; k < beyond.count(); ++k) {
      if (const auto index = shown_index(beyond[k], bounds, rules))
        all.push_back({{*index, *index + 1}, is_mirrored && *index == beyond[k] - offset});
    }
  }
  return all;
}

bool reads_other_cell_of(const Box& written, const Field& field, const Box& readers, const Offsets& offsets) {
  bool is_other = false;
  for (int d = 0; d < readers.size(); ++d) {
    bool meets = false;
    for (const auto& [indices, is_own] : read_indices(field, d, readers[d], offsets[d])) {
      if (common_indices(indices, written[d]).empty()) continue;
      meets = true;
      is_other = is_other || !is_own;
    }
    if (!meets) return false;
  }
  return is_other;
}

}  // namespace

void check_no_race(const Program& program, const Stage& stage, int assignment, const Node& read,
                   const ArrayState& array) {
  const Offsets& offsets = stage.graph.offsets[read.b];
  const AssignmentCells& cells = stage.cells[assignment];
  const Index off_centre = offsets.size() - std::ranges::count(offsets, 0);
  if (stage.sweeps() && off_centre == 1 && offsets[stage.column.dimension] != 0) return;
  bool races = false;
  for (int n = stage.graph.last_assignment(read.a); n != no_assignment; n = stage.graph.assignments[n].previous) {
    for_each_lattice(clip(cells.written, cells.computed), stage.parity, [&](const Box& readers) {
      for_each_lattice(stage.cells[n].written, stage.parity, [&](const Box& written) {
        races = races || reads_other_cell_of(written, program.fields[read.a], readers, offsets);
      });
    });
  }
  if (!races) return;
  if (std::ranges::count(offsets, 0) == offsets.size()) {
    misuse(
        "run_stencil reads ", array.label,
        " from cells of a larger array, so its border shows cells that the same stage writes, which is a race; write "
        "it in another one of pt::stages");
  }
  if (stage.sweeps()) {
    misuse("run_stencil sweeps ", array.label, " along dimension ", stage.column.dimension,
           " and reads it at the offset (", join(offsets, ", "),
           "), in another column, which is a race; read that from a second array");
  }
  const char* const on_section =
      stage.section != program.whole ? ". A section may read the cells that it leaves out, but none of its own" : "";
  misuse("run_stencil writes ", array.label, " and reads it at the offset (", join(offsets, ", "),
         "), which is a race; write to a second array and return both in the other order, or use pt::stages, or "
         "pt::ascending to read behind within a column",
         stage.parity >= 0 ? ". A colour may read the other colour only, so a dimension that wraps needs an even extent"
                           : on_section);
}

}  // namespace parterre::detail
