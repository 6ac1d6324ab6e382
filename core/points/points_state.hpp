#pragma once

#include <parterre/core/points.hpp>

#include "core/array/array_state.hpp"
#include "core/points/point_list.hpp"
#include "core/profile/scope.hpp"

namespace parterre::detail {

struct PointsState {
  std::shared_ptr<TemplateState> grid;
  /// With an entry of `periodic` for each dimension.
  PointOptions options;
  /// How messages refer to them.
  std::string label;
  /// Absent on a rank that is not among the nodes.
  std::optional<PointList> own{};
  // The same on all members.
  Index total = 0;
  Index next_id = 0;
  /// False after a move that failed, when points may be on the wrong rank or nowhere.
  bool is_settled = true;
  /// Grows with this rank's moves and arrivals. At 1, the next move sorts its points.
  double disorder = 0;

  [[nodiscard]] Group& group() const { return grid->group(); }
  [[nodiscard]] int dimensions() const { return grid->distribution.dimensions(); }
  [[nodiscard]] Index values() const { return std::ssize(options.values); }
  [[nodiscard]] Index cells() const { return cell_count(grid->distribution.bounds()); }
  // For members.
  [[nodiscard]] PointList& list() { return *own; }              // NOLINT(bugprone-unchecked-optional-access)
  [[nodiscard]] const PointList& list() const { return *own; }  // NOLINT(bugprone-unchecked-optional-access)
};

/// Starts a collective call on a member, and keeps its row of the profile open.
class PointsCall {
 public:
  PointsCall(const char* call, const PointsState& points)
      : scope_(points.grid->context(), call, [&] { return points.options.name; }) {
    points.group().announce([&] { return concat(call, " of ", points.label); });
  }

 private:
  ProfileScope scope_;
};

/// Throws unless the points have `count` values from `first` on. `role` says what they are to the `call`.
void check_values(const PointsState& points, const char* call, int first, Index count, std::string_view role);

/// Collective. Adds `time` times the rows from `velocity` on to the positions, unless that is negative, and sends each
/// point to its owner. If a position is not allowed, this throws on all ranks, and no point has changed its rank.
void migrate(PointsState& points, const char* call, Index velocity = -1, double time = 0);

/// The positions that are allowed, and those of this rank.
pt_domain domain_of(const PointsState& points);

/// The positions that the cells of a range cover, half a cell beyond its ends.
inline Sides<double> positions_of(const Range& cells) {
  return {static_cast<double>(cells.begin) - 0.5, static_cast<double>(cells.end) - 0.5};
}

/// "(1.5, 2)".
std::string describe_position(std::span<const double> position);

}  // namespace parterre::detail
