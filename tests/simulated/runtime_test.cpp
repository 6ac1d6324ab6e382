// What only a simulated GPU can show without hardware: placement, transports, launch counts and planted faults.
#include <parterre/parterre.hpp>

#include "tests/simulated/gpu.hpp"
#include "tests/support/arrays.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/ranks.hpp"
#include "tests/support/spy.hpp"

namespace parterre {
namespace {

using simulated::counters;
using simulated::settings;
using support::on_communicator;
using support::spy;
using support::world_rank;

class Simulation : public testing::Test {
 protected:
  ~Simulation() override {
    settings() = before_;
    spy().on_buffer = nullptr;
    spy().pretended_host = -1;
  }

 private:
  simulated::Settings before_ = settings();
  support::ScopedVariable backend_{"PARTERRE_BACKEND", "auto"};
  support::ScopedVariable no_opencl_{"PARTERRE_OPENCL_PLATFORM", "no such platform"};
  support::ScopedVariable transport_{"PARTERRE_TRANSPORT", "auto"};
  // Hides the launcher's count, which knows nothing of pretended hosts.
  support::ScopedVariable open_mpi_{"OMPI_COMM_WORLD_LOCAL_RANK", ""};
  support::ScopedVariable mpich_{"MPI_LOCALRANKID", ""};
};

/// The device number, and what was printed while it was chosen.
std::pair<int, std::string> place(MPI_Comm communicator) {
  testing::internal::CaptureStderr();
  const int number = Runtime(communicator).placement().device_number;
  return {number, testing::internal::GetCapturedStderr()};
}

/// Whether a halo of a(i) = i on two ranks arrives.
bool halo_arrives(const Runtime& runtime) {
  auto a = support::counting_array(Template<1>(runtime, {4}), {.shadow = 1});
  reflect(a);
  return support::picture(a) == (runtime.rank() == 0 ? "0|0 1|2" : "1|2 3|0");
}

TEST_F(Simulation, HardCaseRanksOnAlternatingHostsGetTheirOwnGpus) {
  on_communicator(4, [](MPI_Comm communicator) {
    spy().pretended_host = world_rank() % 2;
    settings().pci_bus_ids = {"0000:3b:00.0", "0000:af:00.0"};
    EXPECT_EQ(place(communicator), std::pair(world_rank() / 2, std::string()));
  });
}

TEST_F(Simulation, HardCaseOneVisibleGpuPerRankGivesNoWarning) {
  on_communicator(4, [](MPI_Comm communicator) {
    settings().pci_bus_ids = {"0000:0" + std::to_string(world_rank()) + ":00.0"};
    EXPECT_EQ(place(communicator), std::pair(0, std::string()));
  });
}

TEST_F(Simulation, WarnsOnceWhenRanksShareAGpu) {
  on_communicator(3, [](MPI_Comm communicator) {
    settings().pci_bus_ids = {"0000:3b:00.0", "0000:af:00.0"};
    const auto [number, printed] = place(communicator);
    EXPECT_EQ(number, world_rank() % 2);
    EXPECT_EQ(printed.starts_with("parterre: warning: ranks 0, 2 on "), world_rank() == 0) << printed;
  });
}

TEST_F(Simulation, RefusesAJobInWhichOneRankHasNoGpu) {
  on_communicator(2, [](MPI_Comm communicator) {
    if (world_rank() == 1) settings().pci_bus_ids.clear();
    EXPECT_ERROR(Runtime(communicator), "differ in their back ends");
    EXPECT_ERROR(Runtime(communicator, {.backend = Backend::cuda}), "on rank 1", "has no device");
    settings().pci_bus_ids.clear();
    EXPECT_EQ(Runtime(communicator).backend(), Backend::host);
  });
}

TEST_F(Simulation, HardCaseMpiIsNotGpuAware) {
  on_communicator(2, [](MPI_Comm communicator) {
    settings().gpu_aware_mpi = world_rank() == 0;
    spy().on_buffer = [](const void* buffer) { EXPECT_FALSE(simulated::is_device_memory(buffer)); };
    const Runtime runtime(communicator);
    EXPECT_EQ(runtime.transport(), Transport::staged);
    EXPECT_TRUE(halo_arrives(runtime));

    const support::ScopedVariable direct("PARTERRE_TRANSPORT", "direct");
    EXPECT_ERROR(Runtime(communicator), "GPU-aware", "rank 1", "PARTERRE_TRANSPORT=staged");
    const support::ScopedVariable vouched("PARTERRE_GPU_AWARE_MPI", "yes");
    EXPECT_EQ(Runtime(communicator).transport(), Transport::direct);
  });
}

TEST_F(Simulation, AsksMpiAboutRocmOnHip) {
  on_communicator(2, [](MPI_Comm communicator) {
    settings().backend = Backend::hip;
    for (const bool aware : {false, true}) {
      settings().gpu_aware_mpi = !aware;
      settings().rocm_aware_mpi = aware;
      const Runtime runtime(communicator);
      EXPECT_EQ(runtime.backend(), Backend::hip);
      EXPECT_EQ(runtime.transport(), aware ? Transport::direct : Transport::staged);
      EXPECT_TRUE(halo_arrives(runtime));
    }
  });
}

TEST_F(Simulation, GivesDeviceMemoryToAGpuAwareMpi) {
  on_communicator(2, [](MPI_Comm communicator) {
    settings().gpu_aware_mpi = true;
    const Runtime runtime(communicator);
    int device_buffers = 0;
    spy().on_buffer = [&](const void* buffer) { device_buffers += simulated::is_device_memory(buffer) ? 1 : 0; };
    EXPECT_EQ(runtime.transport(), Transport::direct);
    EXPECT_TRUE(halo_arrives(runtime));
    EXPECT_EQ(device_buffers, 2);
    spy().on_buffer = nullptr;
  });
}

TEST_F(Simulation, ShowsAMissingWaitBeforeASend) {
  on_communicator(2, [](MPI_Comm communicator) {
    settings().gpu_aware_mpi = true;
    for (const Transport transport : {Transport::direct, Transport::staged}) {
      const Runtime runtime(communicator, {.transport = transport});
      auto a = support::counting_array(Template<1>(runtime, {4}), {.shadow = 1});
      reflect(a);
      a.assign({5, 6, 7, 8});
      settings().ignore_stream_waits = true;
      reflect(a);
      settings().ignore_stream_waits = false;
      EXPECT_NE(support::picture(a), runtime.rank() == 0 ? "0|5 6|7" : "6|7 8|0");
    }
  });
}

TEST_F(Simulation, ExchangesWithTwoLaunchesAndNoAllocation) {
  on_communicator(4, [](MPI_Comm communicator) {
    const long handles = counters().streams_and_events;
    const std::size_t bytes = counters().device_bytes;
    {
      const Runtime runtime(communicator);
      const ArrayOptions options{.shadow = 2, .boundary = Boundary::periodic()};
      Array<double, 3> a(Template<3>(runtime, {8, 8, 8}), options);
      Array<char, 3> b(a.grid(), options);
      reflect(std::tie(a, b));
      const auto launches = counters().launches;
      const auto allocations = counters().allocations;
      for (int k = 0; k < 10; ++k) reflect(std::tie(a, b));
      EXPECT_EQ(counters().launches - launches, 20);
      EXPECT_EQ(counters().allocations, allocations);
    }
    EXPECT_EQ(counters().streams_and_events, handles);
    EXPECT_EQ(counters().device_bytes, bytes);
  });
}

TEST_F(Simulation, TellsEveryRankWhenOneHasNoRoomForExchangeBuffers) {
  on_communicator(2, [](MPI_Comm communicator) {
    const Runtime runtime(communicator);
    Array<double, 1> u(Template<1>(runtime, {4000}), {.name = "u", .shadow = 2000});
    const std::size_t room = settings().memory_bytes;
    if (runtime.rank() == 1) settings().memory_bytes = counters().device_bytes + 10000;
    EXPECT_ERROR(reflect(u), "on rank 1", "exchange buffers of array \"u\"");
    settings().memory_bytes = room;
    u.fill(3);
    reflect(u);
    EXPECT_EQ(support::Storage(u).get<double>({runtime.rank() == 0 ? 3999 : 0}), 3);
  });
}

TEST_F(Simulation, SpillsLaunchesIntoTheSecondGridAxis) {
  on_communicator(1, [](MPI_Comm communicator) {
    settings().limits.max_grid.x = 2;
    const Runtime runtime(communicator);
    const Template<2> grid(runtime, {71, 300});
    Array<int, 2> a(grid, {.shadow = {20, 0}, .boundary = Boundary::periodic()});
    a.fill(1);
    reflect(a);
    const auto view = a.view();
    for (const ThreadMapping mapping : {ThreadMapping::flat, ThreadMapping::mapped}) {
      EXPECT_EQ(reduce(grid.section().expand({20, 0}, {.clip = false}), Sum<int>{},
                       [=](Index i, Index j) { return view(i, j); }, {.mapping = mapping}),
                111 * 300);
    }
  });
}

TEST_F(Simulation, MarksRangesForTheVendorsProfiler) {
  const support::ScopedVariable ranges("PARTERRE_RANGES", "1");
  support::on_communicator(1, [](MPI_Comm communicator) {
    const parterre::Runtime runtime(communicator);
    parterre::Array<int, 1> u(parterre::Template<1>(runtime, {4}), {.name = "u", .shadow = 1});
    parterre::reflect(u, {.name = "edges"});
    EXPECT_EQ(simulated::counters().ranges, "reflect edges{}reflect edges{}");
  });
}

}  // namespace
}  // namespace parterre
