#include <parterre/core/template.hpp>

#include "core/array/template_state.hpp"
#include "templates/node_grid.hpp"
#include "templates/runs.hpp"
#include "templates/section.hpp"
#include "templates/sides.hpp"

namespace parterre::detail {
namespace {

constexpr std::string_view template_label = "the template";

std::shared_ptr<TemplateState> distribute(NodesState nodes, const Dims<Index>& extents, std::span<const Format> formats,
                                          const TemplateOptions& options, FunctionRef<Dims<Index>()> node_grid) {
  std::shared_ptr<TemplateState> state;
  nodes.group->agree("arguments to Template", [&] {
    nodes.grid = node_grid();
    const auto lower_bounds = lower_bounds_per_dimension(options.lower_bounds, Dims<Index>::filled(extents.size(), 0));
    state = std::make_shared<TemplateState>(TemplateState{nodes, {extents, formats, nodes.grid, lower_bounds}});
    return state->distribution.fingerprint();
  });
  return state;
}

/// How many indices below `index` a part owns.
Index owned_below(const Axis& axis, Index part, Index index) {
  return held_count({&axis, {axis.bounds().begin, index}, part});
}

/// The unit-step box around a section, wider by `beyond`, in the section's directions.
Box order_around(const Box& section, const SideWidths& beyond) {
  Box order;
  for (int d = 0; d < section.size(); ++d) {
    if (section[d].empty()) return Box::filled(section.size(), {});
    const Range span = hull(section[d]);
    const Index low = span.begin - std::max<Index>(beyond[d].low, 0);
    const Index high = span.end + std::max<Index>(beyond[d].high, 0);
    order.push_back(section[d].step > 0 ? Range{low, high} : Range{high - 1, low - 1, -1});
  }
  return order;
}

/// The pieces that `reshape` makes of the contiguous dimensions, with the rank's share of the cyclic ones.
LoopDomain reshaped_domain(std::shared_ptr<TemplateState> owner, const Box& section, const Widths& given,
                           const ExpandOptions& options, std::string_view name,
                           Pieces (*reshape)(const Box&, const Box&, const SideWidths&, bool)) {
  const Distribution& distribution = owner->distribution;
  const auto none = SideWidths::filled(section.size(), 0);
  const SideWidths widths = checked_widths(given, none, -max_width, name, "the section");
  Box owned = distribution.bounds();
  for (int d = 0; d < section.size(); ++d) {
    const Axis& axis = distribution.axis(d);
    if (axis.is_cyclic() && widths[d] != 0) {
      misuse(name, " is not 0 in dimension ", d,
             ", which is cyclic; use 0 there, or a contiguous format such as block()");
    }
    if (!axis.interleaves() && owner->node() != no_node) owned[d] = axis.owned(axis.part_of(owner->node()));
  }
  std::vector<Patch> pieces;
  for (Patch patch : distribution.owned_patches(owner->node(), section)) {
    for (const Box& box : reshape(section, owned, widths, options.clip)) {
      for (int d = 0; d < box.size(); ++d) {
        if (!distribution.axis(d).interleaves()) patch[d] = {box[d]};
      }
      pieces.push_back(patch);
    }
  }
  return {std::move(owner), std::move(pieces), order_around(section, options.clip ? none : widths)};
}

/// Repeats of a single index are a range.
LoopDomain simplified(LoopDomain domain) {
  for (Patch& piece : domain.pieces) {
    for (Runs& runs : piece) {
      if (runs.repeats > 1 && runs.first.count() == 1) {
        runs = {subrange({runs.first.begin, runs.first.begin, runs.period}, 0, runs.repeats)};
      }
    }
  }
  return domain;
}

}  // namespace

std::shared_ptr<TemplateState> make_template(const Runtime& runtime, const Dims<Index>& extents,
                                             std::span<const Format> formats, const TemplateOptions& options) {
  return distribute(state_of(Nodes(runtime)), extents, formats, options, [&] {
    return choose_node_grid(extents, formats, runtime.size(), strided_face_weight, context_of(runtime)->ranks_per_host);
  });
}

std::shared_ptr<TemplateState> make_template(const Nodes& nodes, const Dims<Index>& extents,
                                             std::span<const Format> formats, const TemplateOptions& options) {
  return distribute(state_of(nodes), extents, formats, options, [&] { return state_of(nodes).grid; });
}

Nodes nodes_of(const TemplateState& state) { return Nodes(state.nodes); }
Dims<Index> extents_of(const TemplateState& state) { return state.distribution.extents(); }
Dims<Index> parts_of(const TemplateState& state) { return state.distribution.parts(); }

Dims<Index> lower_bounds_of(const TemplateState& state) {
  Dims<Index> firsts;
  for (const Range& bounds : state.distribution.bounds()) firsts.push_back(bounds.begin);
  return firsts;
}

int owner_of(const TemplateState& state, const Dims<Index>& index) {
  resolve_index(index, state.distribution.bounds(), template_label);
  return state.distribution.owner(index);
}

Nodes owners_of(const TemplateState& state, const Box& section) {
  std::vector<int> ranks = state.distribution.owners(section);
  if (ranks.empty()) misuse("an empty section has no owners; select at least one index");
  for (int& rank : ranks) rank = state.group().members().rank_of(rank);
  const Dims<Index> grid{std::ssize(ranks)};
  return Nodes({state.nodes.context, &state.context().group_of(Members(std::move(ranks))), grid});
}

Dims<Index> local_extents_of(const TemplateState& state) {
  const Distribution& distribution = state.distribution;
  const auto none = Dims<Index>::filled(distribution.dimensions(), 0);
  if (!distribution.takes_part(state.node())) return none;
  Dims<Index> extents;
  for (int d = 0; d < none.size(); ++d) {
    const Axis& axis = distribution.axis(d);
    extents.push_back(owned_below(axis, axis.part_of(state.node()), axis.bounds().end));
  }
  return product(extents) > 0 ? extents : none;
}

Dims<Index> to_local_index(const TemplateState& state, const Dims<Index>& index) {
  resolve_index(index, state.distribution.bounds(), template_label);
  Dims<Index> local;
  for (int d = 0; d < index.size(); ++d) {
    const Axis& axis = state.distribution.axis(d);
    local.push_back(owned_below(axis, axis.owner(index[d]), index[d]));
  }
  return local;
}

Dims<Index> to_global_index(const TemplateState& state, const Dims<Index>& local) {
  resolve_index(local, box_from_zero(local_extents_of(state)), "this rank's share of the template");
  Dims<Index> index;
  for (int d = 0; d < local.size(); ++d) {
    const Axis& axis = state.distribution.axis(d);
    Range left = axis.bounds();
    while (left.count() > 1) {
      const Index middle = left[left.count() / 2];
      (owned_below(axis, axis.part_of(state.node()), middle) > local[d] ? left.end : left.begin) = middle;
    }
    index.push_back(left.begin);
  }
  return index;
}

int checked_dimension(int dimension, int dimensions) {
  if (dimension < 0 || dimension >= dimensions) {
    misuse("there is no dimension ", dimension, "; dimensions count from 0 to ", dimensions - 1, " here");
  }
  return dimension;
}

void check_contiguous(const TemplateState& state, int dimension, const char* call) {
  if (!state.distribution.axis(dimension).is_cyclic()) return;
  misuse(call, " cannot give dimension ", dimension,
         " as one range, because it is cyclic; use local_extents() and global_index()");
}

Box select(const TemplateState& owner, const Dims<Slice>& slices) {
  return resolve_section(slices, owner.distribution.bounds(), template_label);
}

LoopDomain local_domain(std::shared_ptr<TemplateState> owner, const Box& section) {
  std::vector<Patch> pieces = owner->distribution.owned_patches(owner->node(), section);
  return simplified(
      {std::move(owner), std::move(pieces), order_around(section, SideWidths::filled(section.size(), 0))});
}

LoopDomain expanded_domain(std::shared_ptr<TemplateState> owner, const Box& section, const Widths& widths,
                           const ExpandOptions& options) {
  return simplified(reshaped_domain(std::move(owner), section, widths, options, "expand's width", expanded_pieces));
}

LoopDomain margin_domain(std::shared_ptr<TemplateState> owner, const Box& section, const Widths& widths,
                         const ExpandOptions& options) {
  return simplified(reshaped_domain(std::move(owner), section, widths, options, "margin's width", margin_pieces));
}

}  // namespace parterre::detail
