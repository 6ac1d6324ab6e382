#include "templates/layout.hpp"

#include "tests/support/draw.hpp"
#include "tests/support/errors.hpp"

namespace parterre::detail {
namespace {

TEST(Layout, HasGtolAndAccAsDefined) {
  const Layout layout = make_layout({{3, 6}, {10, 15}}, {{1, 2}, {2, 0}}, 8, 64);
  EXPECT_EQ(layout.gtol, (Dims<Index>{2, 8}));
  EXPECT_EQ(layout.acc, (Dims<Index>{7, 1}));
  EXPECT_EQ(layout.bytes, 6 * 7 * 8);
}

TEST(Layout, AlignsTheOwnedCellsOfLongRows) {
  for (const Index element_bytes : {1, 4, 8, 12, 24}) {
    const Layout layout = make_layout({{5, 9}, {7, 7 + 5000}}, {1, 3}, element_bytes, 128);
    for (Index i = 4; i < 10; ++i)
      EXPECT_EQ(place(layout, to_patch({{i, i + 1}, {7, 8}})).offset % 128, 0) << element_bytes;
  }
}

TEST(Layout, PadsByAtMostAThirtySecond) {
  for (Index row = 1; row < 3000; ++row) {
    const Layout layout = make_layout({{0, 4}, {0, row}}, {0, 1}, 4, 128);
    ASSERT_GE(layout.acc[0], row + 2);
    ASSERT_LE((layout.acc[0] - row - 2) * 32, row + 2);
  }
}

TEST(Layout, GivesEveryStoredCellItsOwnBytes) {
  support::for_each_seed(200, [](support::Draw& draw) {
    Box owned;
    Box stored;
    SideWidths shadow;
    const Index dimensions = draw.between(1, 4);
    for (int d = 0; d < dimensions; ++d) {
      const Index begin = draw.between(0, 50);
      owned.push_back({begin, begin + draw.between(1, d + 1 == dimensions ? 90 : 3)});
      shadow.push_back({draw.between(0, 1), draw.between(0, 2)});
      stored.push_back({begin - shadow[d].low, owned[d].end + shadow[d].high});
    }
    const Index element_bytes = draw.between(1, 9);
    const Layout layout = make_layout(owned, shadow, element_bytes, 64);
    Index end_of_previous = 0;
    for (const support::Cell& cell : support::cells_of(stored)) {
      Box one;
      for (const Index index : cell) one.push_back({index, index + 1});
      const Index offset = place(layout, to_patch(one)).offset;
      ASSERT_GE(offset, end_of_previous);
      end_of_previous = offset + element_bytes;
    }
    EXPECT_LE(end_of_previous, layout.bytes);
  });
}

TEST(Layout, CountsBeyondThirtyTwoBits) {
  const Index side = Index{1} << 17;
  const Layout layout = make_layout({{0, side}, {0, side}}, {0, 0}, 8, 64);
  EXPECT_EQ(place(layout, to_patch({{side - 1, side}, {side - 1, side}})).offset, (side * side - 1) * 8);
  EXPECT_ERROR(make_layout({{0, side * side}, {0, side}}, {0, 0}, 4096, 64), "more than 1 EiB");
}

TEST(Layout, StoresNothingOnAnEmptyRank) {
  EXPECT_EQ(make_layout(Distribution({1, 4}, {}, {2}), 1, {2, 2}, 8, 64).bytes, 0);
}

}  // namespace
}  // namespace parterre::detail
