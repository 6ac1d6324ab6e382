// Halo exchanges that users of other libraries have reported as faulty.
#include <cmath>
#include <parterre/core/reflect.hpp>

#include "tests/support/arrays.hpp"
#include "tests/support/ranks.hpp"
#include "tests/support/spy.hpp"

namespace parterre {
namespace {

using support::on_ranks;
using support::spy;

/// Reflects a(i) = i, and compares each rank's storage with its picture.
void expect_halos(Index cells, const ArrayOptions& options, const std::vector<std::string>& pictures) {
  on_ranks(static_cast<int>(pictures.size()), [&](const Runtime& runtime) {
    auto a = support::counting_array(Template<1>(runtime, {cells}), options);
    reflect(a);
    EXPECT_EQ(support::picture(a), pictures.at(runtime.rank()));
  });
}

ArrayOptions periodic(Index width) { return {.shadow = width, .boundary = Boundary::periodic()}; }

TEST(HardCase, OwnNeighbour) { expect_halos(4, periodic(2), {"2 3|0 1 2 3|0 1"}); }

TEST(HardCase, SameNeighbourTwice) { expect_halos(8, periodic(1), {"7|0 1 2 3|4", "3|4 5 6 7|0"}); }

TEST(HardCase, HaloWiderThanABlock) {
  expect_halos(10, periodic(4),
               {"6 7 8 9|0 1|2 3 4 5", "8 9 0 1|2 3|4 5 6 7", "0 1 2 3|4 5|6 7 8 9", "2 3 4 5|6 7|8 9 0 1",
                "4 5 6 7|8 9|0 1 2 3"});
}

TEST(HardCase, UnequalSides) {
  expect_halos(12, {.shadow = Sides{2, 1}}, {"0 0|0 1 2 3|4", "2 3|4 5 6 7|8", "6 7|8 9 10 11|0"});
}

TEST(HardCase, ReflectPassesOverEmptyRanks) {
  expect_halos(3, periodic(1), {"2|0|1", "0|1|2", "1|2|0", "", ""});
  on_ranks(4, [](const Runtime& runtime) {
    auto a = support::counting_array(Template<1>(runtime, {3}, {gblock({0, 2, 0, 1})}), periodic(1));
    reflect(a);
    EXPECT_EQ(support::picture(a), (std::array{"", "2|0 1|2", "", "1|2|0"}.at(runtime.rank())));
  });
}

TEST(HardCase, SecondUse) {
  on_ranks(4, [](const Runtime& runtime) {
    const auto exchange_and_check = [&](Array<int, 2>& a) {
      a.assign(support::counting(100));
      reflect(a);
      if (runtime.rank() != 0) return;
      EXPECT_EQ(support::Storage(a).get<int>({-1, -1}), 99);
      EXPECT_EQ(support::Storage(a).get<int>({5, 5}), 55);
    };
    const Template<2> grid(Nodes(runtime, {2, 2}), {10, 10});
    for (int use = 0; use < 2; ++use) {
      Array<int, 2> a(grid, periodic(1));
      Array<int, 2> b(grid, periodic(1));
      exchange_and_check(a);
      std::swap(a, b);
      exchange_and_check(a);
    }
  });
}

TEST(HardCase, UnevenSizeWithAFullShadow) {
  on_ranks(15, [](const Runtime& runtime) {
    auto a = support::counting_array(Template<1>(runtime, {1024}), {.shadow = full_shadow});
    reflect(a);
    EXPECT_EQ(reduce(a, Sum<long>{}), 523776);
    const support::Storage storage(a);
    for (Index i = 0; i < 1024; ++i) EXPECT_EQ(storage.get<int>({i}), i);
  });
}

TEST(HardCase, CornerAtAWall) {
  on_ranks(4, [](const Runtime& runtime) {
    const Template<2> grid(Nodes(runtime, {2, 2}), {4, 4});
    Array<double, 2> a(grid, {.shadow = 1, .boundary = {Boundary::periodic(), Boundary::nearest()}});
    const auto stored =
        support::cells_of(std::vector<Range>{{grid.local_range(0).begin - 1, grid.local_range(0).end + 1},
                                             {grid.local_range(1).begin - 1, grid.local_range(1).end + 1}});
    support::Storage before(a);
    for (const support::Cell& cell : stored) before.set(cell, std::nan(""));
    before.store();
    a.assign({0, 1, 2, 3, 10, 11, 12, 13, 20, 21, 22, 23, 30, 31, 32, 33});
    reflect(a);
    const support::Storage after(a);
    for (const support::Cell& cell : stored) EXPECT_FALSE(std::isnan(after.get<double>(cell)));
    if (runtime.rank() % 3 == 0) {
      EXPECT_EQ(after.get<double>(runtime.rank() == 0 ? support::Cell{-1, -1} : support::Cell{4, 4}),
                runtime.rank() == 0 ? 30 : 3);
    }
  });
}

TEST(HardCase, OneDimensionAtATime) {
  on_ranks(4, [](const Runtime& runtime) {
    Array<int, 2> a(Template<2>(Nodes(runtime, {2, 2}), {4, 4}), periodic(1));
    a.assign({0, 1, 2, 3, 10, 11, 12, 13, 20, 21, 22, 23, 30, 31, 32, 33});
    const support::Cell corner{a.grid().local_range(0).begin - 1, a.grid().local_range(1).begin - 1};
    reflect(a, {.width = {1, 0}});
    reflect(a, {.width = {0, 1}});
    EXPECT_EQ(support::Storage(a).get<int>(corner), 0);
    reflect(a, {.width = {0, 1}, .carry_shadows = true});
    EXPECT_EQ(support::Storage(a).get<int>(corner), (std::array{33, 31, 13, 11}.at(runtime.rank())));

    a.fill(1);
    reflect(a);
    reduce_shadow(a, {.width = {0, 1}, .carry_shadows = true});
    reduce_shadow(a, {.width = {1, 0}});
    EXPECT_EQ(a.to_vector(), std::vector(16, 4));
  });
}

TEST(HardCase, StaggeredField) {
  on_ranks(4, [](const Runtime& runtime) {
    const Template<2> cells(Nodes(runtime, {2, 2}), {4, 4});
    Array<int, 2> faces(cells, {.extents = {5, 4}, .shadow = 1, .boundary = Boundary::periodic()});
    faces.fill(1);
    EXPECT_EQ(reduce(faces, Sum<long>{}), 20);
    faces.assign(support::counting(20));
    reflect(faces);
    const Index beside = runtime.rank() % 2 == 0 ? 2 : 1;
    EXPECT_EQ(faces.grid().local_range(0), (runtime.rank() < 2 ? Range{0, 2} : Range{2, 5}));
    EXPECT_EQ(support::Storage(faces).get<int>({runtime.rank() < 2 ? -1 : 4, beside}), 16 + beside);
  });
}

TEST(HardCase, HaloLongerThanTheMessageCap) {
  support::on_communicator(2, [](MPI_Comm communicator) {
    const Runtime runtime(communicator, {.max_message_bytes = 64, .channel = Channel::mpi});
    auto a = support::counting_array(Template<1>(runtime, {600}), {.shadow = 250});
    spy().longest_send = 0;
    reflect(a);
    EXPECT_EQ(spy().longest_send, 64);
    const support::Storage storage(a);
    for (Index i = 50; i < 550; ++i) EXPECT_EQ(storage.get<int>({i}), i);
  });
}

TEST(HardCase, NoAllocationAfterTheFirstExchange) {
  on_ranks(std::min(support::world_size(), 4), [](const Runtime& runtime) {
    Array<double, 2> u(Template<2>(runtime, {12, 12}), periodic(2));
    Array<double, 2> next(u.grid(), periodic(2));
    reflect(u);
    const MemoryUse memory = runtime.memory_use();
    const long allocations = spy().heap_allocations;
    for (int step = 0; step < 1000; ++step) {
      std::swap(u, next);
      reflect(u);
    }
    EXPECT_EQ(runtime.memory_use().bytes, memory.bytes);
    EXPECT_EQ(runtime.memory_use().peak_bytes, memory.peak_bytes);
    // A GPU's driver may use the heap to queue work.
    if (runtime.backend() == Backend::host) {
      EXPECT_EQ(spy().heap_allocations, allocations);
    }
  });
}

/// Ranks that share a real GPU take turns, which would make tens of thousands of exchanges take minutes.
int ranks_for_long_runs() {
  int ranks = 1;
  on_ranks(support::world_size(), [&](const Runtime& runtime) {
    const auto& place = runtime.placement();
    if (place.backend == Backend::host || place.device_name == "simulated GPU") ranks = std::min(runtime.size(), 2);
  });
  return ranks;
}

/// Enough to pass a limit of MPI's on the host. The other back ends use MPI alike.
int long_run(const Runtime& runtime, int count) { return runtime.backend() == Backend::host ? count : count / 20; }

TEST(HardCase, NoLeakOverManyLifetimes) {
  on_ranks(ranks_for_long_runs(), [](const Runtime& runtime) {
    const auto cycle = [&] {
      Array<int, 1> a(Template<1>(Nodes(runtime, {open_extent}), {4}), periodic(1));
      reflect(a);
    };
    cycle();
    const std::size_t bytes = runtime.memory_use().bytes;
    const support::Spy before = spy();
    for (int k = 0; k < long_run(runtime, 70000); ++k) cycle();
    EXPECT_EQ(runtime.memory_use().bytes, bytes);
    EXPECT_EQ(spy().live_communicators, before.live_communicators);
    EXPECT_LE(spy().live_heap_blocks, before.live_heap_blocks + 10);
  });
}

TEST(HardCase, TagsStaySmallAndPrivate) {
  support::on_communicator(ranks_for_long_runs(), [](MPI_Comm communicator) {
    int received = 0;
    MPI_Request wildcard = MPI_REQUEST_NULL;
    MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, communicator, &wildcard);

    const Runtime runtime(communicator, {.channel = Channel::mpi});
    auto a = support::counting_array(Template<1>(runtime, {4}), periodic(1));
    for (int k = 0; k < long_run(runtime, 40000); ++k) reflect(a);
    EXPECT_LE(spy().highest_tag, 32767);
    EXPECT_EQ(support::Storage(a).get<int>({runtime.rank() == 0 ? -1 : 4}), runtime.rank() == 0 ? 3 : 0);

    const int own = 42;
    MPI_Send(&own, 1, MPI_INT, runtime.rank(), 9, communicator);
    MPI_Status status;
    MPI_Wait(&wildcard, &status);
    EXPECT_EQ(status.MPI_TAG, 9);
    EXPECT_EQ(received, 42);
  });
}

}  // namespace
}  // namespace parterre
