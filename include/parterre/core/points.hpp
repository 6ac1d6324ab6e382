// Points off the grid, such as tracers and particles. Each lives on the device of the rank that owns its cell. All
// results have the same bits on any rank count and back end.
#pragma once

#include <parterre/core/component_array.hpp>
#include <parterre/core/files.hpp>
#include <parterre/core/interpolation.hpp>
#include <parterre/core/stencil/erased.hpp>

namespace parterre {

/// What points carry, and what happens to them at the ends of the grid.
struct PointOptions {
  /// For messages and the profile.
  std::string name{};
  /// The names of the doubles that each point carries. Calls refer to a value by its place in this list.
  std::vector<std::string> values{};
  /// Whether a dimension wraps: one entry for all, or one for each. By default none does.
  std::vector<bool> periodic{};
  /// Whether a point that leaves the grid is removed, instead of being an error.
  bool remove_outside = false;
};

namespace detail {

struct PointsState;

std::shared_ptr<PointsState> make_points(std::shared_ptr<TemplateState> grid, const PointOptions& options);
/// Throws for points that have been moved from.
PointsState& checked(const std::shared_ptr<PointsState>& state);
Index size_of(const PointsState& points);
Index local_size_of(const PointsState& points);
void insert_points(PointsState& points, const ErasedSection& table);
void insert_points(PointsState& points, std::span<const double> positions);
void move_points(PointsState& points, int velocity, double time);
void update_points(PointsState& points, const ErasedStage& kernel);
/// `ids` may be null.
void copy_points(const PointsState& points, const ErasedSection& table, const ErasedSection* ids);
void interpolate(PointsState& points, int value, const ArrayState& from, const InterpolationOptions& options);
void deposit(const ArrayState& to, PointsState& points, int value, const InterpolationOptions& options);
void save_points(const std::string& path, const PointsState& points, const SaveOptions& options);
void load_points(const std::string& path, PointsState& points, const LoadOptions& options);

/// What a kernel of Points::update is called with.
template <class Positions, class Values, class Ids>
struct PointArgument {
  [[nodiscard]] PT_INLINE auto position(int dimension) const { return positions[dimension](0); }
  template <class Number>
  [[nodiscard]] PT_INLINE auto value(Number number) const {
    return values[number](0);
  }
  [[nodiscard]] PT_INLINE auto id() const { return ids(0); }
  template <class Start>
  [[nodiscard]] PT_INLINE auto local(Start start) const {
    return ids.local(start);
  }

  Positions positions;
  Values values;
  Ids ids;
};

/// As a stencil over the list of points.
template <class Kernel>
struct PointKernel {
  using Arguments =
      Signature<Types<ArgumentType<double, 1, true>, ArgumentType<double, 1, true>, ArgumentType<const Index, 1>>>;

  template <class Positions, class Values, class Ids>
  PT_INLINE void operator()(const Positions& positions, const Values& values, const Ids& ids) const {
    kernel(PointArgument<Positions, Values, Ids>{positions, values, ids});
  }

  Kernel kernel;
};

template <class T>
constexpr void check_interpolable() {
  static_assert(std::is_floating_point_v<T> && is_real_number<T>, "points meet arrays of float or double");
}

}  // namespace detail

/// A distributed set of points on a template of up to three dimensions. Each has a Position, values, and an id that it
/// keeps. Positions reach half a cell beyond the first and the last index. Calls are ordered with the queue.
template <int N>
class Points {
  static_assert(N <= 3, "Points have 1 to 3 dimensions");

 public:
  /// Collective. An empty set. No dimension of the template may be cyclic.
  explicit Points(const Template<N>& grid, const PointOptions& options = {})
      : state_(detail::make_points(state_of(grid), options)) {}

  // Move-only, as arrays are.
  Points(Points&&) noexcept = default;
  Points& operator=(Points&&) noexcept = default;
  ~Points() = default;

  /// The number of points on all ranks together. Not collective.
  [[nodiscard]] Index size() const { return detail::size_of(state_of(*this)); }
  /// The number on this rank.
  [[nodiscard]] Index local_size() const { return detail::local_size_of(state_of(*this)); }

  /// Collective. Adds a point for each row of a distributed table of doubles. A row has the position, and may go on
  /// with the first values; the others are 0. Ids count up from 0 in the order of insertion. After an error, none is
  /// added.
  template <detail::Distributed Cells>
  void insert(const Cells& table) {
    static_assert(std::is_same_v<detail::CellType<Cells>, double>, "a table of points holds doubles");
    detail::insert_points(state_of(*this), detail::readable(table));
  }

  /// Collective. The same for a list that every rank has. The values are 0.
  void insert(const std::vector<Position<N>>& positions) {
    detail::insert_points(state_of(*this), {reinterpret_cast<const double*>(positions.data()), N * positions.size()});
  }

  /// Collective. Adds `time` times the N values from `velocity` on to each position, and sends the points to their new
  /// owners, however far. Waits for the queue. Throws on every rank if a position is not finite or leaves the grid.
  void move(int velocity, double time) { detail::move_points(state_of(*this), velocity, time); }

  /// Collective. Runs `kernel(p)` on every point, and then goes on as move does. The kernel is written as a stencil's
  /// is. It reads and assigns `p.position(d)` and `p.value(k)`, and reads `p.id()`.
  template <class Kernel>
  void update(const Kernel& kernel) {
    const detail::PointKernel<Kernel> each{kernel};
    detail::update_points(state_of(*this), detail::erase_stage<typename detail::PointKernel<Kernel>::Arguments>(each));
  }

  /// Collective. Fills a distributed table of size() rows, in the order of the ids. Its columns are as for insert.
  template <detail::Distributed Cells>
  void copy_to(Cells&& table) const {
    static_assert(std::is_same_v<detail::CellType<Cells>, double>, "a table of points holds doubles");
    detail::copy_points(state_of(*this), detail::writable(table), nullptr);
  }

  /// Collective. The same, and fills a list with the ids.
  template <detail::Distributed Cells, detail::Distributed Ids>
  void copy_to(Cells&& table, Ids&& ids) const {
    static_assert(std::is_same_v<detail::CellType<Cells>, double> && std::is_same_v<detail::CellType<Ids>, Index>,
                  "a table of points holds doubles, and ids are of the type pt::Index");
    const detail::ErasedSection list = detail::writable(ids);
    detail::copy_points(state_of(*this), detail::writable(table), &list);
  }

  /// Internal.
  friend detail::PointsState& state_of(const Points& points) { return detail::checked(points.state_); }

 private:
  std::shared_ptr<detail::PointsState> state_;
};

/// Collective. Sets a value of each point to that of an Array at its position. A ComponentArray sets one value for each
/// component, from `value` on. The array lies on the points' template, and its shadow is overwritten.
template <int N, template <class, int> class Cells, class T>
void interpolate(Points<N>& points, int value, const Cells<T, N>& from, const InterpolationOptions& options = {}) {
  detail::check_interpolable<T>();
  detail::interpolate(state_of(points), value, *state_of(from), options);
}

/// Collective. The adjoint of interpolate: adds a value of each point to the cells around it, with the same weights.
/// Each cell takes its terms in a fixed order.
template <int N, template <class, int> class Cells, class T>
void deposit(Cells<T, N>& to, const Points<N>& points, int value, const InterpolationOptions& options = {}) {
  detail::check_interpolable<T>();
  detail::deposit(*state_of(to), state_of(points), value, options);
}

/// Collective. Writes the ids, the positions and the values as named arrays, in the order of the ids.
template <int N>
void save(const std::string& path, const Points<N>& points, const SaveOptions& options = {}) {
  detail::save_points(path, state_of(points), options);
}

/// Collective. Replaces the points by those of such a file, on any number of ranks. After an error they are as before.
template <int N>
void load(const std::string& path, Points<N>& points, const LoadOptions& options = {}) {
  detail::load_points(path, state_of(points), options);
}

}  // namespace parterre
