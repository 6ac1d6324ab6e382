#include "core/stencil/analysis/fusion.hpp"

#include <parterre/message.hpp>

#include "templates/sides.hpp"

namespace parterre::detail {
namespace {

bool has_rule(const BorderRule& rule) { return rule.kind >= BoundaryKind::fixed; }

}  // namespace

Fusion::Fusion(const Program& program) : program_(&program), changes_(program.arrays()), lifetimes_(program.arrays()) {
  find_written_cells();
  for (const Stage& stage : program.stages) {
    SideWidths& reach = reaches_.emplace_back(SideWidths::filled(program.dimensions(), 0));
    for (int k = 0; k < program.arrays(); ++k) {
      for (int d = 0; d < reach.size() && changes(k); ++d) widen(reach[d], reach_of(stage, k)[d]);
    }
  }
  for (int k = 0; k < program.arrays(); ++k) follow(k);
  find_wraps();
}

/// A mirror turns a read round.
SideWidths Fusion::reach_of(const Stage& stage, int array) const {
  SideWidths reach = stage.accesses[array].reach;
  for (int d = 0; d < reach.size(); ++d) {
    const Sides<BorderRule>& rules = program_->fields[array].rules[d];
    const Sides<Index> own = reach[d];
    if (rules.low.reflects()) widen(reach[d], {0, rules.low.image(own.low)});
    if (rules.high.reflects()) widen(reach[d], {rules.high.image(own.high), 0});
  }
  return reach;
}

void Fusion::find_written_cells() {
  for (const Stage& stage : program_->stages) {
    for (std::size_t n = 0; n < stage.cells.size(); ++n) {
      const int target = stage.graph.assignments[n].target;
      if (target >= program_->arrays()) continue;
      const int swap_group = program_->fields[target].swap_group;
      std::optional<Box>& written = lifetimes_[swap_group].written;
      if (!changes_[swap_group]) written = stage.cells[n].written;
      if (written != stage.cells[n].written || stage.has_gaps()) written.reset();
      changes_[swap_group] = true;
    }
  }
  for (int k = 0; k < program_->arrays(); ++k)
    lifetimes_[k].written = lifetimes_[program_->fields[k].swap_group].written;
}

void Fusion::follow(int array) {
  int holder = array;
  for (int step = 1; step <= program_->arrays() && lifetimes_[array].written; ++step) {
    for (const Stage& stage : program_->stages) {
      if (stage.accesses[holder].is_read) return;
      if (stage.accesses[holder].is_written) {
        lifetimes_[array].is_live = false;
        if (!is_spare(array)) steps_to_refresh_ = std::max(steps_to_refresh_, step);
        return;
      }
      holder = static_cast<int>(std::ranges::find(stage.order, holder) - stage.order.begin());
    }
    if (program_->fields[holder].is_probed) return;
  }
}

void Fusion::find_wraps() {
  for (int d = 0; d < program_->dimensions(); ++d) {
    bool wraps = false;
    bool varies = false;
    for (const Stage& stage : program_->stages) {
      for (int k = 0; k < program_->arrays(); ++k) {
        const Sides<BorderRule>& rules = program_->fields[k].rules[d];
        const Sides<Index>& width = stage.accesses[k].halo.width[d];
        wraps = wraps || (width.low > 0 && rules.low.kind == BoundaryKind::periodic) ||
                (width.high > 0 && rules.high.kind == BoundaryKind::periodic);
      }
      varies = varies || !covers(stage.inner[d], program_->whole[d]) ||
               std::ranges::any_of(stage.graph.nodes,
                                   [&](const Node& node) { return node.operation == Operation::index && node.a == d; });
    }
    wraps_.push_back(wraps);
    needs_images_.push_back(wraps && varies);
  }
}

bool Fusion::keeps_cells(int array) const { return lifetimes_[array].written != program_->fields[array].bounds; }

Box Fusion::unwrapped(Box box) const {
  for (int d = 0; d < box.size(); ++d) {
    if (wraps_[d] && !needs_images_[d] && !box[d].empty()) box[d] = unbounded;
  }
  return box;
}

Box Fusion::within_borders(int array) const {
  const Field& field = program_->fields[array];
  Box box;
  for (int d = 0; d < field.bounds.size(); ++d) {
    box.push_back({has_rule(field.rules[d].low) ? field.bounds[d].begin : unbounded.begin,
                   has_rule(field.rules[d].high) ? field.bounds[d].end : unbounded.end});
  }
  return unwrapped(box);
}

bool Fusion::has_neighbour(int dimension, bool high_side) const {
  const Range& owned = program_->owned[dimension];
  const Range& whole = program_->whole[dimension];
  return program_->is_split(dimension) &&
         (wraps_[dimension] || (high_side ? owned.end < whole.end : owned.begin > whole.begin));
}

std::vector<SideWidths> Fusion::growth(int depth) const {
  const std::size_t stages = reaches_.size();
  std::vector<SideWidths> widths(depth * stages, SideWidths::filled(program_->dimensions(), 0));
  for (std::size_t level = widths.size() - 1; level > 0; --level) {
    for (int d = 0; d < program_->dimensions(); ++d) {
      if (wraps_[d] || program_->is_split(d)) widths[level - 1][d] = widths[level][d] + reaches_[level % stages][d];
    }
  }
  return widths;
}

std::vector<Halo> Fusion::halos(int depth) const {
  Halo none{SideWidths::filled(program_->dimensions(), 0), {}};
  for (const bool wraps : wraps_) none.boundary.push_back(wraps ? BoundaryKind::periodic : BoundaryKind::none);
  std::vector<Halo> all(program_->arrays(), none);
  const std::vector<SideWidths> widths = growth(depth);
  for (std::size_t level = 0; level < program_->stages.size(); ++level) {
    const Stage& stage = program_->stages[level];
    for (int k = 0; k < program_->arrays(); ++k) {
      if (!stage.accesses[k].is_read && !stage.accesses[k].is_written) continue;
      const SideWidths reach = reach_of(stage, k);
      for (int d = 0; d < reach.size(); ++d) {
        if (wraps_[d] || program_->is_split(d))
          widen(all[program_->fields[k].swap_group].width[d], widths[level][d] + reach[d]);
      }
    }
  }
  for (int k = 0; k < program_->arrays(); ++k) all[k] = all[program_->fields[k].swap_group];
  return all;
}

std::optional<DepthLimit> Fusion::obstacle() const {
  if (program_->sweeps()) return {{"a stage sweeps along columns"}};
  if (const auto scaled = std::ranges::find_if(program_->fields, &Field::is_scaled); scaled != program_->fields.end())
    return {{"{} lies on another grid", static_cast<int>(scaled - program_->fields.begin())}};
  for (const Stage& stage : program_->stages) {
    for (int side = 0; side < 2 * program_->dimensions() * program_->arrays(); ++side) {
      const int k = side / 2 / program_->dimensions();
      const int d = side / 2 % program_->dimensions();
      const Field& field = program_->fields[k];
      const auto pick = [&](const auto& sides) { return side % 2 == 0 ? sides.low : sides.high; };
      const Index width = pick(stage.accesses[k].halo.width[d]);
      if (wraps_[d] && field.bounds[d] != program_->whole[d])
        return {{concat("{} is shorter than another array in dimension ", d, ", which wraps"), k}};
      if (wraps_[d] && width > 0 && has_rule(pick(field.rules[d])))
        return {{concat("dimension ", d, " wraps, but {} has another boundary there"), k}};
      const bool is_far = width >= field.bounds[d].count() || !covers(field.bounds[d], stage.extent[d]);
      if (width > 0 && pick(field.rules[d]).reflects() && is_far)
        return {{concat("{} is too short in dimension ", d, " to be mirrored within a pass"), k}};
    }
  }
  return std::nullopt;
}

std::optional<DepthLimit> Fusion::narrow_shadow(int depth) const {
  const std::vector<Halo> all = halos(depth);
  for (int k = 0; k < program_->arrays(); ++k) {
    for (int d = 0; d < program_->dimensions(); ++d) {
      const Sides<Index> width = all[k].width[d];
      const Sides<Index> shadow =
          wraps_[d] && is_full(program_->fields[k].shadow[d]) ? 0 : program_->fields[k].shadow[d];
      if (width.low <= shadow.low && width.high <= shadow.high) continue;
      const Dims<int>& axes = program_->fields[k].axes;
      return {{concat("limited by the shadow of {}; ", depth == 1 ? "fusing the stages" : concat("depth ", depth),
                      " needs .shadow = ", std::max(width.low, width.high), " in dimension ",
                      std::ranges::find(axes, d) - axes.begin()),
               k}};
    }
  }
  return std::nullopt;
}

FusionChoice Fusion::deepest(int wanted) const {
  if (wanted < least_depth()) return {};
  if (const auto limit = obstacle()) return {unfused, *limit};
  for (int depth = least_depth(); depth <= wanted; ++depth) {
    if (const auto limit = narrow_shadow(depth)) return {depth > least_depth() ? depth - 1 : unfused, *limit};
  }
  return {wanted};
}

}  // namespace parterre::detail
