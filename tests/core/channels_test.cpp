// What every channel must keep to, and how a pair of ranks falls back to MPI.
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <parterre/core/gmove.hpp>
#include <parterre/core/reflect.hpp>
#include <random>
#include <thread>

#include "tests/support/arrays.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/ranks.hpp"
#include "tests/support/spy.hpp"

namespace parterre::channel_tests {

using support::on_communicator;
using support::ScopedVariable;
using support::spy;
using support::world_rank;

class Channels : public testing::Test {
 protected:
  ~Channels() override { spy().pretended_host = -1; }

 private:
  ScopedVariable transport_{"PARTERRE_TRANSPORT", "auto"};
  ScopedVariable channel_{"PARTERRE_CHANNEL", "auto"};
};

/// Runs `test` with the best channel, with MPI, staged, and on two hosts where rank 1 has too little shared memory.
void on_each_channel(int ranks, const std::function<void(const Runtime&)>& test) {
  on_communicator(ranks, [&](MPI_Comm communicator) {
    const auto run = [&](const char* name, const RuntimeOptions& options) {
      SCOPED_TRACE(name);
      test(Runtime(communicator, options));
    };
    run("the default", {});
    if (default_backend() == Backend::opencl) return;
    run("MPI", {.channel = Channel::mpi});
    run("staged", {.transport = Transport::staged});
    const ScopedVariable limit("PARTERRE_SHARED_MEMORY_BYTES", world_rank() == 1 ? "1" : "");
    spy().pretended_host = world_rank() / 2;
    run("mixed", {});
    spy().pretended_host = -1;
  });
}

const PeerChannel& channel_to(const Runtime& runtime, int peer) {
  return *std::ranges::find_if(runtime.placement().channels,
                               [&](const PeerChannel& each) { return std::ranges::count(each.peers, peer) == 1; });
}

/// A periodic line with one row per rank, whose cells all hold a number of the rank and the step.
class Stamps {
 public:
  Stamps(const Runtime& runtime, Index length)
      : array(Template<2>(Nodes(runtime, {runtime.size(), 1}), {runtime.size(), length}),
              {.shadow = {1, 0}, .boundary = Boundary::periodic()}),
        runtime_(&runtime),
        length_(length) {}

  void stamp(Index step) { array.section(runtime_->rank(), all).fill(step * runtime_->size() + runtime_->rank()); }

  [[nodiscard]] bool shows(Index step) const {
    const support::Storage storage(array);
    for (const int row : {runtime_->rank() - 1, runtime_->rank() + 1}) {
      for (const Index column : {Index{0}, length_ / 2, length_ - 1}) {
        if (storage.get<Index>({row, column}) != step * runtime_->size() + (row + runtime_->size()) % runtime_->size())
          return false;
      }
    }
    return true;
  }

  Array<Index, 2> array;

 private:
  const Runtime* runtime_;
  Index length_;
};

/// Their exchange is planned.
std::vector<Stamps> more_than_an_inbox_holds(const Runtime& runtime) {
  std::vector<Stamps> fields;
  while (fields.size() < 12) reflect(fields.emplace_back(runtime, 1000).array);
  return fields;
}

std::vector<Exchange> start_each(std::vector<Stamps>& fields) {
  std::vector<Exchange> in_flight;
  in_flight.reserve(fields.size());
  for (Stamps& field : fields) in_flight.push_back(reflect_async(field.array));
  return in_flight;
}

void dawdle(std::mt19937& random) {
  if (random() % 8 != 0) return;
  const auto until = std::chrono::steady_clock::now() + std::chrono::nanoseconds(random() % 30'000);
  while (std::chrono::steady_clock::now() < until) continue;
}

/// Each step has up to ten exchanges in flight, of three sizes. One array's halo goes one way only, so that a rank can
/// run ahead. The cells are written and read where they lie, which the host and the simulated GPU allow.
Index count_wrong_cells(const Runtime& runtime, int exchanges) {
  const Index ranks = runtime.size();
  std::vector<Array<Index, 2>> arrays;
  for (int k = 0; k < 10; ++k) {
    arrays.emplace_back(Template<2>(Nodes(runtime, {ranks, 1}), {ranks, std::array<Index, 3>{1, 40, 300}.at(k % 3)}),
                        ArrayOptions{.shadow = {Sides{1, k == 1 ? 0 : 1}, 0},
                                     .boundary = k == 1 ? Boundary::none() : Boundary::periodic()});
    reflect(arrays.back());
  }
  std::mt19937 common(1);
  std::mt19937 own(runtime.rank());
  Index wrong = 0;
  for (Index step = 1; exchanges > 0; ++step) {
    const auto count = static_cast<int>(common() % 16 == 0 ? common() % 10 + 1 : 1);
    const auto first = static_cast<int>(count > 1 ? 0 : step / 20 % 3);
    runtime.wait();
    std::vector<Exchange> in_flight;
    for (int k = first; k < first + count; ++k, --exchanges) {
      const LocalCells<Index, 2> cells = arrays[k].local();
      std::fill_n(cells.data, cells.extents[1], (step * 10 + k) * ranks + runtime.rank());
      dawdle(own);
      own() % 2 == 0 && count == 1 ? reflect(arrays[k])
                                   : static_cast<void>(in_flight.emplace_back(reflect_async(arrays[k])));
    }
    std::ranges::shuffle(in_flight, own);
    for (Exchange& exchange : in_flight) {
      dawdle(own);
      exchange.wait();
    }
    runtime.wait();
    for (int k = first; k < first + count; ++k) {
      const LocalCells<Index, 2> cells = arrays[k].local();
      for (const Index side : {-1, 1}) {
        if (k == 1 && (side == 1 || runtime.rank() == 0)) continue;
        const Index expected = (step * 10 + k) * ranks + (runtime.rank() + side + ranks) % ranks;
        wrong += cells.extents[1] -
                 std::ranges::count(std::span(cells.data + side * cells.strides[0], cells.extents[1]), expected);
      }
    }
  }
  return wrong;
}

TEST_F(Channels, NeverShowAStaleOrHalfWrittenBufferToDelayedRanks) {
  const auto check = [](const Runtime& runtime, int exchanges) {
    const bool is_simulated = runtime.placement().device_name == "simulated GPU";
    if (runtime.backend() != Backend::host && !is_simulated) GTEST_SKIP() << "reads the device's memory";
    EXPECT_EQ(count_wrong_cells(runtime, exchanges), 0);
  };
  on_communicator(2, [&](MPI_Comm communicator) { check(Runtime(communicator), 40'000); });
  on_each_channel(3, [&](const Runtime& runtime) { check(runtime, 1000); });
}

TEST_F(Channels, AddShadowsInOneOrderWhicheverPeerArrivesFirst) {
  // Cell 0 becomes 0 in the order of the ranks, and 0.75, 1 or 2 in any other.
  const std::array<double, 4> terms{0.5, 0x1p53, 0.75, -0x1p53};
  on_each_channel(4, [&](const Runtime& runtime) {
    Array<double, 1> a(Template<1>(runtime, {4}), {.shadow = full_shadow});
    std::vector<double> expected(terms.begin(), terms.end());
    for (int cell = 0; cell < 4; ++cell) {
      for (int peer = 0; peer < 4; ++peer) expected[cell] += peer == cell ? 0 : terms.at(peer);
    }
    for (const int turn : {0, 3 - runtime.rank(), runtime.rank(), runtime.rank() * 3 % 4, (runtime.rank() + 2) % 4}) {
      support::Storage storage(a);
      for (Index cell = 0; cell < 4; ++cell) storage.set({cell}, terms.at(runtime.rank()));
      storage.store();
      std::this_thread::sleep_for(std::chrono::milliseconds(2 * turn));
      reduce_shadow(a);
      EXPECT_EQ(a.to_vector(), expected);
    }
  });
}

// These faces go in place, in rounds and in chunks. The ranks differ in whether their calls block.
TEST_F(Channels, CarryLargeFaces) {
  constexpr Index length = 36'000;
  on_each_channel(2, [](const Runtime& runtime) {
    const Template<2> grid(Nodes(runtime, {2, 1}), {4, length});
    std::vector<Array<int, 2>> arrays;
    for (int k = 0; k < 3; ++k)
      arrays.emplace_back(grid, ArrayOptions{.shadow = {2, 8}, .boundary = Boundary::periodic()})
          .assign(support::counting(4 * length));
    for (const bool blocks : {runtime.rank() == 0, runtime.rank() == 1}) {
      blocks ? reflect(arrays) : reflect_async(arrays).wait();
      int wrong = 0;
      for (Array<int, 2>& array : arrays) {
        support::Storage storage(array);
        for (const Index row : {-2, -1, 2, 3}) {
          for (Index column = -8; column < length + 8; column += column < 8 || column > length - 200 ? 1 : 101) {
            const support::Cell cell{row + 2 * Index{runtime.rank()}, column};
            wrong += storage.get<int>(cell) == (cell[0] + 4) % 4 * length + (column + length) % length ? 0 : 1;
            storage.set(cell, -1);
          }
        }
        storage.store();
      }
      EXPECT_EQ(wrong, 0);
    }
    Array<int, 2> turned(grid);
    gmove(turned.section({0, 3}, all), arrays[0].section({1, 4}, all));
    gmove_async(turned.section(3, all), arrays[0].section(0, all)).wait();
    std::vector<int> expected(4 * length);
    for (Index k = 0; k < 4 * length; ++k) expected[k] = static_cast<int>((k + length) % (4 * length));
    EXPECT_TRUE(turned.to_vector() == expected);
  });
}

// Neither a start nor a wait needs the peer's wait, even with more messages than an inbox holds.
TEST_F(Channels, LetTheProgramSendItsOwnMessagesBetweenAStartAndItsWait) {
  on_each_channel(2, [](const Runtime& runtime) {
    std::vector<Stamps> fields = more_than_an_inbox_holds(runtime);
    for (int k = 0; k < 12; ++k) fields[k].stamp(k);
    MPI_Comm communicator = runtime.communicator();
    if (runtime.rank() == 1) MPI_Barrier(communicator);
    std::vector<Exchange> in_flight = start_each(fields);
    if (runtime.rank() == 0) MPI_Barrier(communicator);
    if (runtime.rank() == 1) MPI_Barrier(communicator);
    in_flight.clear();
    if (runtime.rank() == 0) MPI_Barrier(communicator);
    for (int k = 0; k < 12; ++k) EXPECT_TRUE(fields[k].shows(k));
  });
}

TEST_F(Channels, KeepTheProgramsMessagesMovingWhileTheyWait) {
  on_each_channel(2, [](const Runtime& runtime) {
    Stamps field(runtime, 1);
    reflect(field.array);
    field.stamp(5);
    std::vector<int> message(100'000, runtime.rank());
    MPI_Comm communicator = runtime.communicator();
    MPI_Request request = MPI_REQUEST_NULL;
    if (runtime.rank() == 0) {
      MPI_Irecv(message.data(), 100'000, MPI_INT, 1, 0, communicator, &request);
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
      MPI_Ssend(message.data(), 100'000, MPI_INT, 0, 0, communicator);
    }
    reflect(field.array);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT_EQ(message.back(), 1);
    EXPECT_TRUE(field.shows(5));
  });
}

TEST_F(Channels, GoOnAfterOneRankHasAbandonedManyExchanges) {
  on_each_channel(2, [](const Runtime& runtime) {
    std::vector<Stamps> fields = more_than_an_inbox_holds(runtime);
    const auto interrupt = [&] {
      std::vector<Exchange> in_flight = start_each(fields);
      if (runtime.rank() == 1) in_flight.clear();
      return fields[0].array.get({2, 0});
    };
    for (int step = 1; step <= 12; ++step) {
      if (step % 6 == 1) {
        EXPECT_ERROR(interrupt(), "out of range");
      }
      fields[0].stamp(step);
      reflect(fields[0].array);
      EXPECT_TRUE(fields[0].shows(step));
    }
    EXPECT_ERROR(interrupt(), "out of range");
  });
}

TEST_F(Channels, AllocateNothingInARepeatedExchange) {
  on_each_channel(2, [](const Runtime& runtime) {
    Stamps small(runtime, 10);
    Stamps large(runtime, 3000);
    const auto exchange = [&] {
      for (int k = 0; k < 20; ++k) {
        reflect(small.array);
        reflect(large.array);
      }
    };
    exchange();
    const support::Spy before = spy();
    const std::size_t bytes = runtime.memory_use().bytes;
    exchange();
    EXPECT_EQ(spy().prepared_messages, before.prepared_messages);
    // How many detours overlap depends on the timing.
    if (spy().pretended_host >= 0) return;
    EXPECT_EQ(runtime.memory_use().bytes, bytes);
    if (runtime.backend() == Backend::host) {
      EXPECT_EQ(spy().heap_allocations, before.heap_allocations);
    }
  });
}

TEST_F(Channels, FallBackToMpiPairByPair) {
  on_communicator(4, [](MPI_Comm communicator) {
    spy().pretended_host = world_rank() / 3;
    const ScopedVariable limit("PARTERRE_SHARED_MEMORY_BYTES", world_rank() == 2 ? "0" : "");
    const Runtime runtime(communicator, {.backend = Backend::host});
    EXPECT_EQ(runtime.placement().channels.size(), (std::array{2, 2, 1, 0}.at(runtime.rank())));
    if (runtime.rank() < 2) {
      EXPECT_EQ(channel_to(runtime, 1 - runtime.rank()).channel, Channel::shared_memory);
    }
    if (runtime.rank() < 3) {
      const PeerChannel& fallen = channel_to(runtime, runtime.rank() == 2 ? 0 : 2);
      EXPECT_EQ(fallen.channel, Channel::mpi);
      EXPECT_EQ(fallen.reason, "on rank 2, PARTERRE_SHARED_MEMORY_BYTES is 0");
    }
    Stamps field(runtime, 1);
    reflect(field.array);
    field.stamp(1);
    EXPECT_EQ(support::count_partners([&] { reflect(field.array); }), runtime.rank() < 2 ? 1 : 2);
    EXPECT_TRUE(field.shows(1));
    for (const auto& entry : std::filesystem::directory_iterator("/dev/shm"))
      EXPECT_FALSE(entry.path().filename().string().starts_with("parterre-" + std::to_string(getpid()) + '-'));
  });
}

TEST_F(Channels, AreMpiIfATransportIsNamedUnlessAChannelIsToo) {
  on_communicator(2, [](MPI_Comm communicator) {
    const auto chosen = [&](Channel channel) {
      return Runtime(communicator, {.backend = Backend::host, .channel = channel}).placement().channels.at(0);
    };
    EXPECT_EQ(chosen(Channel::automatic).channel, Channel::shared_memory);
    const ScopedVariable transport("PARTERRE_TRANSPORT", "direct");
    EXPECT_EQ(chosen(Channel::automatic).reason, "the direct transport is set by PARTERRE_TRANSPORT");
    const ScopedVariable channel("PARTERRE_CHANNEL", "shared_memory");
    EXPECT_EQ(chosen(Channel::automatic).channel, Channel::shared_memory);
    EXPECT_EQ(chosen(Channel::mpi).channel, Channel::mpi);
    EXPECT_ERROR(chosen(Channel::ipc), "cannot serve the host back end", "PARTERRE_CHANNEL=shared_memory");
    EXPECT_ERROR(chosen(world_rank() == 0 ? Channel::mpi : Channel::automatic), "differ in their channel");
  });
}

TEST_F(Channels, HandMpiAContiguousFaceWhereItLies) {
  on_communicator(2, [](MPI_Comm communicator) {
    const Runtime runtime(communicator, {.backend = Backend::host, .channel = Channel::mpi});
    Array<double, 3> a(Template<3>(Nodes(runtime, {2, 1, 1}), {4, 100, 94}),
                       {.shadow = 1, .boundary = Boundary::periodic()});
    reflect(a);
    const LocalCells<double, 3> cells = a.local();
    std::vector<const void*> buffers;
    spy().on_buffer = [&](const void* buffer) { buffers.push_back(buffer); };
    reflect(a);
    spy().on_buffer = nullptr;
    EXPECT_EQ(buffers.size(), 4);
    for (const Index plane : {-1, 0, 1, 2})
      EXPECT_EQ(std::ranges::count(buffers, cells.data + plane * cells.strides[0] - cells.strides[1] - 1), 1);
  });
}

TEST_F(Channels, LeaveLargeContiguousFacesToMpiUnlessNamed) {
  on_communicator(2, [](MPI_Comm communicator) {
    constexpr Index large = Index{1} << 17;
    for (const auto& [channel, length, sends] :
         {std::tuple(Channel::automatic, large, 2), std::tuple(Channel::automatic, large - 8, 0),
          std::tuple(Channel::shared_memory, large, 0)}) {
      const Runtime runtime(communicator, {.backend = Backend::host, .channel = channel});
      Stamps field(runtime, length);
      reflect(field.array);
      field.stamp(3);
      const long before = spy().sends;
      runtime.rank() == 0 ? reflect(field.array) : reflect_async(field.array).wait();
      EXPECT_EQ(spy().sends - before, sends);
      EXPECT_TRUE(field.shows(3));
    }
  });
}

TEST_F(Channels, ShapeTheDefaultNodeGrid) {
  on_communicator(4, [](MPI_Comm communicator) {
    const auto rows_per_rank = [&] { return Template<2>(Runtime(communicator), {20, 36}).local_range(0).count(); };
    EXPECT_EQ(rows_per_rank(), 10) << "2x2 cuts 56 cells, and 1x4 cuts 60";
    spy().pretended_host = world_rank() / 2;
    EXPECT_EQ(rows_per_rank(), 20) << "between the hosts, 2x2 cuts 36 cells, and 1x4 cuts 20";
  });
}

}  // namespace parterre::channel_tests
