#include <parterre/core/template.hpp>

#include "tests/support/arrays.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/ranks.hpp"

namespace parterre {
namespace {

using support::on_ranks;

template <int N>
void check_ownership(const Runtime& runtime, support::Draw& draw) {
  const support::DrawnTemplate drawn(draw, N, runtime.size(), N < 3 ? 15 : 5);
  const Template<N> grid = support::make_template<N>(runtime, drawn);
  const auto owned = drawn.owned(runtime.rank());
  for (int d = 0; d < N; ++d) EXPECT_EQ(grid.local_range(d), owned.empty() ? Range{} : owned[d]);
  for (const auto& cell : drawn.cells()) EXPECT_EQ(grid.owner(support::to_point<N>(cell)), drawn.owner(cell));
  EXPECT_EQ(grid.parts(), support::to_point<N>(drawn.parts));
}

TEST(Template, OwnsWhatDealingIndexByIndexGives) {
  support::for_each_seed_on_ranks(20, check_ownership<1>);
  support::for_each_seed_on_ranks(20, check_ownership<2>);
  support::for_each_seed_on_ranks(20, check_ownership<3>);
  support::for_each_seed_on_ranks(20, check_ownership<4>);
}

TEST(Nodes, AreNumberedRowMajor) {
  on_ranks(6, [](const Runtime& runtime) {
    const Nodes nodes(runtime, {open_extent, 3});
    EXPECT_EQ(nodes.extents(), (std::vector<Index>{2, 3}));
    EXPECT_EQ(nodes.coordinates(), (std::vector<Index>{runtime.rank() / 3, runtime.rank() % 3}));
    EXPECT_EQ(Template<3>(nodes, {4, 6, 5}).parts(), Point<3>(2, 3, 1));
  });
}

TEST(HardCase, FlatGrid) {
  on_ranks(4, [](const Runtime& runtime) {
    const Template<3> grid(runtime, {8, 8, 1});
    EXPECT_EQ(grid.nodes().extents(), (std::vector<Index>{2, 2, 1}));
    EXPECT_EQ(grid.section().local_count(), 16);
  });
}

TEST(HardCase, TemplateBeyondThirtyTwoBits) {
  on_ranks(3, [](const Runtime& runtime) {
    const Template<1> line(runtime, {Index{1} << 33});
    const std::array<Index, 4> starts{0, 2863311531, 5726623062, 8589934592};
    EXPECT_EQ(line.local_range(0), (Range{starts.at(runtime.rank()), starts.at(runtime.rank() + 1)}));
    for (int rank = 0; rank < 3; ++rank) {
      EXPECT_EQ(line.owner({starts.at(rank)}), rank);
      EXPECT_EQ(line.owner({starts.at(rank + 1) - 1}), rank);
    }
  });
}

TEST(Template, RefusesBadInputOnEveryRankAndGoesOn) {
  for (int ranks = 1; ranks <= std::min(support::world_size(), 3); ++ranks) {
    on_ranks(ranks, [](const Runtime& runtime) {
      const std::vector<Index> ones(runtime.size(), 1);
      EXPECT_ERROR(Template<2>(runtime, {4, 0}), "extent 0");
      EXPECT_ERROR(Template<2>(runtime, {-4, 4}), "extent -4");
      EXPECT_ERROR(Nodes(runtime, {2, runtime.size()}), "but is given");
      EXPECT_ERROR(Template<1>(runtime, {10}, {gblock(ones)}), "add up to");
      const Template<2> grid(runtime, {4, 6});
      EXPECT_ERROR(grid.section(all, {0, 7}), "{0, 7}", "the template");
      EXPECT_ERROR(grid.local_range(2), "no dimension 2", "0 to 1");
      EXPECT_ERROR(grid.owner({4, 0}), "the index 4");
      EXPECT_ERROR(grid.section().expand({1, 1, 1}), "expand's width has 3 entries");
      barrier(runtime);
    });
  }
}

TEST(Template, RefusesRanksThatDisagree) {
  on_ranks(2, [](const Runtime& runtime) {
    EXPECT_ERROR(Template<1>(runtime, {10 + runtime.rank()}), "ranks 0 and 1 differ", "Template");
    EXPECT_ERROR(Template<1>(runtime, {1 - runtime.rank()}), "on rank 1, ", "extent 0");
  });
}

}  // namespace
}  // namespace parterre
