#include "templates/halo_plan.hpp"

#include <gtest/gtest.h>

#include "tests/support/draw.hpp"

namespace parterre::detail {
namespace {

using support::Cell;

template <class T>
Dims<T> dims(const std::vector<T>& values) {
  return {&values.front(), &values.back() + 1};
}

/// For each destination cell of a rank's plan, its source; checks that it comes once, and from its owner.
std::map<Cell, Cell> deliveries(const TransferPlan& plan, int rank, const support::DrawnTemplate& drawn) {
  std::map<Cell, Cell> sources;
  auto by_peer = plan.receives;
  EXPECT_TRUE(by_peer.emplace(rank, plan.local).second) << "a rank never sends to itself";
  for (const auto& [peer, regions] : by_peer) {
    for (const Region& region : regions) {
      const auto from = support::cells_of(region.from);
      const auto to = support::cells_of(region.to);
      EXPECT_FALSE(from.empty());
      EXPECT_EQ(counts(region.from), counts(region.to));
      for (std::size_t k = 0; k < from.size(); ++k) {
        EXPECT_EQ(drawn.owner(from[k]), peer);
        EXPECT_TRUE(sources.emplace(to.at(k), from[k]).second);
      }
    }
  }
  return sources;
}

TEST(HaloPlan, DeliversEachSelectedShadowCellOnceFromItsOwner) {
  support::for_each_seed(500, [](support::Draw& draw) {
    const int dimensions = static_cast<int>(draw.between(1, 4));
    const int ranks = static_cast<int>(draw.between(1, 12));
    const support::DrawnTemplate drawn(draw, dimensions, ranks, dimensions < 3 ? 12 : 4);
    const support::DrawnHalo halo(draw, dimensions, dimensions < 3 ? 14 : 2);
    const Distribution distribution(drawn.extent_dims(), drawn.formats, dims(drawn.node_grid));

    std::map<std::pair<int, int>, std::vector<Region>> sent;
    std::map<std::pair<int, int>, std::vector<Region>> received;
    for (int rank = 0; rank < ranks; ++rank) {
      const TransferPlan plan = plan_halo(distribution, {dims(halo.width), dims(halo.boundary), halo.corners}, rank);
      for (const auto& [peer, regions] : plan.sends) sent[{rank, peer}] = regions;
      for (const auto& [peer, regions] : plan.receives) received[{peer, rank}] = regions;

      const auto owned = drawn.owned(rank);
      std::map<Cell, Cell> expected;
      for (const Cell& cell : halo.stored_cells(owned)) {
        if (const Cell from = halo.source(cell, owned, drawn.extents); !from.empty()) expected[cell] = from;
      }
      ASSERT_EQ(deliveries(plan, rank, drawn), expected) << "rank " << rank;
    }
    EXPECT_TRUE(sent == received);
  });
}

TEST(HaloPlan, HasOnlyNeighboursAmongAMillionRanks) {
  const Distribution distribution({6400, 6400, 6400}, {}, {100, 100, 100});
  Halo halo{{1, 1, 1}, SideBoundaries::filled(3, Boundary::periodic())};
  EXPECT_EQ(plan_halo(distribution, halo, 0).sends.size(), 26);
  halo.corners = false;
  std::vector<int> peers;
  for (const auto& entry : plan_halo(distribution, halo, 0).receives) peers.push_back(entry.first);
  EXPECT_EQ(peers, (std::vector{1, 99, 100, 9900, 10000, 990000}));
}

}  // namespace
}  // namespace parterre::detail
