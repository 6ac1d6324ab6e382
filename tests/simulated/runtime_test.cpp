// What only a simulated GPU can show without hardware: placement, transports, launch counts and planted faults.
#include <dlfcn.h>

#include <parterre/choices.hpp>
#include <parterre/parterre.hpp>

#include "core/runtime/placement.hpp"
#include "tests/simulated/gpu.hpp"
#include "tests/support/arrays.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/ranks.hpp"
#include "tests/support/spy.hpp"
#include "tests/support/two_sockets.hpp"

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
  support::ScopedVariable channel_{"PARTERRE_CHANNEL", "auto"};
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

/// A runtime's inboxes may outlive it, until a later runtime finds that all ranks have left it.
std::size_t settled_device_bytes(MPI_Comm communicator) {
  for (int k = 0; k < 3; ++k) barrier(Runtime(communicator, {.channel = Channel::mpi}));
  return counters().device_bytes;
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

TEST_F(Simulation, OpensNoGpuBeforeMpiThatTheRankDoesNotKeep) {
  on_communicator(4, [](MPI_Comm communicator) {
    const support::ScopedVariable local_rank("OMPI_COMM_WORLD_LOCAL_RANK", std::to_string(world_rank()));
    settings().pci_bus_ids = {"0000:3b:00.0", "0000:3c:00.0", "0000:af:00.0", "0000:b0:00.0"};
    // Ranks that are dealt to the sockets in turn, in pairs, and all to the first.
    for (const auto& [sockets, gpus] : {std::pair(std::array{0, 1, 0, 1}, std::array{0, 3, 1, 2}),
                                        std::pair(std::array{0, 0, 1, 1}, std::array{0, 1, 2, 3}),
                                        std::pair(std::array{0, 0, 0, 0}, std::array{0, 1, 2, 3})}) {
      const support::TwoSockets machine(sockets.at(world_rank()) == 0 ? "0x3" : "0xc");
      simulated::forget_opened_gpus();
      detail::preselect_gpu(Backend::automatic, std::nullopt);
      EXPECT_EQ(place(communicator), std::pair(gpus.at(world_rank()), std::string()));
      EXPECT_EQ(counters().opened, std::set{gpus.at(world_rank())});
    }
  });
}

TEST_F(Simulation, OpensAGpuBeforeMpiIfItIsCertain) {
  simulated::forget_opened_gpus();
  detail::preselect_gpu(Backend::automatic, std::nullopt);
  EXPECT_EQ(counters().opened, std::set{0}) << "the only one";
  settings().pci_bus_ids = {"0000:3b:00.0", "0000:af:00.0"};
  simulated::forget_opened_gpus();
  detail::preselect_gpu(Backend::automatic, 1);
  EXPECT_EQ(counters().opened, std::set{1}) << "the program's choice";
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

TEST_F(Simulation, TellsEveryRankOfAnUnusableGpu) {
  on_communicator(2, [](MPI_Comm communicator) {
    settings().unusable = world_rank() == 1;
    EXPECT_EQ(default_backend(), Backend::cuda);
    EXPECT_ERROR(Runtime(communicator), "on rank 1", "a planted fault", "PARTERRE_BACKEND=host");
    settings().unusable = true;
    EXPECT_ERROR(Runtime(communicator), "a planted fault", "PARTERRE_BACKEND=host");
    const support::ScopedVariable host("PARTERRE_BACKEND", "host");
    EXPECT_EQ(Runtime(communicator).backend(), Backend::host);
  });
}

TEST_F(Simulation, HardCaseUcxTakesNoDeviceMemory) {
  if (detail::environment("OMPI_MCA_pml") != "ucx,ob1" || dlsym(RTLD_DEFAULT, "mca_pml_ucx_component") == nullptr)
    GTEST_SKIP() << "needs Open MPI over UCX";
  on_communicator(2, [](MPI_Comm communicator) {
    settings().gpu_aware_mpi = settings().rocm_aware_mpi = true;
    for (const auto& [backend, type, advice] :
         {std::tuple(Backend::cuda, 2, "cuda_copy"), std::tuple(Backend::hip, 8, "rocm_copy")}) {
      settings().backend = backend;
      settings().ucx_memory_types = type;
      EXPECT_EQ(Runtime(communicator).transport(), Transport::direct);

      if (world_rank() == 1) settings().ucx_memory_types = (2 | 8) - type;
      const Runtime runtime(communicator, {.channel = Channel::mpi});
      EXPECT_EQ(runtime.transport(), Transport::staged);
      EXPECT_TRUE(halo_arrives(runtime));
      EXPECT_ERROR(Runtime(communicator, {.transport = Transport::direct}), "UCX", "rank 1", advice);
      const support::ScopedVariable vouched("PARTERRE_GPU_AWARE_MPI", "yes");
      EXPECT_EQ(Runtime(communicator).transport(), Transport::direct);
    }
  });
}

TEST_F(Simulation, IgnoresALoadedUcxThatCarriesNoMessages) {
  if (detail::environment("OMPI_MCA_pml") != "ob1" || dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world") == nullptr ||
      dlopen("libucp.so.0", RTLD_LAZY | RTLD_GLOBAL) == nullptr)
    GTEST_SKIP() << "needs UCX, and Open MPI with OMPI_MCA_pml=ob1";
  on_communicator(2, [](MPI_Comm communicator) {
    settings().gpu_aware_mpi = true;
    settings().ucx_memory_types = 0;
    EXPECT_EQ(Runtime(communicator).transport(), Transport::direct);
  });
}

TEST_F(Simulation, HardCaseMpiIsNotGpuAware) {
  on_communicator(2, [](MPI_Comm communicator) {
    settings().gpu_aware_mpi = world_rank() == 0;
    spy().on_buffer = [](const void* buffer) { EXPECT_FALSE(simulated::is_device_memory(buffer)); };
    const Runtime runtime(communicator, {.channel = Channel::mpi});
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
      const Runtime runtime(communicator, {.channel = Channel::mpi});
      EXPECT_EQ(runtime.backend(), Backend::hip);
      EXPECT_EQ(runtime.transport(), aware ? Transport::direct : Transport::staged);
      EXPECT_TRUE(halo_arrives(runtime));
    }
  });
}

TEST_F(Simulation, GivesDeviceMemoryToAGpuAwareMpi) {
  on_communicator(2, [](MPI_Comm communicator) {
    settings().gpu_aware_mpi = true;
    const Runtime runtime(communicator, {.channel = Channel::mpi});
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
    const std::size_t bytes = settled_device_bytes(communicator);
    const long handles = counters().streams_and_events;
    {
      const Runtime runtime(communicator, {.channel = Channel::mpi});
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

TEST_F(Simulation, PacksStraightIntoThePeersGpuWithAnyMpi) {
  on_communicator(4, [](MPI_Comm communicator) {
    settings().gpu_aware_mpi = false;
    const std::size_t bytes = settled_device_bytes(communicator);
    {
      const Runtime runtime(communicator);
      EXPECT_EQ(runtime.placement().channels.at(0).channel, Channel::ipc);
      Array<double, 3> a(Template<3>(runtime, {8, 8, 8}), {.shadow = 2, .boundary = Boundary::periodic()});
      reflect(a);
      // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): the counters go on
      const simulated::Counters before = counters();
      const long sends = spy().sends;
      settings().on_call = [](const simulated::Call& call) { EXPECT_NE(call.kind, simulated::Call::Kind::copy); };
      for (int k = 0; k < 10; ++k) reflect(a);
      settings().on_call = nullptr;
      EXPECT_EQ(spy().sends, sends);
      EXPECT_EQ(counters().launches - before.launches, 20);
      EXPECT_EQ(counters().waits - before.waits, 10);
      EXPECT_EQ(counters().allocations, before.allocations);
      EXPECT_EQ(counters().opened_handles, before.opened_handles);
    }
    EXPECT_EQ(settled_device_bytes(communicator), bytes);
  });
}

TEST_F(Simulation, FallsBackToMpiWhereIpcFails) {
  using Ipc = simulated::Settings::Ipc;
  on_communicator(2, [](MPI_Comm communicator) {
    for (const auto& [fault, words] :
         {std::pair(Ipc::forbidden, "on rank 1, simulated GPU: IPC is forbidden"),
          std::pair(Ipc::without_peer_access, "on rank 1, simulated GPU: no peer access"),
          std::pair(Ipc::loses_writes, "on rank 0, what the other rank wrote to its GPU did not arrive")}) {
      settings().ipc = world_rank() == 1 ? fault : Ipc::works;
      const Runtime runtime(communicator);
      EXPECT_EQ(runtime.placement().channels.at(0).channel, Channel::mpi);
      EXPECT_EQ(runtime.placement().channels.at(0).reason, words);
      EXPECT_TRUE(halo_arrives(runtime));
    }
  });
}

TEST_F(Simulation, TakesADetourWhenAnInboxCannotBeAllocatedOrOpened) {
  on_communicator(2, [](MPI_Comm communicator) {
    for (const bool is_aware : {false, true}) {
      settings().gpu_aware_mpi = is_aware;
      settings().most_exportable_bytes = SIZE_MAX;
      settings().ipc = simulated::Settings::Ipc::works;
      const Runtime runtime(communicator);
      if (world_rank() == 1) {
        settings().most_exportable_bytes = 0;
        settings().ipc = simulated::Settings::Ipc::without_peer_access;
      }
      int device_buffers = 0;
      spy().on_buffer = [&](const void* buffer) { device_buffers += simulated::is_device_memory(buffer) ? 1 : 0; };
      EXPECT_TRUE(halo_arrives(runtime));
      spy().on_buffer = nullptr;
      EXPECT_EQ(device_buffers, is_aware ? 2 : 0);
    }
  });
}

TEST_F(Simulation, SendsALargeStagedMessageWhileItsLaterChunksAreCopied) {
  on_communicator(2, [](MPI_Comm communicator) {
    const Runtime runtime(communicator, {.transport = Transport::staged});
    Array<double, 1> a(Template<1>(runtime, {600'000}), {.shadow = 300'000});
    reflect(a);
    // c is a copy, w a wait, and m a message.
    std::string order;
    settings().on_call = [&](const simulated::Call& call) {
      if (call.kind != simulated::Call::Kind::library_kernel)
        order += call.kind == simulated::Call::Kind::copy ? 'c' : 'w';
    };
    spy().on_buffer = [&](const void* /*buffer*/) { order += 'm'; };
    reflect(a);
    settings().on_call = nullptr;
    spy().on_buffer = nullptr;
    EXPECT_EQ(order, "cccwmmmmwmwmccc");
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

TEST_F(Simulation, LowersABlockToTheLaunchBoundOfItsLoop) {
  on_communicator(1, [](MPI_Comm communicator) {
    settings().max_kernel_block_size = 256;
    const Runtime runtime(communicator);
    Array<int, 2> a(Template<2>(runtime, {9, 300}));
    const auto view = a.view();
    for (const int threads : {257, 1024}) {
      forall(a.grid(), [=](Index i, Index j) { view(i, j) = threads; }, {.block_size = threads});
      EXPECT_EQ(reduce(a.grid(), Sum<int>{}, [=](Index i, Index j) { return view(i, j); }, {.block_size = threads}),
                9 * 300 * threads);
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
