// Built by the host compiler in every build.
#include <algorithm>
#include <cmath>
#include <limits>
#include <parterre/parterre.hpp>

#include "tests/support/arrays.hpp"
#include "tests/support/ranks.hpp"

namespace parterre {
namespace {

using support::on_ranks;

constexpr double infinity = std::numeric_limits<double>::infinity();

template <class T>
std::tuple<T, T, T> sum_min_max(const Runtime& runtime, const std::vector<T>& numbers, Slice slice = all) {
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

TEST(ArrayReduce, GivesTheIdentityForNoIterations) {
  on_ranks(std::min(support::world_size(), 2), [](const Runtime& runtime) {
    using Limits = std::numeric_limits<int>;
    EXPECT_EQ(sum_min_max<int>(runtime, {1, 2}, {1, 1}), std::tuple(0, Limits::max(), Limits::min()));
    EXPECT_EQ(sum_min_max<double>(runtime, {1, 2}, {0, 2, -1}), std::tuple(0, infinity, -infinity));
  });
}

TEST(ArrayReduce, PutsMinusZeroBelowZero) {
  on_ranks(std::min(support::world_size(), 2), [](const Runtime& runtime) {
    for (const std::vector<double>& zeros : {std::vector{0.0, -0.0, 0.0}, {-0.0, 0.0, -0.0}, {0.0, 0.0, -0.0}}) {
      const auto [sum, least, most] = sum_min_max(runtime, zeros);
      EXPECT_TRUE(std::signbit(least));
      EXPECT_FALSE(std::signbit(most));
    }
  });
}

TEST(ArrayReduce, RepeatsAFloatingPointSumOnEveryRank) {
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

template <int N>
void check_section_totals(const Runtime& runtime, support::Draw& draw) {
  const support::DrawnTemplate drawn(draw, N, runtime.size(), std::array<Index, 5>{0, 20000, 300, 30, 9}[N]);
  Array<int, N> array(support::make_template<N>(runtime, drawn),
                      {.shadow = draw.between(0, 2), .boundary = Boundary::periodic()});
  std::vector<int> serial(array.section().size());
  for (int& value : serial) value = static_cast<int>(draw.between(-9999, 9999));
  array.assign(serial);
  reflect(array);

  std::vector<Range> ranges = support::draw_section(draw, drawn.extents);
  for (int d = 0; d < N; ++d) {
    if (draw.chance(50)) ranges[d] = {0, drawn.extents[d]};
  }
  std::tuple expected{0, std::numeric_limits<int>::max(), std::numeric_limits<int>::min()};
  for (const auto& cell : support::cells_of(ranges)) {
    const int value = serial[drawn.position(cell)];
    expected = {std::get<0>(expected) + value, std::min(std::get<1>(expected), value),
                std::max(std::get<2>(expected), value)};
  }
  EXPECT_EQ(reduce(support::section_of<N>(array, ranges), std::tuple(Sum<int>{}, Min<int>{}, Max<int>{})), expected);
}

TEST(ArrayReduce, MatchesASerialLoopOverAnySection) {
  support::for_each_seed_on_ranks(15, check_section_totals<1>);
  support::for_each_seed_on_ranks(15, check_section_totals<2>);
  support::for_each_seed_on_ranks(15, check_section_totals<3>);
  support::for_each_seed_on_ranks(15, check_section_totals<4>);
}

}  // namespace
}  // namespace parterre
