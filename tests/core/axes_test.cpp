// Reductions, picks and scans along axes, against serial loops.
#include <algorithm>
#include <cmath>
#include <parterre/core/axes.hpp>

#include "tests/support/arrays.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/ranks.hpp"

namespace parterre {
namespace {

using support::Draw;
using support::on_ranks;
using support::Operand;

/// A shape, and the dimensions of it that a call removes.
struct DrawnAxes {
  DrawnAxes(Draw& draw, std::vector<Index> given) : shape(std::move(given)) {
    const Index always = draw.between(0, std::ssize(shape) - 1);
    for (int d = 0; d < std::ssize(shape); ++d) {
      if (d == always || draw.chance(35)) {
        removed.push_back(d);
      } else {
        kept_shape.push_back(shape[d]);
      }
    }
  }

  /// Of the elements in row-major order, those of each output.
  [[nodiscard]] std::vector<std::vector<Index>> columns() const {
    std::vector<std::vector<Index>> lists(detail::product(support::dims(kept_shape)));
    for (Index element = 0; element < detail::product(support::dims(shape)); ++element) {
      Index output = 0;
      for (int d = 0; d < std::ssize(shape); ++d) {
        if (std::ranges::count(removed, d) == 0) output = output * shape[d] + coordinate(element, d);
      }
      lists[output].push_back(element);
    }
    return lists;
  }

  [[nodiscard]] Index coordinate(Index element, int dimension) const {
    for (int d = dimension + 1; d < std::ssize(shape); ++d) element /= shape[d];
    return element % shape[dimension];
  }

  /// As dimensions of the array around a section.
  [[nodiscard]] std::vector<int> over(const support::DrawnSection& part) const {
    std::vector<int> dimensions = removed;
    for (int& d : dimensions) d += part.dropped != 0 && part.dropped <= 1U << d ? 1 : 0;
    return dimensions;
  }

  std::vector<Index> shape;
  std::vector<Index> kept_shape;
  std::vector<int> removed;
};

/// Sometimes with a dimension that is long enough for vectors, and for several slices on a device.
std::vector<Index> draw_axes_shape(Draw& draw) {
  std::vector<Index> shape = support::draw_shape(draw, 4, 70);
  if (shape.size() < 3 && draw.chance(50)) shape[draw.between(0, std::ssize(shape) - 1)] = draw.between(64, 200);
  return shape;
}

template <class T>
bool have_same_bits(const std::vector<T>& one, const std::vector<T>& other) {
  return std::ranges::equal(one, other, [](T a, T b) { return detail::alike(a, b); });
}

/// Whether this rank's cells are those of the serial copy, NaNs and signs of zero included.
template <class T>
bool holds(Operand<T>& array, const std::vector<T>& expected) {
  array.write(array.part, expected);
  const support::Storage storage(array.array);
  return std::ranges::all_of(array.drawn.owned_cells(array.rank), [&](const support::Cell& cell) {
    return detail::alike(storage.get<T>(cell), array.serial[array.drawn.position(cell)]);
  });
}

template <class T, class Make>
std::vector<T> set_drawn(Operand<T>& array, const Make& make) {
  std::vector<T> values = array.values();
  std::ranges::generate(values, make);
  array.write(array.part, values);
  array.store();
  return values;
}

/// Whole numbers of up to 110 bits, some huge ones that may cancel, and a few that are not finite.
template <class T>
struct HardTerms {
  static constexpr int huge = sizeof(T) == 4 ? 120 : 1015;
  static constexpr int large = sizeof(T) == 4 ? 90 : 400;

  explicit HardTerms(Draw& given)
      : draw(&given), spread(draw->between(0, sizeof(T) == 4 ? 20 : 55)), odd(draw->chance(50) ? 0 : 12) {}

  T operator()() const {
    const T sign = draw->chance(50) ? -1 : 1;
    if (draw->chance(odd)) {
      if (draw->chance(2)) return draw->chance(30) ? std::numeric_limits<T>::quiet_NaN() : sign * HUGE_VALF;
      return std::ldexp(sign, draw->chance(50) ? huge : large);
    }
    const auto size = static_cast<T>(draw->between(0, (Index{1} << std::numeric_limits<T>::digits) - 1));
    return sign * std::ldexp(size, static_cast<int>(draw->between(0, spread)));
  }

  /// Each kind is summed apart, and the largest that is left hides the others.
  static T sum(const std::vector<T>& terms, const std::vector<Index>& places) {
    __extension__ __int128 whole = 0;
    std::array<double, 3> tallies{};
    for (const Index place : places) {
      const T term = terms[place];
      if (!std::isfinite(term)) {
        tallies[0] += term;
      } else if (std::abs(term) >= std::ldexp(T{1}, large)) {
        tallies[std::ilogb(term) == huge ? 1 : 2] += term < 0 ? -1 : 1;
      } else {
        whole += static_cast<decltype(whole)>(term);
      }
    }
    if (tallies[0] != 0) return static_cast<T>(tallies[0]);
    if (tallies[1] != 0) return static_cast<T>(std::ldexp(tallies[1] + std::ldexp(tallies[2], large - huge), huge));
    return tallies[2] != 0 ? static_cast<T>(std::ldexp(tallies[2], large)) : static_cast<T>(whole);
  }

  Draw* draw;
  Index spread;
  int odd;
};

template <class Cell, class Op>
void reduce_erased(std::span<const detail::ErasedSection> to, const Operand<Cell>& from, const Op& op,
                   const DrawnAxes& axes) {
  const detail::Reducing<Op> reducing(op);
  detail::reduce_into(to, from.erased(), detail::erase_axis_fold<Cell>(reducing), {axes.over(from.part)});
}

template <class T>
void check_exact_axes(const Runtime& runtime, Draw& draw) {
  const DrawnAxes axes(draw, draw_axes_shape(draw));
  Operand<T> from(runtime, draw, axes.shape);
  Operand<T> to(runtime, draw, axes.kept_shape);
  const std::vector<T> terms = set_drawn(from, HardTerms<T>(draw));
  reduce_erased(std::array{to.erased()}, from, ExactSum<T>{}, axes);
  std::vector<T> expected;
  std::ranges::transform(axes.columns(), std::back_inserter(expected),
                         [&](const auto& column) { return HardTerms<T>::sum(terms, column); });
  EXPECT_TRUE(holds(to, expected));
}

TEST(ReduceInto, SumsExactlyBetweenAnyDistributions) {
  support::for_each_seed_on_ranks(24, check_exact_axes<double>);
  support::for_each_seed_on_ranks(10, check_exact_axes<float>);
}

TEST(ReduceInto, LocatesExtremesAndPicksTheValuesThere) {
  support::for_each_seed_on_ranks(20, [](const Runtime& runtime, Draw& draw) {
    const DrawnAxes axes(draw, draw_axes_shape(draw));
    Operand<float> from(runtime, draw, axes.shape);
    Operand<float> tops(runtime, draw, axes.kept_shape);
    const std::vector<float> cells = set_drawn(from, [&] { return static_cast<float>(draw.between(-9, 9)); });
    std::vector<Operand<Index>> places;
    std::vector<detail::ErasedSection> to{tops.erased()};
    while (places.size() < axes.removed.size())
      to.push_back(places.emplace_back(runtime, draw, axes.kept_shape).erased());
    reduce_erased(to, from, LastMax<float>{}, axes);

    std::vector<Index> found;
    std::vector<float> expected;
    for (const std::vector<Index>& column : axes.columns()) {
      found.push_back(column.front());
      for (const Index element : column) found.back() = cells[element] >= cells[found.back()] ? element : found.back();
      expected.push_back(cells[found.back()]);
    }
    EXPECT_TRUE(holds(tops, expected));
    for (std::size_t k = 0; k < places.size(); ++k) {
      std::vector<Index> indices = found;
      for (Index& each : indices)
        each = from.part.ranges[axes.over(from.part)[k]][axes.coordinate(each, axes.removed[k])];
      EXPECT_TRUE(holds(places[k], indices));
    }

    // From an array with the same indices, which is distributed in another way.
    support::Twin<support::Triple> other(runtime, {draw, runtime.size(), from.part.bounds});
    Operand<support::Triple> picked(runtime, draw, axes.kept_shape, 70000);
    detail::pick_into(picked.erased(), other.section(from.part), std::span(to).subspan(1), {axes.over(from.part)});
    const std::vector<support::Triple> all = other.read(from.part);
    std::vector<support::Triple> there(found.size());
    std::ranges::transform(found, there.begin(), [&](Index element) { return all[element]; });
    picked.write(picked.part, there);
    EXPECT_EQ(picked.differences(), 0);
  });
}

template <int N>
void check_profiles(const Template<3>& grid, const DrawnAxes& axes, Draw& draw) {
  ArrayOptions options{.shadow = 1};
  for (int d = 0; d < 3; ++d) {
    if (std::ranges::count(axes.removed, d) == 0) options.align.push_back({.dimension = d});
  }
  Array<double, 3> u(grid, {.shadow = draw.between(0, 1)});
  Array<double, N> profile(grid, options);
  std::vector<double> terms(u.section().size());
  std::ranges::generate(terms, HardTerms<double>(draw));
  u.assign(terms);
  std::vector<double> sums;
  std::vector<double> least;
  for (const std::vector<Index>& column : axes.columns()) {
    sums.push_back(HardTerms<double>::sum(terms, column));
    least.push_back(HUGE_VAL);
    for (const Index place : column) {
      const double term = terms[place];
      if (std::isnan(term) || term < least.back()) least.back() = term;
    }
  }
  reduce_into(profile, u, ExactSum<double>{});
  EXPECT_TRUE(have_same_bits(profile.to_vector(), sums));
  reduce_into(profile, u, Min<double>{});
  EXPECT_TRUE(have_same_bits(profile.to_vector(), least));
}

// Large enough for threads, for batches of columns, and for a device's slices to be sliced again.
TEST(ReduceInto, FillsProfilesByTheirAlignment) {
  support::for_each_seed_on_ranks(9, [](const Runtime& runtime, Draw& draw) {
    std::vector<Index> shape{draw.between(1, 4), draw.between(1, 4), draw.between(1, 4)};
    const Index longest = draw.between(0, 2);
    shape[longest] = draw.between(3000, 9000);
    if (draw.chance(50)) {
      shape[longest] /= 10;
      shape[(longest + draw.between(1, 2)) % 3] = draw.between(20, 90);
    }
    const DrawnAxes axes(draw, shape);
    const Template<3> grid(runtime, support::to_point<3>(shape));
    if (axes.kept_shape.size() == 1) check_profiles<1>(grid, axes, draw);
    if (axes.kept_shape.size() == 2) check_profiles<2>(grid, axes, draw);
  });
}

TEST(ReduceInto, FindsANanOrANegativeZeroAnywhereInARow) {
  on_ranks(1, [](const Runtime& runtime) {
    constexpr Index side = 40;
    const Template<2> grid(runtime, {side, side});
    Array<double, 2> u(grid);
    Array<double, 1> least(grid, {.align = {{.dimension = 0}}});
    for (const double odd : {std::nan(""), -0.0}) {
      std::vector<double> cells(side * side);
      for (Index k = 0; k < side; ++k) cells[k * side + k] = odd;
      if (std::isnan(odd)) std::ranges::replace(cells, 0.0, 1.0);
      u.assign(cells);
      reduce_into(least, u, Min<double>{});
      EXPECT_TRUE(have_same_bits(least.to_vector(), std::vector(side, odd)));
    }
  });
}

TEST(ReduceInto, TakesComponentsSingleCellsAndEmptySections) {
  on_ranks(std::min(support::world_size(), 3), [](const Runtime& runtime) {
    const Template<2> grid(runtime, {2, 2});
    ComponentArray<double, 2> f(grid, 3);
    for (int q = 0; q < 3; ++q) f[q].assign({1.0 + q, 10, 100, 1000});
    ComponentArray<double, 1> rows(grid, 3, {.align = {{.dimension = 0}}});
    reduce_into(rows, f, ExactSum<double>{});
    EXPECT_EQ(rows.section().to_vector(), (std::vector<double>{11, 12, 13, 1100, 1100, 1100}));
    Array<double, 2> density(grid);
    reduce_into(density, f, ExactSum<double>{});
    EXPECT_EQ(density.to_vector(), (std::vector<double>{6, 30, 300, 3000}));
    reduce_into(density.section(1, 1), density, ExactSum<double>{});
    reduce_into(density.section(0, all), density.section({1, 1}, all), Min<double>{}, {.over = {0}});
    EXPECT_EQ(density.to_vector(), (std::vector<double>{HUGE_VAL, HUGE_VAL, 300, 3336}));

    const auto [one, other] = values_at({1, 0}, density, f[2]);
    EXPECT_EQ(one, 300);
    EXPECT_EQ(other, 100);
  });
}

TEST(ReduceInto, NamesMistakesOnEveryRank) {
  on_ranks(std::min(support::world_size(), 3), [](const Runtime& runtime) {
    const Template<2> grid(runtime, {4, 4});
    const Array<float, 2> u(grid, {.name = "u"});
    Array<float, 1> list(Template<1>(runtime, {4}));
    Array<float, 1> row(grid, {.align = {{.dimension = 1}}});
    Array<Index, 1> at(grid, {.name = "at", .align = {{.dimension = 1}}});
    const ExactSum<float> sum;
    EXPECT_ERROR(reduce_into(list, u, sum), "{.over = {1}} or {.over = {0}}");
    EXPECT_ERROR(reduce_into(list, u, sum, {.over = {2}}), "{.over = {2}}", "0, 1");
    EXPECT_ERROR(reduce_into(list, u, sum, {.over = {0, 0}}), "at most once");
    EXPECT_ERROR(reduce_into(list, u, sum, {.over = {0, 1}}), "leaves the shape a single element");
    EXPECT_ERROR(reduce_into(row, u.section(all, {1, 4}), sum), "shape 4 from", "4x3", "aligned");
    EXPECT_ERROR(reduce_into(std::tie(row), u, LastMax<float>{}), "removes 1 dimension", "0 arrays");
    if (runtime.size() > 1) {
      EXPECT_ERROR(reduce_into(list, u, sum, {.over = {runtime.rank() % 2}}), "differ");
    }
    EXPECT_ERROR(pick_into(row, u, std::tie(at, at)), "2 arrays of indices");
    row.fill(7);
    for (const Index wrong : {Index{4}, Index{-1}, std::numeric_limits<Index>::min()}) {
      at.set({3}, wrong);
      EXPECT_ERROR(pick_into(row, u, std::tie(at)), "\"at\"", "\"u\" in dimension 0", "{0, 4}");
    }
    EXPECT_EQ(row.to_vector(), std::vector<float>(4, 7));
    EXPECT_ERROR(values_at({4, 0}, u), "4");
    EXPECT_ERROR(scan(row, row, Max<float>{}, {.dimension = 1}), ".dimension is 1", "0 to 0");
  });
}

template <class T, class Op>
std::vector<T> serial_scan(std::vector<T> values, std::vector<std::vector<Index>> columns, const Op& op,
                           const ScanOptions& options) {
  for (std::vector<Index>& column : columns) {
    if (options.reverse) std::ranges::reverse(column);
    T carry = op.identity();
    for (const Index place : column) {
      const T before = std::exchange(carry, op(carry, values[place]));
      values[place] = options.inclusive ? carry : before;
    }
  }
  return values;
}

DrawnAxes scanned_axes(Draw& draw, const std::vector<Index>& shape, std::optional<int> dimension) {
  DrawnAxes axes(draw, shape);
  axes.kept_shape.clear();
  axes.removed.clear();
  for (int d = 0; d < std::ssize(shape); ++d) {
    if (dimension.value_or(d) == d) {
      axes.removed.push_back(d);
    } else {
      axes.kept_shape.push_back(shape[d]);
    }
  }
  return axes;
}

TEST(Scan, KeepsTheLargestSoFarBetweenAnyDistributions) {
  support::for_each_seed_on_ranks(20, [](const Runtime& runtime, Draw& draw) {
    const std::vector<Index> shape = draw.chance(20) ? std::vector{draw.between(1024, 5000)} : draw_axes_shape(draw);
    ScanOptions options{.inclusive = draw.chance(50), .reverse = draw.chance(50)};
    if (draw.chance(50)) options.dimension = draw.between(0, std::ssize(shape) - 1);
    const DrawnAxes axes = scanned_axes(draw, shape, options.dimension);
    Operand<float> from(runtime, draw, shape);
    Operand<float> to(runtime, draw, shape);
    const std::vector<float> cells = set_drawn(from, [&] { return static_cast<float>(draw.between(-99999, 99999)); });
    if (options.dimension) options.dimension = axes.over(from.part).front();
    const Max<float> op;
    detail::scan(to.erased(), from.erased(), detail::erase_scan(op, op.identity()), options);
    EXPECT_TRUE(holds(to, serial_scan(cells, axes.columns(), op, options)));
  });
}

TEST(Scan, SumsAlongADimensionAsASequentialLoopDoes) {
  support::for_each_seed_on_ranks(9, [](const Runtime& runtime, Draw& draw) {
    const std::vector<Index> shape{draw.between(1, 25), draw.between(1, 25), draw.between(1, 25)};
    const ScanOptions options{draw.chance(50), draw.between(0, 2), draw.chance(50)};
    const Template<3> grid(runtime, support::to_point<3>(shape));
    Array<double, 3> u(grid, {.shadow = 1});
    Array<double, 3> apart(grid);
    std::vector<double> terms(u.section().size());
    std::ranges::generate(terms, [&] { return 1.0 / static_cast<double>(draw.between(1, 999)); });
    u.assign(terms);
    Array<double, 3>& to = draw.chance(50) ? u : apart;
    scan(to, u, options);
    EXPECT_EQ(to.to_vector(),
              serial_scan(terms, scanned_axes(draw, shape, options.dimension).columns(), Sum<double>{}, options));
  });
}

}  // namespace
}  // namespace parterre
