#include "templates/distribution.hpp"

#include <set>

#include "templates/node_grid.hpp"
#include "tests/support/draw.hpp"
#include "tests/support/errors.hpp"

namespace parterre::detail {
namespace {

using support::Cell;
using Indices = std::vector<std::vector<Index>>;

Indices deal(const Format& format, Index extent, Index parts) {
  const Axis axis(format, extent, parts, 0);
  Indices owned;
  for (Index part = 0; part < parts; ++part) owned.push_back(support::indices_of(axis.owned(part)));
  return owned;
}

Distribution distribute(const Dims<Index>& extents, const std::vector<Format>& formats, const Dims<Index>& grid) {
  return {extents, formats, grid};
}

std::vector<Index> chosen(const Dims<Index>& extents, int ranks, const std::vector<Format>& formats = {}) {
  const Dims<Index> grid = choose_node_grid(extents, formats, ranks);
  return {grid.begin(), grid.end()};
}

Dims<Index> resolve(const std::vector<Index>& extents, int ranks) { return resolve_node_grid(extents, ranks); }

TEST(Formats, DealAsDefined) {
  EXPECT_EQ(deal(block(), 10, 4), (Indices{{0, 1, 2}, {3, 4, 5}, {6, 7, 8}, {9}}));
  EXPECT_EQ(deal(block(), 9, 4), (Indices{{0, 1, 2}, {3, 4, 5}, {6, 7, 8}, {}}));
  EXPECT_EQ(deal(block(4), 6, 3), (Indices{{0, 1, 2, 3}, {4, 5}, {}}));
  EXPECT_EQ(deal(gblock({3, 0, 5, 2}), 10, 4), (Indices{{0, 1, 2}, {}, {3, 4, 5, 6, 7}, {8, 9}}));
  EXPECT_EQ(deal(balanced(), 10, 4), (Indices{{0, 1, 2}, {3, 4, 5}, {6, 7}, {8, 9}}));
  EXPECT_EQ(deal(balanced(), 2, 3), (Indices{{0}, {1}, {}}));
  EXPECT_EQ(deal(block(std::numeric_limits<Index>::max()), 2, 3), (Indices{{0, 1}, {}, {}}));
}

TEST(Distribution, MatchesDealingIndexByIndex) {
  support::for_each_seed(600, [](support::Draw& draw) {
    const int dimensions = static_cast<int>(draw.between(1, 4));
    const int ranks = static_cast<int>(draw.between(1, 24));
    const support::DrawnTemplate drawn(draw, dimensions, ranks, dimensions < 3 ? 20 : 6);
    const auto& grid = drawn.node_grid;
    const Distribution distribution(drawn.extent_dims(), drawn.formats, {&grid.front(), &grid.back() + 1});

    for (int rank = 0; rank < ranks; ++rank) {
      ASSERT_EQ(support::cells_of(distribution.owned_box(rank)), support::cells_of(drawn.owned(rank)));
    }
    Box section;
    for (const Index extent : drawn.extents) section.push_back(draw.range(extent));
    std::set<int> owners;
    for (const Cell& cell : support::cells_of(section)) owners.insert(drawn.owner(cell));
    EXPECT_EQ(distribution.owners(section), std::vector(owners.begin(), owners.end()));
  });
}

TEST(Distribution, NamesWhatIsWrong) {
  EXPECT_ERROR(distribute({4, 0}, {}, {2}), "extent 0 in dimension 1", "at least 1");
  EXPECT_ERROR(distribute({-3}, {}, {2}), "extent -3");
  EXPECT_ERROR(distribute({Index{1} << 40, Index{1} << 40}, {}, {2}), "more than 2^60 cells");
  EXPECT_ERROR(distribute({10}, {gblock({3, 4})}, {2}), "add up to 7", "extent is 10");
  EXPECT_ERROR(distribute({10}, {gblock({11, -1})}, {2}), "size -1");
  EXPECT_ERROR(distribute({10}, {gblock({5, 5})}, {3}), "2 sizes for 3 nodes");
  EXPECT_ERROR(distribute({10}, {block(2)}, {4}), "block(2)", "use block(3)");
  EXPECT_ERROR(distribute({10}, {block(0)}, {4}), "block(0)");
  EXPECT_ERROR(distribute({4, 4}, {block(), whole()}, {2, 2}), "1 distributed dimension,", "2x2");
  EXPECT_ERROR(distribute({4}, {}, {2, 2}), "1 distributed dimension,");
  EXPECT_ERROR(distribute({4, 4, 4}, {block(), block()}, {2, 2}), "given 2 formats");
  EXPECT_ERROR(distribute({4, 4}, {whole()}, {1}), "distribute at least one");
}

TEST(NodeGrid, HasFewestEmptyRanksThenLeastCutArea) {
  EXPECT_EQ(chosen({8, 8, 1}, 4), (Cell{2, 2, 1}));
  EXPECT_EQ(chosen({1000, 10}, 4), (Cell{4, 1}));
  EXPECT_EQ(chosen({32, 32, 64}, 2), (Cell{1, 1, 2}));
  EXPECT_EQ(chosen({2, 3}, 6), (Cell{2, 3}));
  EXPECT_EQ(chosen({3, 100}, 7), (Cell{1, 7}));
  EXPECT_EQ(chosen({1000, 1000, 1000}, 1000000), (Cell{100, 100, 100}));
}

TEST(NodeGrid, SplitsEarlierDimensionsOnTies) {
  EXPECT_EQ(chosen({64, 64, 64}, 2), (Cell{2, 1, 1}));
  EXPECT_EQ(chosen({64, 64, 64}, 12), (Cell{3, 2, 2}));
}

TEST(NodeGrid, RespectsFormats) {
  EXPECT_EQ(chosen({100, 8}, 4, {whole(), balanced()}), (Cell{4}));
  EXPECT_EQ(chosen({8, 100}, 6, {gblock({1, 3, 4}), block()}), (Cell{3, 2}));
  EXPECT_EQ(chosen({100, 8}, 4, {balanced(), block(2)}), (Cell{1, 4}));
  EXPECT_ERROR(chosen({8}, 4, {gblock({4, 4})}), "no grid of 4 ranks", "one size per node");
}

TEST(NodeGrid, FillsInAnOpenExtent) {
  EXPECT_EQ(resolve({2, open_extent, 3}, 24), (Dims<Index>{2, 4, 3}));
  EXPECT_EQ(coordinates_of({2, 4, 3}, 17), (Dims<Index>{1, 1, 2}));
  EXPECT_EQ(rank_at({2, 4, 3}, {1, 1, 2}), 17);
}

TEST(NodeGrid, NamesWhatIsWrong) {
  EXPECT_ERROR(resolve({2, 2}, 3), "2x2 has 4 nodes", "3 ranks", "mpirun -n 4");
  EXPECT_ERROR(resolve({-2, -2}, 4), "extent -2");
  EXPECT_ERROR(resolve({0, 4}, 4), "extent 0");
  EXPECT_ERROR(resolve({3, open_extent}, 4), "3x*", "multiple of 3");
  EXPECT_ERROR(resolve({open_extent, open_extent}, 4), "at most one");
  EXPECT_ERROR(resolve({}, 4), "1 to 7 dimensions");
  EXPECT_ERROR(resolve({Index{1} << 32, Index{1} << 32, 4}, 4), "4 ranks");
}

}  // namespace
}  // namespace parterre::detail
