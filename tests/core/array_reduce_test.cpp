// Built by the host compiler in every build.
#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>
#include <parterre/parterre.hpp>

#include "tests/support/arrays.hpp"
#include "tests/support/errors.hpp"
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

/// Compares the lowest four bits first. It has an expression for the back ends that compile at run time.
struct Smaller {
  using value_type = int;
  static constexpr const char* expression = "(a & 15) < (b & 15) || ((a & 15) == (b & 15) && a < b) ? a : b";

  [[nodiscard]] static int identity() { return std::numeric_limits<int>::max(); }
  int operator()(int a, int b) const { return std::pair(a & 15, a) < std::pair(b & 15, b) ? a : b; }
};

void check_every_operator(const Runtime& runtime, support::Draw& draw) {
  support::Twin<int> twin(runtime, {draw, runtime.size(), support::draw_bounds(draw, 3, 11)});
  for (int& value : twin.serial) value = static_cast<int>(draw.between(-40, 40)) | 1;
  twin.store();
  detail::Box box;
  for (const Range& bounds : twin.drawn.bounds) box.push_back(draw.range(bounds));
  const ArraySection<int, 3> section({twin.array, box});
  const std::tuple plain(Sum<long>{}, Product<unsigned short>{}, BitAnd<int>{}, BitOr<int>{}, BitXor<int>{},
                         LogicalXor{}, Smaller{});
  const std::tuple located(FirstMin<int>{}, FirstMax<int>{}, LastMin<int>{}, LastMax<double>{}, ExactSum<double>{});
  if (!section.indices().nodes().is_member()) {
    EXPECT_ERROR(reduce(section, plain), "not among its", "pt::task");
    return;
  }
  auto pending = reduce_async(section, plain);
  const auto [first_min, first_max, last_min, last_max, exact] = reduce(section, located);

  const auto cells = support::cells_of(box);
  std::vector<int> values;
  std::tuple<long, unsigned short, int, int, int, bool, int> serial(0, 1, -1, 0, 0, cells.size() % 2 == 1,
                                                                    Smaller::identity());
  for (const support::Cell& cell : cells) {
    const int value = values.emplace_back(twin.serial[twin.drawn.position(cell)]);
    auto& [sum, product, all_bits, any_bits, odd_bits, odd_count, smallest] = serial;
    sum += value;
    product = static_cast<unsigned short>(product * value);
    all_bits &= value;
    any_bits |= value;
    odd_bits ^= value;
    smallest = Smaller{}(smallest, value);
  }
  EXPECT_TRUE(pending.wait() == serial);
  EXPECT_EQ(exact, std::get<0>(serial));
  EXPECT_EQ(first_min.found && last_max.found, !cells.empty());
  if (cells.empty()) return;
  const auto expect_at = [&](const auto& result, const auto& place) {
    EXPECT_EQ(result.value, *place);
    EXPECT_EQ(support::Cell(result.index.begin(), result.index.end()), cells[&*place - values.data()]);
  };
  expect_at(first_min, std::ranges::min_element(values));
  expect_at(first_max, std::ranges::max_element(values));
  expect_at(last_min, std::ranges::min_element(values.rbegin(), values.rend()));
  expect_at(last_max, std::ranges::max_element(values.rbegin(), values.rend()));
}

TEST(ArrayReduce, HasEveryOperatorOnAnyMapping) { support::for_each_seed_on_ranks(60, check_every_operator); }

TEST(ArrayReduce, MultipliesComplexNumbers) {
  on_ranks(2, [](const Runtime& runtime) {
    Array<std::complex<double>, 1> z(Template<1>(runtime, {3}));
    z.assign({{1, 2}, {3, -1}, {0, 2}});
    EXPECT_EQ(reduce(z, Product<std::complex<double>>{}), std::complex<double>(-10, 10));
  });
}

template <class T = double>
T exact_sum(const Runtime& runtime, const std::vector<double>& terms) {
  Array<double, 1> array(Template<1>(runtime, {terms.size()}));
  array.assign(terms);
  return std::get<T>(reduce(array, std::tuple(ExactSum<float>{}, ExactSum<double>{})));
}

TEST(HardCase, OrderOfASum) {
  std::vector<double> terms;
  for (int k = 0; k < 250; ++k) terms.insert(terms.end(), {1e16, 1, -1e16, 1});
  for (const int ranks : {1, 2, 3, 7})
    on_ranks(ranks, [&](const Runtime& runtime) { EXPECT_EQ(exact_sum(runtime, terms), 500); });
}

TEST(ExactSum, RoundsOnceToTheNearest) {
  on_ranks(2, [](const Runtime& runtime) {
    constexpr double most = std::numeric_limits<double>::max();
    constexpr double least = std::numeric_limits<double>::denorm_min();
    EXPECT_EQ(exact_sum(runtime, {1, 0x1p-53}), 1) << "a tie goes to the even neighbour";
    EXPECT_EQ(exact_sum(runtime, {1 + 0x1p-52, 0x1p-53}), 1 + 0x1p-51);
    EXPECT_EQ(exact_sum(runtime, {-1, -0x1p-53, -least}), -1 - 0x1p-52);
    EXPECT_EQ(exact_sum(runtime, {least, 1, least, -1}), 2 * least);
    EXPECT_EQ(exact_sum(runtime, {most, most, -most, 1}), most);
    EXPECT_EQ(exact_sum(runtime, {most, 0x1p970}), infinity);
    EXPECT_EQ(exact_sum(runtime, {1, -infinity, most}), -infinity);
    EXPECT_TRUE(std::isnan(exact_sum(runtime, {infinity, 1, -infinity})));
    EXPECT_TRUE(std::isnan(exact_sum(runtime, {1, std::nan("")})));
    EXPECT_EQ(exact_sum<float>(runtime, {1, 0x1p-24, 0x1p-100}), 1 + 0x1p-23F)
        << "rounding to double first would give 1";
    EXPECT_EQ(exact_sum<float>(runtime, {0x1p127, 0x1p127}), std::numeric_limits<float>::infinity());
  });
}

// The terms that count lie within 100 bits, so that a 128-bit integer sums them. The others come in pairs that cancel.
TEST(ExactSum, MatchesIntegerArithmeticAmongTermsOfEveryMagnitude) {
  support::for_each_seed_on_ranks(20, [](const Runtime& runtime, support::Draw& draw) {
    __extension__ using Wide = __int128;
    const auto mantissa = [&] { return draw.between(-(Index{1} << 53), Index{1} << 53); };
    const int scale = static_cast<int>(draw.between(-1000, 880));
    const Index spread = draw.chance(50) ? 970 : 60;
    Wide sum = 0;
    std::vector<double> terms;
    for (Index left = draw.between(1, 3000); left > 0; --left) {
      const Index number = mantissa();
      const int shift = static_cast<int>(draw.between(0, 47));
      sum += number * (Wide{1} << shift);
      const double noise =
          std::ldexp(static_cast<double>(mantissa()), static_cast<int>(draw.between(-spread - 100, spread)));
      terms.insert(terms.end(), {std::ldexp(static_cast<double>(number), scale + shift), noise, -noise});
    }
    for (Index k = 1; k < std::ssize(terms); ++k) std::swap(terms[k], terms[draw.between(0, k)]);
    EXPECT_EQ(exact_sum(runtime, terms), std::ldexp(static_cast<double>(sum), scale));
  });
}

}  // namespace
}  // namespace parterre
