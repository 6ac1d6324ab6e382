// Ownership and boundaries are both separable, so each axis is worked out alone, and a region is a product of one
// segment per axis.
#include "templates/halo_plan.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "templates/runs.hpp"
#include "templates/sides.hpp"
#include "util/fingerprint.hpp"

namespace parterre::detail {
namespace {

/// Indices along one axis that one part wants from another.
struct Segment {
  Index peer_part;
  Runs from;
  Runs to;
  bool in_shadow;
  bool negated = false;
};

using Segments = std::vector<Segment>;

/// `length` indices beyond an end show those from `source` on, `step` apart.
struct Image {
  Index source;
  Index step;
  Index length;
  bool negated;
};

/// What lies `distance` below index 0 of `extent` indices, and further down as far as one stretch goes.
Image image_below(BoundaryKind kind, Index extent, Index distance) {
  if (kind == BoundaryKind::periodic) {
    const Index source = floor_mod(-distance, extent);
    return {source, -1, source + 1, false};
  }
  const Index skipped = kind == BoundaryKind::even_cell || kind == BoundaryKind::odd_cell ? 1 : 0;
  const Index length = extent - skipped;
  if (kind == BoundaryKind::nearest || length == 0) return {0, 0, max_cells, is_odd(kind)};
  const Index along = (distance - 1) % length;
  const bool rising = (distance - 1) / length % 2 == 0;
  return {rising ? skipped + along : length - 1 - along, rising ? 1 : -1, length - along, rising && is_odd(kind)};
}

/// Whether the cells beyond an end show cells of the array.
bool has_images(BoundaryKind kind) { return kind != BoundaryKind::none && kind != BoundaryKind::fixed; }

/// The halo along one axis.
class AxisHalo {
 public:
  /// `one_by_one` gives the copies of a single index a segment each.
  AxisHalo(const Axis& axis, const Halo& halo, int d, bool one_by_one)
      : axis_(&axis),
        width_(halo.width[d]),
        carried_(halo.carried.empty() ? 0 : halo.carried[d]),
        boundary_(halo.boundary[d]),
        one_by_one_(one_by_one) {}

  /// The selected cells and those between them.
  [[nodiscard]] Range reach(Index part) const { return widened(part, width_); }

  /// The selected cells beyond one global end.
  [[nodiscard]] Range beyond(Index part, bool high_side) const {
    return high_side ? Range{axis_->bounds().end, reach(part).end} : Range{reach(part).begin, axis_->bounds().begin};
  }

  [[nodiscard]] BoundaryKind kind(bool high_side) const { return high_side ? boundary_.high : boundary_.low; }

  /// How much of the selected shadow shows cells of the array.
  [[nodiscard]] Sides<Index> copied_width(Index part) const {
    if (is_full(width_)) return width_;
    const auto on_side = [&](Index width, bool high_side) {
      return has_images(kind(high_side)) ? width : std::max<Index>(width - beyond(part, high_side).count(), 0);
    };
    return {on_side(width_.low, false), on_side(width_.high, true)};
  }

  /// The part's own cells too.
  [[nodiscard]] Segments wanted_by(Index part) const {
    if (carried_ != 0) {
      const Runs stored{widened(part, carried_)};
      return {{part, stored, stored, false}};
    }
    Segments segments;
    const Range inside = clip(reach(part), axis_->bounds());
    if (inside.empty() && width_ == 0) return segments;
    add_images(segments, part, false);
    for (const Index owner : width_ == 0 || inside.empty() ? std::vector{part} : axis_->candidates(inside)) {
      for (const Runs& runs : held_indices({axis_, inside, owner}))
        segments.push_back({owner, runs, runs, owner != part});
    }
    add_images(segments, part, true);
    return segments;
  }

  /// What all parts want from `part`, each in its own order.
  [[nodiscard]] Segments offered_by(Index part) const {
    Segments segments;
    const std::vector<Runs> whole =
        is_full(width_) ? held_indices({axis_, axis_->bounds(), part}) : std::vector<Runs>{};
    for (const Index receiver : possible_receivers(part)) {
      for (const Runs& runs : whole) segments.push_back({receiver, runs, runs, receiver != part});
      for (Segment segment : is_full(width_) ? Segments{} : wanted_by(receiver)) {
        if (std::exchange(segment.peer_part, receiver) == part) segments.push_back(segment);
      }
    }
    return segments;
  }

 private:
  [[nodiscard]] Range widened(Index part, const Sides<Index>& width) const {
    if (is_full(width) || axis_->interleaves()) return axis_->bounds();
    const Range owned = axis_->owned(part);
    return {owned.begin - width.low, owned.end + width.high};
  }

  void add_images(Segments& segments, Index part, bool high_side) const {
    if (!has_images(kind(high_side))) return;
    const Range bounds = axis_->bounds();
    const Index width = beyond(part, high_side).count();
    // The high side is the low one, seen from the other end.
    const Index inwards = high_side ? -1 : 1;
    const Index edge = high_side ? bounds.end - 1 : bounds.begin;
    for (Index distance = 1; distance <= width;) {
      const Image image = image_below(kind(high_side), bounds.count(), distance);
      Index source = edge + inwards * image.source;
      const Index step = -image.step;  // as the destination's index rises
      const Index owner = axis_->owner(source);
      const Range owned = axis_->owned(owner);
      Index length = std::min(image.length, width - distance + 1);
      if (image.step != 0)
        length = std::min(length, inwards * image.step > 0 ? owned.end - source : source - owned.begin + 1);
      if (image.step == 0 && one_by_one_) length = 1;

      const Index first = high_side ? edge + distance : edge - distance - length + 1;
      if (!high_side) source += (length - 1) * image.step;
      if (step == 0) {
        segments.push_back(
            {owner, {{source, source + 1}, length, 0}, {{first, first + 1}, length, 1}, true, image.negated});
      } else {
        segments.push_back(
            {owner, {{source, source + length * step, step}}, {{first, first + length}}, true, image.negated});
      }
      distance += length;
    }
  }

  [[nodiscard]] std::set<Index> possible_receivers(Index part) const {
    if (width_ == 0) return {part};
    const Range bounds = axis_->bounds();
    std::set<Index> parts;
    const auto add = [&](const Range& range) {
      for (const Index near : axis_->parts_near(range)) parts.insert(near);
    };
    if (is_full(width_)) {
      add(bounds);
      return parts;
    }
    // A mirror's source and its receiver both lie within a width of the end.
    const Index widest = std::max(width_.low, width_.high);
    const Range around{axis_->owned(part).begin - widest, axis_->owned(part).end + widest};
    add(around);
    if (boundary_.high == BoundaryKind::periodic && around.begin < bounds.begin)
      add({around.begin + bounds.count(), bounds.end});
    if (boundary_.low == BoundaryKind::periodic && around.end > bounds.end)
      add({bounds.begin, around.end - bounds.count()});
    return parts;
  }

  const Axis* axis_;
  Sides<Index> width_;
  Sides<Index> carried_;
  Sides<BoundaryKind> boundary_;
  bool one_by_one_;
};

/// By peer, every product of segments that lies in the shadow: in one axis only, unless `corners`.
std::map<int, std::vector<Region>> regions_of(const std::vector<Segments>& axes, const Distribution& distribution,
                                              int node, bool corners) {
  std::map<int, std::vector<Region>> regions;
  const int copy = distribution.copy_offset(node);
  for_each_choice(axes, [&](const Dims<const Segment*>& chosen) {
    const auto shadow_axes = std::ranges::count(chosen, true, &Segment::in_shadow);
    if (shadow_axes == 0 || (shadow_axes > 1 && !corners)) return;
    int peer = copy;
    for (int d = 0; d < chosen.size(); ++d) peer += distribution.axis(d).node_offset(chosen[d]->peer_part);
    Region& region = regions[peer].emplace_back();
    for (const Segment* segment : chosen) {
      region.from.push_back(segment->from);
      region.to.push_back(segment->to);
      region.negated = region.negated != segment->negated;
    }
  });
  return regions;
}

TransferPlan plan_shadows(const Distribution& distribution, const Halo& halo, int node, bool one_by_one) {
  TransferPlan plan;
  if (!distribution.takes_part(node)) return plan;
  std::vector<Segments> wanted;
  std::vector<Segments> offered;
  for (int d = 0; d < distribution.dimensions(); ++d) {
    const AxisHalo along_axis(distribution.axis(d), halo, d, one_by_one);
    wanted.push_back(along_axis.wanted_by(distribution.axis(d).part_of(node)));
    offered.push_back(along_axis.offered_by(distribution.axis(d).part_of(node)));
  }
  plan.receives = regions_of(wanted, distribution, node, halo.corners);
  plan.sends = regions_of(offered, distribution, node, halo.corners);
  separate_local(plan, node);
  return plan;
}

/// The indices of one axis over which a fixed side of another extends, in as few segments as possible. A later
/// dimension is extended afterwards, so it mirrors those values, or covers them with its own.
Segments extent_of_fixed(const AxisHalo& axis, Index part, bool is_later, bool corners) {
  Segments segments = axis.wanted_by(part);
  if (!corners) std::erase_if(segments, [](const Segment& segment) { return segment.in_shadow; });
  for (const bool high_side : {false, true}) {
    const Range beyond = axis.beyond(part, high_side);
    if (corners && !is_later && axis.kind(high_side) == BoundaryKind::fixed && !beyond.empty()) {
      segments.push_back({part, {}, {beyond}, true});
    }
  }
  std::ranges::sort(segments, {}, [](const Segment& segment) { return segment.to.first.begin; });
  Segments merged;
  for (Segment segment : segments) {
    Runs& runs = segment.to;
    if (runs.period == 1) runs = {{runs.first.begin, runs.first.begin + runs.repeats}};
    segment.negated = segment.negated && is_later;
    if (!merged.empty() && merged.back().negated == segment.negated && merged.back().to.repeats == 1 &&
        runs.repeats == 1 && merged.back().to.first.end == runs.first.begin) {
      merged.back().to.first.end = runs.first.end;
    } else {
      merged.push_back(segment);
    }
  }
  return merged;
}

}  // namespace

std::uint64_t fingerprint(const Halo& halo) {
  return fingerprint_of(halo.width, halo.boundary, halo.corners ? 1 : 0, halo.carried);
}

TransferPlan plan_halo(const Distribution& distribution, const Halo& halo, int node) {
  return plan_shadows(distribution, halo, node, false);
}

TransferPlan plan_halo_in_steps(const Distribution& distribution, const Halo& halo, int node, bool may_defer) {
  if (!halo.corners || !distribution.takes_part(node)) return plan_halo(distribution, halo, node);
  const int dimensions = distribution.dimensions();
  Halo done{SideWidths::filled(dimensions, 0), halo.boundary, true, halo.carried};
  if (done.carried.empty()) done.carried = done.width;
  // Plans some dimensions together. Later ones carry what they fill.
  const auto extend = [&](const Dims<int>& chosen) {
    Halo step = done;
    for (const int d : chosen) {
      step.width[d] = halo.width[d];
      done.carried[d] = AxisHalo(distribution.axis(d), halo, d, false).copied_width(distribution.axis(d).part_of(node));
    }
    return plan_halo(distribution, step, node);
  };

  Dims<int> split;
  for (int d = 0; d < dimensions; ++d) {
    if (halo.width[d] != 0 && distribution.axis(d).parts() > 1) split.push_back(d);
  }
  const auto extend_each_unsplit = [&](int first, int last) {
    std::vector<std::vector<Region>> steps;
    for (int d = last - 1; d >= first; --d) {
      if (halo.width[d] != 0 && distribution.axis(d).parts() == 1) steps.push_back(extend({d}).local);
    }
    return steps;
  };
  const int deferred = may_defer && !split.empty() ? split[0] : 0;
  auto first_steps = extend_each_unsplit(deferred, dimensions);
  TransferPlan plan = extend(split);
  plan.first_steps = std::move(first_steps);
  plan.last_steps = extend_each_unsplit(0, deferred);
  return plan;
}

TransferPlan plan_halo_adjoint(const Distribution& distribution, const Halo& halo, int node) {
  return reversed(plan_shadows(distribution, halo, node, true));
}

std::vector<FixedCells> plan_fixed_cells(const Distribution& distribution, const Halo& halo, int node) {
  std::vector<FixedCells> all;
  const int dimensions = distribution.takes_part(node) ? distribution.dimensions() : 0;
  const auto along_axis = [&](int d) { return AxisHalo(distribution.axis(d), halo, d, false); };
  const auto part = [&](int d) { return distribution.axis(d).part_of(node); };
  for (int side = 0; side < 2 * dimensions; ++side) {
    const int d = side / 2;
    const bool high_side = side % 2 == 1;
    const Range beyond = along_axis(d).beyond(part(d), high_side);
    if (along_axis(d).kind(high_side) != BoundaryKind::fixed || beyond.empty()) continue;
    std::vector<Segments> axes(dimensions);
    for (int other = 0; other < dimensions; ++other) {
      axes[other] = other == d ? Segments{{0, {}, {beyond}, true}}
                               : extent_of_fixed(along_axis(other), part(other), other > d, halo.corners);
    }
    for_each_choice(axes, [&](const Dims<const Segment*>& chosen) {
      all.push_back({{}, d, high_side, std::ranges::count(chosen, true, &Segment::negated) % 2 == 1});
      for (const Segment* segment : chosen) all.back().cells.push_back(segment->to);
    });
  }
  return all;
}

}  // namespace parterre::detail
