// Built by the device compiler. nvcc allows its lambdas only in plain functions, so the tests call those.
#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <parterre/parterre.hpp>

#include "tests/support/arrays.hpp"
#include "tests/support/ranks.hpp"

namespace reduce_test {

using namespace parterre;  // NOLINT(google-build-using-namespace)
using support::on_ranks;

constexpr double infinity = std::numeric_limits<double>::infinity();

template <class T>
std::tuple<T, T, T> sum_min_max(const Runtime& runtime, const std::vector<T>& numbers, Slice slice = parterre::all) {
  Array<T, 1> array(Template<1>(runtime, {numbers.size()}));
  array.assign(numbers);
  return reduce(array.section(slice), std::tuple(Sum<T>{}, Min<T>{}, Max<T>{}));
}

TEST(HardCase, EmptyRanksReduce) {
  on_ranks(5, [](const Runtime& runtime) { EXPECT_EQ(sum_min_max<int>(runtime, {5, 6, 7}), std::tuple(18, 5, 7)); });
}

TEST(HardCase, UnevenSizeCountsEachCellOnce) {
  on_ranks(15, [](const Runtime& runtime) {
    auto a = support::counting_array(Template<1>(runtime, {1024}), {.shadow = 1024});
    reflect(a);
    EXPECT_EQ(reduce(a, Sum<long>{}), 523776);
  });
}

template <class T>
void expect_nan_to_win(const Runtime& runtime) {
  for (int position = 0; position < 9; ++position) {
    std::vector<T> numbers{3, -1, 4, -std::numeric_limits<T>::infinity(), 5, 9, 0, 6, 2};
    numbers[position] = std::numeric_limits<T>::quiet_NaN();
    const auto [sum, least, most] = sum_min_max(runtime, numbers);
    EXPECT_TRUE(std::isnan(least) && std::isnan(most)) << position;
  }
}

TEST(HardCase, NanWinsMinAndMax) {
  on_ranks(4, expect_nan_to_win<double>);
  on_ranks(4, expect_nan_to_win<float>);
}

TEST(HardCase, IdentityNeverWins) {
  on_ranks(std::min(support::world_size(), 4), [](const Runtime& runtime) {
    EXPECT_EQ(sum_min_max<int>(runtime, {-3, -2, -5}), std::tuple(-10, -5, -2));
    EXPECT_EQ(sum_min_max<double>(runtime, {-3, -2, -5}), std::tuple(-10, -5, -2));
    EXPECT_EQ(std::get<2>(sum_min_max<double>(runtime, {-infinity, -infinity})), -infinity);
    EXPECT_EQ(std::get<1>(sum_min_max<double>(runtime, {infinity, infinity})), infinity);
  });
}

TEST(Reduce, GivesTheIdentityForNoIterations) {
  on_ranks(std::min(support::world_size(), 2), [](const Runtime& runtime) {
    using Limits = std::numeric_limits<int>;
    EXPECT_EQ(sum_min_max<int>(runtime, {1, 2}, {1, 1}), std::tuple(0, Limits::max(), Limits::min()));
    EXPECT_EQ(sum_min_max<double>(runtime, {1, 2}, {0, 2, -1}), std::tuple(0, infinity, -infinity));
  });
}

TEST(Reduce, PutsMinusZeroBelowZero) {
  on_ranks(std::min(support::world_size(), 2), [](const Runtime& runtime) {
    for (const std::vector<double>& zeros : {std::vector{0.0, -0.0, 0.0}, {-0.0, 0.0, -0.0}, {0.0, 0.0, -0.0}}) {
      const auto [sum, least, most] = sum_min_max(runtime, zeros);
      EXPECT_TRUE(std::signbit(least));
      EXPECT_FALSE(std::signbit(most));
    }
  });
}

TEST(Reduce, RepeatsAFloatingPointSumOnEveryRank) {
  on_ranks(std::min(support::world_size(), 7), [](const Runtime& runtime) {
    std::vector<double> numbers(20000);
    long double serial = 0;
    for (std::size_t k = 0; k < numbers.size(); ++k) serial += numbers[k] = 1 / static_cast<double>(k + 1);
    const double sum = std::get<0>(sum_min_max(runtime, numbers));
    EXPECT_NEAR(sum, static_cast<double>(serial), 1e-12);
    EXPECT_EQ(std::get<0>(sum_min_max(runtime, numbers)), sum);

    Array<double, 1> seen(Template<1>(runtime, {runtime.size()}));
    seen.fill(sum);
    EXPECT_EQ(seen.to_vector(), std::vector(runtime.size(), sum));
  });
}

/// Changes its cell, so a second call would show.
template <int N>
struct TakeAndCount {
  View<int, N> cells;

  template <class... Indices>
  PT_KERNEL auto operator()(Indices... index) const {
    const int value = cells(index...)++;
    return values(value, value % 100);
  }
};

template <int N>
void check_reduction(const Runtime& runtime, support::Draw& draw) {
  const support::DrawnTemplate drawn(draw, N, runtime.size(), std::array<Index, 5>{0, 9000, 100, 18, 8}[N]);
  const Template<N> grid = support::make_template<N>(runtime, drawn);
  Array<int, N> array(grid);
  std::vector<int> serial(array.section().size());
  for (int& value : serial) value = static_cast<int>(draw.between(-2000000000, 2000000000));
  array.assign(serial);

  const auto ranges = support::draw_section(draw, drawn.extents);
  std::tuple<long, signed char> expected{0, -128};
  for (const auto& cell : support::cells_of(ranges)) {
    const int value = serial[drawn.position(cell)]++;
    expected = {std::get<0>(expected) + value, std::max<int>(std::get<1>(expected), value % 100)};
  }

  const Section<N> section = support::section_of<N>(grid, ranges);
  const LoopOptions options{static_cast<int>(draw.between(0, 130)), static_cast<int>(draw.between(0, 9)),
                            Schedule::automatic, static_cast<Mapping>(draw.between(0, 2))};
  Reduction reduction(grid.nodes(), std::tuple(Sum<long>{}, Max<signed char>{}));
  reduction.add(section.expand(-1), TakeAndCount<N>{array.view()}, options);
  reduction.add(section.margin(-1), TakeAndCount<N>{array.view()}, options);
  EXPECT_EQ(reduction.result(), expected);
  EXPECT_EQ(std::get<0>(reduction.result()), 0) << "a result starts the reduction afresh";
  EXPECT_TRUE(array.to_vector() == serial);
}

TEST(Reduce, MatchesASerialLoopAndCallsItsBodyOnce) {
  support::for_each_seed_on_ranks(15, check_reduction<1>);
  support::for_each_seed_on_ranks(15, check_reduction<2>);
  support::for_each_seed_on_ranks(15, check_reduction<3>);
  support::for_each_seed_on_ranks(15, check_reduction<4>);
}

std::complex<double> sum_of_clamped_phases(const Runtime& runtime) {
  return reduce(Template<1>(runtime, {10}), Sum<std::complex<double>>{},
                [] PT_KERNEL(Index i) { return std::complex<double>(std::max(static_cast<double>(i), 5.0), 1); });
}

TEST(Reduce, TakesComplexNumbersAndConstexprFunctions) {
  on_ranks(std::min(support::world_size(), 2),
           [](const Runtime& runtime) { EXPECT_EQ(sum_of_clamped_phases(runtime), std::complex<double>(60, 10)); });
}

struct IndexItself {
  PT_KERNEL Index operator()(Index i) const { return i; }
};

TEST(Reduce, KeepsOpenReductionsApartAndFoldsManyBlocks) {
  on_ranks(1, [](const Runtime& runtime) {
    const Template<1> line(runtime, {70000});
    Reduction all_indices(runtime, Sum<Index>{});
    all_indices.add(line.section({0, 10}), IndexItself{});
    EXPECT_EQ(reduce(line.section({1, 5}), Sum<Index>{}, IndexItself{}), 10);
    all_indices.add(line.section({10, 69990}), IndexItself{}, {.block_size = 32, .iterations_per_thread = 1});
    all_indices.add(line.section({69990, 70000}), IndexItself{});
    EXPECT_EQ(all_indices.result(), Index{70000} * 69999 / 2);
  });
}

TEST(Reduce, SeesIndicesBeyondThirtyTwoBits) {
  on_ranks(std::min(support::world_size(), 3), [](const Runtime& runtime) {
    const Index giga = Index{1} << 30;
    const Template<1> line(runtime, {8 * giga});
    EXPECT_EQ(reduce(line.section({0, 8 * giga, giga}), Sum<Index>{}, IndexItself{}), 28 * giga);
    EXPECT_EQ(reduce(line.section({8 * giga - 3, 8 * giga}), Sum<Index>{}, IndexItself{}), 24 * giga - 6);
  });
}

}  // namespace reduce_test
