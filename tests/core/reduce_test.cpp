// Built by the device compiler. nvcc allows its lambdas only in plain functions, so the tests call those.
#include <algorithm>
#include <complex>
#include <numeric>
#include <parterre/parterre.hpp>

#include "tests/support/arrays.hpp"
#include "tests/support/errors.hpp"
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
  const LoopOptions options{"", static_cast<int>(draw.between(0, 130)), static_cast<int>(draw.between(0, 9)),
                            Schedule::automatic, static_cast<ThreadMapping>(draw.between(0, 2))};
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

/// Keeps the point that is nearest to the origin.
struct Nearest {
  struct Place {
    int x, y;
  };
  using value_type = Place;

  [[nodiscard]] static Place identity() { return {20000, 20000}; }
  PT_KERNEL Place operator()(const Place& a, const Place& b) const {
    return a.x * a.x + a.y * a.y < b.x * b.x + b.y * b.y ? a : b;
  }
};

struct Ridge {
  GeneralView<int, 2> calls;

  PT_KERNEL auto operator()(Index i, Index j) const {
    ++calls(i, j);
    const Index height = (i + j) % 5;
    // Far too wide for a thread's own doubles. Columns -1 and 0, 1 and 2, and so on cancel.
    const double term = j >= 39 ? 0.25 : ldexp(j % 2 == 0 ? 1.5 : -1.5, static_cast<int>((j + 1) / 2 * 46 - 400 + i));
    return values(height, height, term);
  }
};

void check_cyclic_loop(const Runtime& runtime) {
  const Template<3> grid(Nodes(runtime, {runtime.size() % 2 == 0 ? 2 : 1, open_extent, 1}), {2, 42, 30},
                         {block(), cyclic(3), cyclic(2)}, {{0, -1, 0}});
  Array<int, 2> calls(grid, {.align = {{2}, {1}}});  // replicated along the first dimension
  const Section<2> rows = calls.grid().section({29, 2, -3}, {-1, 41});
  const std::tuple operators(FirstMax<Index>{}, LastMin<Index>{}, ExactSum<double>{});
  auto pending = reduce_async(calls.grid().section(0, 0), operators, Ridge{calls.general_view()});
  const auto [first, last, sum] = reduce(rows, operators, Ridge{calls.general_view()});
  EXPECT_TRUE(first.value == 4 && first.index == Point<2>(29, 0));
  EXPECT_TRUE(last.value == 0 && last.index == Point<2>(5, 40));
  EXPECT_EQ(std::get<2>(pending.wait()), std::ldexp(1.5, -400));
  EXPECT_EQ(sum, 9 * 0.5);
  EXPECT_EQ(reduce(calls, Sum<long>{}), rows.size() + 1);
  if (calls.grid().local_extents()[1] > 0) {
    EXPECT_EQ(support::Storage(calls).get<int>({29, calls.grid().global_index({0, 0})[1]}), 1)
        << "every copy runs the loop";
  }

  Reduction<LastMin<int>, 2> outside(rows, {});
  EXPECT_ERROR(outside.add(calls.grid(), calls.general_view()), "outside the section of its Reduction");
  EXPECT_FALSE(outside.result().found);
}

TEST_F(Reduce, LocatesAndSumsExactlyOnCyclicAndReplicatedIndices) {
  for (const int ranks : {1, 2, 4}) support::on_ranks(ranks, check_cyclic_loop);
}

TEST_F(Reduce, TakesAnOperatorOfTheUsersOwnOnStructs) {
  support::on_ranks(2, [](const Runtime& runtime) {
    Array<Nearest::Place, 1> places(Template<1>(runtime, {7}, {cyclic(2)}));
    places.assign({{9, 9}, {1, 0}, {4, 4}, {0, 7}, {-2, 1}, {0, 0}, {3, 3}});
    const Nearest::Place found = reduce(places.section({6, -1, -2}), Nearest{});
    EXPECT_TRUE(found.x == -2 && found.y == 1);
  });
}

}  // namespace reduce_test
