// The walls of a box, and second differences between them.
#pragma once

#include <parterre/core/stencil.hpp>
#include <parterre/solvers/transform.hpp>
#include <parterre/templates/sides.hpp>

namespace parterre {

/// What holds on one side of a box.
struct Wall {
  /// The kind of condition.
  enum class Condition : std::uint8_t {
    dirichlet,  ///< The solution is `value`.
    neumann,    ///< Its derivative along the outward normal, times any conductivity, is `value`.
    periodic,   ///< It goes on at the other side, which must be periodic too.
  };

  /// A wall on which the solution has this value.
  static Wall dirichlet(double value = 0) { return {Condition::dirichlet, value}; }
  /// A wall on which the solution has this outward derivative.
  static Wall neumann(double value = 0) { return {Condition::neumann, value}; }
  /// No wall.
  static Wall periodic() { return {Condition::periodic, 0}; }

  /// What is given.
  Condition condition = Condition::dirichlet;
  /// The same all over the wall.
  double value = 0;
};

/// One entry for all dimensions or one for each, such as `{pt::Wall::periodic(), pt::Sides(low, high)}`.
using Walls = PerDimension<Wall>;

namespace detail {

struct BoxAxis {
  [[nodiscard]] bool wraps() const { return walls.low.condition == Wall::Condition::periodic; }
  [[nodiscard]] int dirichlet_walls() const {
    return (walls.low.condition == Wall::Condition::dirichlet ? 1 : 0) +
           (walls.high.condition == Wall::Condition::dirichlet ? 1 : 0);
  }

  double spacing;
  Sides<Wall> walls;
};

/// One for each dimension. Throws on bad options.
std::vector<BoxAxis> make_box(const char* solver, int dimensions, const std::vector<double>& spacing,
                              const Walls& walls);

/// Along a line, minus the second derivative is `centre u(0) - lower u(-1) - upper u(1) - constant`. `weight` is the
/// share of the line's length that belongs to a value.
struct LineOperator {
  enum : std::uint8_t { lower, centre, upper, constant, weight, components };

  /// `widths` are those of the cells, or empty. Throws if they do not fit.
  LineOperator(const BoxAxis& axis, Index extent, bool is_on_faces, std::vector<double> widths);

  [[nodiscard]] std::vector<double> column(int component, double factor = 1) const;

  /// All components of each value in turn.
  std::vector<double> rows;
  /// What makes it diagonal; `none` if it is stretched.
  Transform kind = Transform::none;
  /// The diagonal after that transform.
  std::vector<double> diagonal;
};

/// The unit offset along a dimension, times `step`.
template <int N>
PT_INLINE Point<N> along(int dimension, Index step = 1) {
  auto offset = Point<N>::filled(0);
  offset[dimension] = step;
  return offset;
}

/// Of `make(d)` for each dimension.
template <int N, class Make>
auto for_each_axis(const Make& make) {
  return [&]<int... D>(std::integer_sequence<int, D...> /*all*/) {
    return std::array{make(D)...};
  }(std::make_integer_sequence<int, N>{});
}

/// Calls `visit(d, argument)` for the first N of a kernel's remaining arguments.
template <int N, class Rest, class Visit>
PT_INLINE void for_each_argument(const Rest& rest, const Visit& visit) {
  [&]<int... D>(std::integer_sequence<int, D...> /*all*/)
      PT_INLINE_LAMBDA { (visit(D, std::get<D>(rest)), ...); }(std::make_integer_sequence<int, N>{});
}

/// The arguments of a stencil: those of `first`, and then all of `rest`.
template <class... First, class Rest>
auto tie_with(const std::tuple<First&...>& first, const Rest& rest) {
  return std::apply([&](const auto&... each) { return std::tuple_cat(first, std::tie(each...)); }, rest);
}

}  // namespace detail
}  // namespace parterre
