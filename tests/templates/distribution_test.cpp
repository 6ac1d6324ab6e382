#include "templates/distribution.hpp"

#include <algorithm>
#include <set>

#include "templates/alignment.hpp"
#include "templates/layout.hpp"
#include "templates/node_grid.hpp"
#include "tests/support/drawn_array.hpp"
#include "tests/support/errors.hpp"

namespace parterre::detail {
namespace {

using support::Cell;
using Indices = std::vector<std::vector<Index>>;

/// By node, its indices of a section of one dimension, in the section's order.
Indices dealt(const Distribution& distribution, const Range& section) {
  Indices owned(distribution.parts()[0]);
  for (int node = 0; node < std::ssize(owned); ++node) {
    for (const Patch& patch : distribution.owned_patches(node, {section})) {
      for (const Cell& cell : support::cells_of(patch)) owned[node].push_back(cell[0]);
    }
    std::ranges::sort(owned[node], {}, [&](Index index) { return index * section.step; });
  }
  return owned;
}

Indices deal(const Format& format, Index extent, Index parts) {
  return dealt(Distribution({extent}, {&format, 1}, {parts}), {0, extent});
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
  EXPECT_EQ(deal(cyclic(3), 14, 3), (Indices{{0, 1, 2, 9, 10, 11}, {3, 4, 5, 12, 13}, {6, 7, 8}}));
  EXPECT_EQ(deal(cyclic(), 5, 2), (Indices{{0, 2, 4}, {1, 3}}));
  EXPECT_EQ(deal(balanced(), 10, 4), (Indices{{0, 1, 2}, {3, 4, 5}, {6, 7}, {8, 9}}));
  EXPECT_EQ(deal(balanced(), 2, 3), (Indices{{0}, {1}, {}}));
  EXPECT_EQ(deal(block(std::numeric_limits<Index>::max()), 2, 3), (Indices{{0, 1}, {}, {}}));
}

TEST(Formats, GiveEachIterationToItsOwner) {
  EXPECT_EQ(dealt(distribute({20}, {block()}, {4}), {1, 20, 3}), (Indices{{1, 4}, {7}, {10, 13}, {16, 19}}));
  EXPECT_EQ(dealt(distribute({20}, {cyclic()}, {4}), {18, -1, -6}), (Indices{{12, 0}, {}, {18, 6}, {}}));
}

TEST(Formats, StoreCyclicIndicesAsDefined) {
  const Distribution distribution = distribute({14}, {cyclic(3)}, {3});
  for (Index x = 0; x < 14; ++x) {
    const int c = static_cast<int>(x / 3 % 3);
    const Layout layout = make_layout(distribution, c, {0}, 1, 1);
    EXPECT_EQ(place(layout, {{{x, x + 1}}}).offset, 3 * (x / 9) + x % 3);
    EXPECT_EQ(layout.bytes, 3 + std::clamp(14 % 9 - c * 3, 0, 3));
  }
}

TEST(Alignment, PlacesIndicesWithTheTemplates) {
  const auto at_offset = [](const Distribution& grid, Index extent, Index offset) {
    return dealt(align_with(grid, {1, std::array{extent}, std::array{Align{.offset = offset}}}, "a"), {0, extent});
  };
  EXPECT_EQ(at_offset(distribute({12}, {block()}, {4}), 7, 4), (Indices{{}, {0, 1}, {2, 3, 4}, {5, 6}}));
  EXPECT_EQ(at_offset(distribute({12}, {cyclic(2)}, {3}), 8, 3), (Indices{{3, 4}, {0, 5, 6}, {1, 2, 7}}));
  EXPECT_EQ(at_offset(distribute({4}, {block()}, {2}), 7, -1), (Indices{{0, 1, 2}, {3, 4, 5, 6}}));
}

TEST(Alignment, StoresOnlyTheArraysCellsOfACyclicTemplate) {
  const Distribution sparse =
      align_with(distribute({Index{1} << 59}, {cyclic(2)}, {3}),
                 {1, std::array<Index, 1>{42}, std::array{Align{.stride = (Index{1} << 53) + 3}}}, "a");
  for (int node = 0; node < 3; ++node) EXPECT_EQ(make_layout(sparse, node, {0}, 1, 1).bytes, 14);
}

TEST(Alignment, NamesWhatIsWrong) {
  const auto align = [](int dimensions, const std::vector<Index>& extents, const std::vector<Align>& ties) {
    return align_with(distribute({4, 4}, {}, {2, 2}), {dimensions, extents, ties}, "array u");
  };
  EXPECT_ERROR(align(1, {}, {}), "array u has 1 dimension and its template 2", ".align");
  EXPECT_ERROR(align(2, {}, {{0}, {0}}), "two dimensions", "dimension 0");
  EXPECT_ERROR(align(2, {}, {{0}, {2}}), "with dimension 2", "0 to 1");
  EXPECT_ERROR(align(2, {}, {{.stride = 0}}), "stride 0");
  EXPECT_ERROR(align(2, {}, {{0}, collapsed}), ".extents has 0 entries");
  EXPECT_ERROR(align(2, {4}, {}), ".extents has 1 entries");
  EXPECT_ERROR(align(2, {4, 0}, {}), "extent 0");
  EXPECT_ERROR(align(2, {4, 4}, {{.stride = Index{1} << 62}}), "beyond 2^60");
  EXPECT_EQ(align(2, {}, {{.stride = 2, .offset = 1}}).extents(), (Dims<Index>{2, 2}));
}

TEST(Distribution, MatchesDealingIndexByIndex) {
  support::for_each_seed(1500, [](support::Draw& draw) {
    const int dimensions = static_cast<int>(draw.between(1, 3));
    const support::DrawnArray drawn(draw, 12, support::draw_bounds(draw, dimensions, dimensions == 1 ? 80 : 9));
    const Distribution distribution = drawn.distribution();
    Box section;
    for (const Range& bounds : drawn.bounds) section.push_back(draw.range(bounds));

    std::vector<int> owners;
    for (int node = 0; node < drawn.ranks.count(); ++node) {
      const int rank = static_cast<int>(drawn.ranks[node]);
      std::multiset<Cell> found;
      for (const Patch& patch : distribution.owned_patches(node, section)) {
        for (const Cell& cell : support::cells_of(patch)) found.insert(cell);
      }
      std::multiset<Cell> expected;
      for (const Cell& cell : support::cells_of(section)) {
        if (drawn.owns(rank, cell)) expected.insert(cell);
      }
      ASSERT_EQ(found, expected);
      if (!expected.empty()) owners.push_back(node);

      const Layout layout = make_layout(distribution, node, SideWidths::filled(dimensions, 0), 1, 1);
      Index next = 0;
      for (const Cell& cell : drawn.owned_cells(rank)) {
        Patch one;
        for (const Index index : cell) one.push_back({{index, index + 1}});
        ASSERT_EQ(place(layout, one).offset, next++);
      }
      EXPECT_EQ(layout.bytes, next);
    }
    EXPECT_EQ(distribution.owners(section), owners);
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
  EXPECT_ERROR(distribute({10}, {cyclic(0)}, {4}), "cyclic(0)", "from 1");
  EXPECT_ERROR(distribute({4, 4}, {block(), whole()}, {2, 2}), "1 distributed dimension,", "2x2");
  EXPECT_ERROR(distribute({4}, {}, {2, 2}), "1 distributed dimension,");
  EXPECT_ERROR(distribute({4, 4, 4}, {block(), block()}, {2, 2}), "given 2 formats");
  EXPECT_ERROR(distribute({4, 4}, {whole()}, {1}), "distribute at least one");
}

TEST(NodeGrid, HasFewestEmptyRanksThenLeastCutArea) {
  EXPECT_EQ(chosen({8, 8, 1}, 4), (Cell{2, 2, 1}));
  EXPECT_EQ(chosen({1000, 10}, 4), (Cell{4, 1}));
  EXPECT_EQ(chosen({16, 16, 32}, 2), (Cell{1, 1, 2}));
  EXPECT_EQ(chosen({32, 32, 64}, 2), (Cell{2, 1, 1}));
  EXPECT_EQ(chosen({256, 256, 512}, 2), (Cell{2, 1, 1}));
  EXPECT_EQ(chosen({256, 256, 2048}, 2), (Cell{1, 1, 2}));
  EXPECT_EQ(chosen({2, 3}, 6), (Cell{2, 3}));
  EXPECT_EQ(chosen({3, 100}, 7), (Cell{1, 7}));
  EXPECT_EQ(chosen({1000, 1000, 1000}, 1000000), (Cell{100, 100, 100}));
}

TEST(NodeGrid, CutsLeastBetweenHosts) {
  const Dims<Index> extents{120, 360, 240};
  for (const int ranks : {4, 12, 24, 60}) {
    for (const int per_host : {1, 2, 3, 4, 6, 12}) {
      if (ranks % per_host != 0) continue;
      const auto cost = [&](const Dims<Index>& grid) {
        Index total = 0;
        for (int rank = 0; rank < ranks; ++rank) {
          for (int d = 0; d < 3; ++d) {
            Dims<Index> next = coordinates_of(grid, rank);
            if (++next[d] == grid[d]) continue;
            const Index face = product(extents) / extents[d] * grid[d] / ranks;
            total += face * (rank_at(grid, next) / per_host == rank / per_host ? 1 : remote_face_weight);
          }
        }
        return total;
      };
      const Index least = cost(choose_node_grid(extents, {}, ranks, 1, per_host));
      for_each_position({ranks, ranks}, [&](const Dims<Index>& at) {
        const Index first_two = (at[0] + 1) * (at[1] + 1);
        if (ranks % first_two != 0) return;
        EXPECT_LE(least, cost({at[0] + 1, at[1] + 1, ranks / first_two}))
            << ranks << " ranks, " << per_host << " per host";
      });
    }
  }
}

TEST(NodeGrid, SplitsEarlierDimensionsOnTies) {
  EXPECT_EQ(chosen({64, 64, 64}, 2), (Cell{2, 1, 1}));
  EXPECT_EQ(chosen({32, 32, 32}, 12), (Cell{3, 2, 2}));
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
