// Ownership and periodic images are both separable, so boxes are intersected one axis at a time, and a region is a
// product of one segment per axis.
#include "templates/halo_plan.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "templates/box.hpp"
#include "templates/node_grid.hpp"

namespace parterre::detail {
namespace {

/// A run of indices along one axis that one part wants from another.
struct Segment {
  Index peer_part;
  Range from;
  Range to;
  bool in_shadow;
};

using Segments = std::vector<Segment>;

/// Calls `visit(part, indices, shift)` for each owned run of `wanted`, whose indices are `indices` + `shift`.
template <class Visit>
void for_each_owner(const Axis& axis, const Range& wanted, const Visit& visit) {
  for (Index first = wanted.begin; first < wanted.end;) {
    const Index shift = floor_div(first, axis.extent()) * axis.extent();
    const Index part = axis.owner(first - shift);
    const Index end = std::min(axis.owned(part).end + shift, wanted.end);
    visit(part, Range{first - shift, end - shift}, shift);
    first = end;
  }
}

/// `owned` widened by `width`, stopping at the global ends that do not wrap.
Range reach(const Axis& axis, const Range& owned, const Sides<Index>& width, const Sides<Boundary>& boundary) {
  Range wide{owned.begin - width.low, owned.end + width.high};
  if (boundary.low != Boundary::periodic()) wide.begin = std::max<Index>(wide.begin, 0);
  if (boundary.high != Boundary::periodic()) wide.end = std::min(wide.end, axis.extent());
  return wide;
}

/// What `part` wants, in ascending order of destination.
Segments wanted_by(const Axis& axis, Index part, const Sides<Index>& width, const Sides<Boundary>& boundary) {
  Segments segments;
  const Range owned = axis.owned(part);
  for_each_owner(axis, reach(axis, owned, width, boundary), [&](Index owner, const Range& from, Index shift) {
    segments.push_back({owner, from, {from.begin + shift, from.end + shift}, owner != part || shift != 0});
  });
  return segments;
}

/// What other parts want from `part`, each in its own order.
Segments offered_by(const Axis& axis, Index part, const Sides<Index>& width, const Sides<Boundary>& boundary) {
  // A low shadow reaches this part from above, so the sides trade places.
  const Range around = reach(axis, axis.owned(part), {width.high, width.low}, {boundary.high, boundary.low});
  std::set<Index> receivers;
  for_each_owner(axis, around, [&](Index owner, const Range&, Index) { receivers.insert(owner); });

  Segments segments;
  for (const Index receiver : receivers) {
    for (Segment segment : wanted_by(axis, receiver, width, boundary)) {
      if (std::exchange(segment.peer_part, receiver) == part) segments.push_back(segment);
    }
  }
  return segments;
}

/// Collects, by peer, every product of segments that lies in the shadow in one to `max_shadow_axes` axes.
class RegionCollector {
 public:
  RegionCollector(const std::vector<Segments>& axes, const Dims<Index>& parts, int max_shadow_axes)
      : axes_(&axes),
        parts_(parts),
        max_shadow_axes_(max_shadow_axes),
        peer_(parts),
        region_{Box::filled(parts.size(), {}), Box::filled(parts.size(), {})} {}

  std::map<int, std::vector<Region>> collect() && {
    extend(0, 0);
    return std::move(regions_);
  }

 private:
  void extend(int d, int shadow_axes) {
    if (shadow_axes > max_shadow_axes_) return;
    if (d == parts_.size()) {
      if (shadow_axes > 0) regions_[rank_at(parts_, peer_)].push_back(region_);
      return;
    }
    for (const Segment& segment : (*axes_)[d]) {
      peer_[d] = segment.peer_part;
      region_.from[d] = segment.from;
      region_.to[d] = segment.to;
      extend(d + 1, shadow_axes + (segment.in_shadow ? 1 : 0));
    }
  }

  const std::vector<Segments>* axes_;
  Dims<Index> parts_;
  int max_shadow_axes_;
  Dims<Index> peer_;
  Region region_;
  std::map<int, std::vector<Region>> regions_;
};

}  // namespace

std::uint64_t fingerprint(const Halo& halo) {
  std::uint64_t result = halo.corners ? 1 : 0;
  for (int d = 0; d < halo.width.size(); ++d) {
    result = mix(mix(result, halo.width[d].low), halo.width[d].high);
    for (const Boundary side : {halo.boundary[d].low, halo.boundary[d].high}) {
      result = mix(result, side == Boundary::periodic() ? 1 : 0);
    }
  }
  return result;
}

TransferPlan plan_halo(const Distribution& distribution, const Halo& halo, int rank) {
  TransferPlan plan;
  if (cell_count(distribution.owned_box(rank)) == 0) return plan;

  const Dims<Index> mine = coordinates_of(distribution.parts(), rank);
  std::vector<Segments> wanted;
  std::vector<Segments> offered;
  for (int d = 0; d < distribution.dimensions(); ++d) {
    wanted.push_back(wanted_by(distribution.axis(d), mine[d], halo.width[d], halo.boundary[d]));
    offered.push_back(offered_by(distribution.axis(d), mine[d], halo.width[d], halo.boundary[d]));
  }
  const int max_shadow_axes = halo.corners ? distribution.dimensions() : 1;
  plan.receives = RegionCollector(wanted, distribution.parts(), max_shadow_axes).collect();
  plan.sends = RegionCollector(offered, distribution.parts(), max_shadow_axes).collect();

  plan.local = std::move(plan.receives[rank]);
  plan.receives.erase(rank);
  plan.sends.erase(rank);
  return plan;
}

}  // namespace parterre::detail
