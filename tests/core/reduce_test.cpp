// Built by the device compiler. nvcc allows its lambdas only in plain functions, so the tests call those.
#include <algorithm>
#include <complex>
#include <numeric>
#include <parterre/parterre.hpp>

#include "tests/support/arrays.hpp"
#include "tests/support/ranks.hpp"

namespace reduce_test {

using namespace parterre;  // NOLINT(google-build-using-namespace)
using support::on_ranks;

class Reduce : public support::LoopTest {};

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

TEST_F(Reduce, MatchesASerialLoopAndCallsItsBodyOnce) {
  support::for_each_seed_on_ranks(15, check_reduction<1>);
  support::for_each_seed_on_ranks(15, check_reduction<2>);
  support::for_each_seed_on_ranks(15, check_reduction<3>);
  support::for_each_seed_on_ranks(15, check_reduction<4>);
}

std::complex<double> sum_of_clamped_phases(const Runtime& runtime) {
  return reduce(Template<1>(runtime, {10}), Sum<std::complex<double>>{},
                [] PT_KERNEL(Index i) { return std::complex<double>(std::max(static_cast<double>(i), 5.0), 1); });
}

TEST_F(Reduce, TakesComplexNumbersAndConstexprFunctions) {
  on_ranks(std::min(support::world_size(), 2),
           [](const Runtime& runtime) { EXPECT_EQ(sum_of_clamped_phases(runtime), std::complex<double>(60, 10)); });
}

struct Gcd {
  using value_type = int;
  [[nodiscard]] static int identity() { return 0; }
  PT_KERNEL int operator()(int a, int b) const { return std::gcd(a, b); }
};

TEST_F(Reduce, TakesAnArrayWithAnOperatorThatNeedsTheDeviceCompiler) {
  on_ranks(std::min(support::world_size(), 2), [](const Runtime& runtime) {
    Array<int, 1> a(Template<1>(runtime, {3}));
    a.assign({12, 30, 18});
    EXPECT_EQ(reduce(a, Gcd{}), 6);
  });
}

struct IndexItself {
  PT_KERNEL Index operator()(Index i) const { return i; }
};

TEST_F(Reduce, KeepsOpenReductionsApartAndFoldsManyBlocks) {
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

TEST_F(Reduce, SeesIndicesBeyondThirtyTwoBits) {
  on_ranks(std::min(support::world_size(), 3), [](const Runtime& runtime) {
    const Index giga = Index{1} << 30;
    const Template<1> line(runtime, {8 * giga});
    EXPECT_EQ(reduce(line.section({0, 8 * giga, giga}), Sum<Index>{}, IndexItself{}), 28 * giga);
    EXPECT_EQ(reduce(line.section({8 * giga - 3, 8 * giga}), Sum<Index>{}, IndexItself{}), 24 * giga - 6);
  });
}

}  // namespace reduce_test
