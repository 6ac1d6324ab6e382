#include "templates/section.hpp"

#include <algorithm>
#include <iterator>

#include "templates/box.hpp"
#include "templates/sides.hpp"
#include "tests/support/draw.hpp"
#include "tests/support/errors.hpp"

namespace parterre::detail {
namespace {

using support::Cell;
using Cells = std::vector<Cell>;

Cells sorted_cells(const Pieces& pieces) {
  Cells cells;
  for (const Box& piece : pieces) {
    EXPECT_GT(cell_count(piece), 0);
    std::ranges::copy(support::cells_of(piece), std::back_inserter(cells));
  }
  std::ranges::sort(cells);
  return cells;
}

Cell indices(const Pieces& pieces) {
  Cell all;
  for (const Box& piece : pieces) std::ranges::copy(support::indices_of(piece[0]), std::back_inserter(all));
  return all;
}

TEST(Section, ExpandsAndHasMarginsAsDefined) {
  const Box section{{1, 11}};
  const std::vector<Cell> wider{{1, 2, 3, 4}, {3, 4, 5, 6, 7, 8}, {7, 8, 9, 10}};
  const std::vector<Cell> narrower{{2}, {5, 6}, {9}};
  const std::vector<Cell> margins{{1, 3}, {4, 7}, {8, 10}};
  for (Index rank = 0; rank < 3; ++rank) {
    const Box owned{{4 * rank, 4 * rank + 4}};
    EXPECT_EQ(indices(expanded_pieces(section, owned, {1}, true)), wider[rank]);
    EXPECT_EQ(indices(expanded_pieces(section, owned, {-1}, true)), narrower[rank]);
    EXPECT_EQ(indices(margin_pieces(section, owned, {-1}, true)), margins[rank]);
  }
  EXPECT_EQ(indices(margin_pieces(section, {{0, 4}}, {2}, false)), (Cell{-1, 0, 4, 5}));
  EXPECT_EQ(indices(expanded_pieces(section, {{11, 12}}, {3}, true)), Cell{}) << "an empty range stays empty";
}

/// The iterations of an expanded section in one dimension, by testing every candidate.
Range expanded_by_search(const Range& section, const Range& owned, const Sides<Index>& width, bool clipped) {
  const Cell all = support::indices_of(section);
  const auto [lowest, highest] = std::ranges::minmax(all);
  Cell kept;
  for (Index i = std::max(lowest, owned.begin) - width.low; i < std::min(highest + 1, owned.end) + width.high; ++i) {
    if ((i - lowest) % section.step == 0 && (!clipped || (i >= lowest && i <= highest))) kept.push_back(i);
  }
  return kept.empty() ? Range{} : Range{kept.front(), kept.back() + 1, std::abs(section.step)};
}

TEST(Section, MarginIsTheSymmetricDifference) {
  support::for_each_seed(3000, [](support::Draw& draw) {
    Box section;
    Box owned;
    SideWidths widths;
    for (Index d = draw.between(1, 4); d > 0; --d) {
      section.push_back(draw.range(12));
      owned.push_back({draw.between(0, 4), draw.between(6, 12)});
      widths.push_back({draw.between(-3, 2), draw.between(-3, 2)});
    }
    const bool clipped = draw.chance(50);
    const Cells local = cell_count(clip(section, owned)) > 0 ? sorted_cells({clip(section, owned)}) : Cells{};
    std::vector<Range> ranges;
    for (int d = 0; d < section.size() && !local.empty(); ++d) {
      ranges.push_back(expanded_by_search(section[d], owned[d], widths[d], clipped));
    }
    const Cells expanded = support::cells_of(ranges);
    Cells difference;
    std::ranges::set_symmetric_difference(local, expanded, std::back_inserter(difference));
    EXPECT_EQ(sorted_cells(expanded_pieces(section, owned, widths, clipped)), expanded);
    EXPECT_EQ(sorted_cells(margin_pieces(section, owned, widths, clipped)), difference);
  });
}

TEST(Section, AcceptsEveryWayToWriteASlice) {
  const Box box = resolve_section({all, 3, {2, 5}, {9, -1, -4}, {7, 2}}, box_from_zero({4, 10, 10, 10, 1}), "it");
  EXPECT_EQ(counts(box), (Dims<Index>{4, 1, 3, 3, 0}));
  constexpr Index most = std::numeric_limits<Index>::max();
  EXPECT_EQ(support::cells_of(resolve_section({{3, most, most}}, {{0, 10}}, "it")), (Cells{{3}}));
}

TEST(Section, NamesWhatIsOutOfRange) {
  constexpr Index most = std::numeric_limits<Index>::max();
  const auto resolve = [](Slice slice) { return resolve_section({all, slice}, box_from_zero({5, 10}), "array \"u\""); };
  EXPECT_ERROR(resolve({0, 11}), "{0, 11}", "dimension 1 of array \"u\"", "0 to 9");
  EXPECT_ERROR(resolve({-1, 4}), "{-1, 4}");
  EXPECT_ERROR(resolve({9, -2, -1}), "{9, -2, -1}");
  EXPECT_ERROR(resolve(10), "the index 10");
  EXPECT_ERROR(resolve(most), "out of range");
  EXPECT_ERROR(resolve({-most, most}), "out of range");
  EXPECT_ERROR(resolve({0, most, most / 2}), "out of range");
  EXPECT_ERROR(resolve({0, 4, 0}), "step 0");
}

TEST(Box, IsVisitedOnceInChunks) {
  support::for_each_seed(300, [](support::Draw& draw) {
    Box box;
    for (Index d = draw.between(1, 4); d > 0; --d) box.push_back(draw.range(7));
    const Index most = draw.between(1, 40);
    Cells visited;
    for_each_chunk(box, most, [&](const Box& chunk) {
      EXPECT_LE(cell_count(chunk), most);
      std::ranges::copy(support::cells_of(chunk), std::back_inserter(visited));
    });
    EXPECT_EQ(visited, support::cells_of(box));
  });
}

TEST(PerDimension, TakesOneValueOrOneForEach) {
  const auto widths = [](const Widths& given) { return checked_widths(given, {9, 9}, 0, ".shadow", "u"); };
  EXPECT_EQ(widths({}), (SideWidths{9, 9}));
  EXPECT_EQ(widths(4), (SideWidths{4, 4}));
  EXPECT_EQ(widths({4}), (SideWidths{4, 4}));
  EXPECT_EQ(widths(Sides{2, 0}), (SideWidths{{2, 0}, {2, 0}}));
  EXPECT_EQ(widths({1, Sides{2, 0}}), (SideWidths{{1, 1}, {2, 0}}));
  EXPECT_ERROR(widths({1, 2, 3}), ".shadow has 3 entries", "2 dimensions");
  EXPECT_ERROR(widths({1, 1, 1, 1, 1, 1, 1, 1, 1, 1}), "10 entries");
  EXPECT_ERROR(widths({1, -1}), "-1 in dimension 1 of u");
}

static_assert(!std::is_constructible_v<Point<2>, int>);
static_assert(!std::is_constructible_v<Point<2>, int, int, int>);
static_assert(!std::is_constructible_v<Point<2>, int, double>);
static_assert(!std::is_convertible_v<double, Widths>);

}  // namespace
}  // namespace parterre::detail
