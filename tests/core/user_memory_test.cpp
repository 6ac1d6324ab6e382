#include <numeric>
#include <parterre/parterre.hpp>

#include "tests/support/errors.hpp"
#include "tests/support/ranks.hpp"

namespace user_memory_tests {

namespace pt = parterre;
using pt::Index;

template <class T>
pt::UserMemory<T> memory_in(const pt::DeviceSpan<T>& span, std::vector<Index> strides = {}) {
  return {span.data(), span.size(), std::move(strides), span.native(), span.native_offset()};
}

TEST(Wrap, UsesTheMemoryInPlaceAtAnyOffsetAndPitch) {
  support::on_ranks(3, [](const pt::Runtime& runtime) {
    const pt::Template<2> grid(runtime, {7, 10});
    const auto [rows, columns] = std::pair(grid.local_extents()[0], grid.local_extents()[1]);
    const pt::Queue queue = runtime.accelerator().queue();
    pt::Array<int, 2> copy(grid);
    // The second pitch differs on one rank only, and must not find the plans of the first.
    for (const Index gap : {2, runtime.rank() == 1 ? 5 : 2}) {
      const Index start = 1 + runtime.rank();
      const Index pitch = columns + 2 + gap;
      const pt::DeviceBuffer<int> buffer(runtime.accelerator(), start + (rows + 2) * pitch);
      std::vector<int> values(buffer.size(), -1);
      std::vector<int> expected = values;
      for (Index i = -1; i <= rows; ++i) {
        for (Index j = -1; j <= columns; ++j) {
          const Index at = start + (i + 1) * pitch + j + 1;
          expected[at] = static_cast<int>((grid.local_range(0).begin + i + 7) % 7 * 10 +
                                          (grid.local_range(1).begin + j + 10) % 10);
          if (i >= 0 && i < rows && j >= 0 && j < columns) values[at] = expected[at];
        }
      }
      queue.write(buffer, values);
      auto a = pt::Array<int, 2>::wrap(grid, memory_in(buffer.subspan(start), {pitch, 1}),
                                       {.shadow = 1, .boundary = pt::Boundary::periodic()});
      pt::reflect(a);
      queue.read(values, buffer);
      EXPECT_EQ(values, expected);
      pt::gmove(copy, a);
      EXPECT_EQ(pt::reduce(copy, pt::Sum<int>{}), 69 * 70 / 2);

      const pt::LocalCells<int, 2> local = a.local();
      EXPECT_EQ(local.extents, grid.local_extents());
      EXPECT_EQ(local.strides, pt::Point<2>(pitch, 1));
      EXPECT_EQ(local.first, pt::Point<2>(grid.local_range(0).begin, grid.local_range(1).begin));
      if (runtime.backend() == pt::Backend::opencl) {
        EXPECT_EQ(std::pair(local.native, local.native_offset), std::pair(buffer.native(), start + pitch + 1));
      } else {
        EXPECT_EQ(local.data, buffer.data() + start + pitch + 1);
      }
    }
  });
}

TEST(Wrap, ReachesHostMemoryUnlessTheBackEndIsOpencl) {
  support::on_ranks(2, [](const pt::Runtime& runtime) {
    const pt::Template<1> grid(runtime, {10}, {pt::cyclic()});
    std::vector<double> values(5, 1 + runtime.rank());
    const auto wrap = [&] { return pt::Array<double, 1>::wrap(grid, {values.data(), 5}); };
    if (runtime.backend() == pt::Backend::opencl) {
      EXPECT_ERROR(wrap(), "cl_mem");
      return;
    }
    {
      auto a = wrap();
      a = wrap();  // the memory stays within the GPU's reach when the first of two arrays goes
      EXPECT_EQ(a.section({0, 4}).to_vector(), (std::vector{1.0, 2.0, 1.0, 2.0}));
      a.section({8, 10}).fill(7);
    }
    EXPECT_EQ(values.back(), 7);
  });
}

TEST(Wrap, RefusesMemoryThatCannotHoldTheCellsOnAnyRank) {
  support::on_ranks(2, [](const pt::Runtime& runtime) {
    using Plane = pt::Array<int, 2>;
    const pt::Template<2> grid(runtime, {8, 3});
    const pt::DeviceBuffer<int> buffer(runtime.accelerator(), 12 - runtime.rank());
    EXPECT_ERROR(Plane::wrap(grid, memory_in(buffer), {.name = "u"}), "on rank 1", R"("u")", "11 elements", "take 12");
    EXPECT_ERROR(Plane::wrap(grid, memory_in(buffer, {2, 1})), "strides 2, 1", "4x3");
    EXPECT_ERROR(Plane::wrap(grid, memory_in(buffer, {1, 4})), "1 last");
    EXPECT_ERROR(Plane::wrap(grid, {.size = 12}), runtime.backend() == pt::Backend::opencl ? ".native" : ".data");
  });
}

TEST(HardCase, MovesBetweenWrappedArraysThatOverlapReadBeforeTheyWrite) {
  for (const int ranks : {1, 2}) {
    support::on_ranks(ranks, [](const pt::Runtime& runtime) {
      using Plane = pt::Array<int, 2>;
      const pt::Template<2> grid(runtime, {6, 6}, {pt::balanced(), pt::whole()});
      const pt::DeviceBuffer<int> buffer(runtime.accelerator(), 80);
      Plane from = Plane::wrap(grid, memory_in(buffer));
      Plane apart = Plane::wrap(grid, memory_in(buffer.subspan(40)));
      pt::gmove(apart.section({5, -1, -1}, pt::all), from);  // a plan for arrays that are laid out alike
      Plane to = Plane::wrap(grid, memory_in(buffer.subspan(runtime.rank() == 0 ? 4 : 40)));
      const auto expect = [&](const auto& move, const auto& value_at) {
        std::vector<int> values(36);
        std::iota(values.begin(), values.end(), 0);
        from.assign(values);
        move();
        for (int k = 0; k < 36; ++k) values[k] = value_at(k / 6, k % 6);
        EXPECT_EQ(to.to_vector(), values);
      };
      expect([&] { pt::gmove(to.section({5, -1, -1}, pt::all), from); }, [](int i, int j) { return 6 * (5 - i) + j; });
      expect([&] { pt::transpose(to, from); }, [](int i, int j) { return 6 * j + i; });
      expect([&] { pt::scan(to, from, {.inclusive = true}); },
             [](int i, int j) { return (6 * i + j) * (6 * i + j + 1) / 2; });
    });
  }
}

TEST(NativeQueue, CarriesTheRuntimesWorkInOrderWithTheUsers) {
  support::on_communicator(2, [](MPI_Comm communicator) {
    const pt::Runtime runtime(communicator);
    const pt::Queue own = runtime.accelerator().make_queue();
    runtime.use_native_queue(own.native());
    EXPECT_EQ(runtime.native_queue(), own.native());
    const pt::DeviceBuffer<int> buffer(runtime.accelerator(), 50);
    const auto a = pt::Array<int, 1>::wrap(pt::Template<1>(runtime, {100}), memory_in(buffer));
    own.fill(buffer, 3);
    EXPECT_EQ(a.to_vector(), std::vector(100, 3));
  });
}

TEST(Communicator, HasTheNodesInOrderAndNoneOfParterresMessages) {
  support::on_ranks(3, [](const pt::Runtime& runtime) {
    int stray = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(&stray, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, runtime.communicator(), &request);
    EXPECT_EQ(pt::all_reduce(runtime, 1, pt::Sum<int>{}), 3);
    const int seven = 7;
    MPI_Send(&seven, 1, MPI_INT, runtime.rank(), 0, pt::Nodes(runtime).communicator());
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT_EQ(stray, 7);

    const pt::Nodes two = pt::Nodes(runtime).section({2, 0, -1});
    int rank = -1;
    if (two.communicator() != MPI_COMM_NULL) MPI_Comm_rank(two.communicator(), &rank);
    EXPECT_EQ(rank, two.rank());
  });
}

}  // namespace user_memory_tests
