// Built by the host compiler in every build.
#include <parterre/parterre.hpp>

#include "gpu/discovery/backends.hpp"
#include "tests/support/arrays.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/ranks.hpp"
#include "tests/support/spy.hpp"

namespace parterre {
namespace {

using support::on_communicator;
using support::ScopedVariable;

TEST(HardCase, TwoRuntimesOnHalvesOfTheUsersCommunicator) {
  on_communicator(4, [](MPI_Comm whole) {
    const int half = support::world_rank() / 2;
    MPI_Comm mine = MPI_COMM_NULL;
    MPI_Comm_split(whole, half, 0, &mine);
    {
      const Runtime runtime(mine);
      Array<int, 1> a(Template<1>(runtime, {2 + 2 * half}), {.shadow = 1});
      a.fill(half + 1);
      for (int k = 0; k <= half; ++k) reflect(a);
      EXPECT_EQ(support::picture(a), (std::array{"0|1|1", "1|1|0", "0|2 2|2", "2|2 2|0"}.at(support::world_rank())));
    }
    int members = 1;
    EXPECT_EQ(MPI_Allreduce(MPI_IN_PLACE, &members, 1, MPI_INT, MPI_SUM, mine), MPI_SUCCESS);
    EXPECT_EQ(members, 2);
    PMPI_Comm_free(&mine);
  });
}

TEST(HardCase, ArrayWorksAfterItsRuntimeIsGone) {
  on_communicator(2, [](MPI_Comm communicator) {
    auto a = support::counting_array(Template<1>(Runtime(communicator), {4}), {.shadow = 1});
    reflect(a);
    EXPECT_EQ(support::picture(a), support::world_rank() == 0 ? "0|0 1|2" : "1|2 3|0");
  });
}

TEST(Runtime, FreesItsCommunicators) {
  on_communicator(std::min(support::world_size(), 2), [](MPI_Comm communicator) {
    const long before = support::spy().live_communicators;
    for (int k = 0; k < 20; ++k) barrier(Runtime(communicator));
    EXPECT_LE(support::spy().live_communicators, before + 4) << "only the last two may still be closing";
  });
}

TEST(Runtime, ReportsEveryPlacement) {
  support::on_ranks(support::world_size(), [](const Runtime& runtime) {
    const std::vector<Placement> all = runtime.all_placements();
    for (int rank = 0; rank < runtime.size(); ++rank) EXPECT_EQ(all.at(rank).rank, rank);
    const Placement& mine = all.at(runtime.rank());
    EXPECT_EQ(mine.cpus, runtime.placement().cpus);
    EXPECT_EQ(mine.device_reason, runtime.placement().device_reason);
    EXPECT_EQ(mine.transport_reason, runtime.placement().transport_reason);
    ASSERT_EQ(mine.channels.size(), runtime.placement().channels.size());
    if (runtime.size() > 1) {
      EXPECT_EQ(mine.channels.at(0).peers, runtime.placement().channels.at(0).peers);
    }
    EXPECT_NE(mine.backend, Backend::automatic);
    EXPECT_NE(mine.transport, Transport::automatic);
  });
}

TEST(Runtime, PrefersOptionsToVariables) {
  on_communicator(1, [](MPI_Comm communicator) {
    const ScopedVariable backend("PARTERRE_BACKEND", "hip");
    const ScopedVariable transport("PARTERRE_TRANSPORT", "direct");
    const ScopedVariable threads("OMP_NUM_THREADS", "3");
    const Runtime runtime(communicator, {.backend = Backend::host, .transport = Transport::staged});
    EXPECT_EQ(runtime.backend(), Backend::host);
    EXPECT_EQ(runtime.transport(), Transport::staged);
    EXPECT_EQ(runtime.placement().host_threads, 3);
  });
}

TEST(Runtime, RefusesABadVariableOnOneRankEverywhere) {
  on_communicator(2, [](MPI_Comm communicator) {
    for (const char* name : {"PARTERRE_BACKEND", "PARTERRE_TRANSPORT", "PARTERRE_GPU_AWARE_MPI",
                             "PARTERRE_MAX_MESSAGE_BYTES", "PARTERRE_CHANNEL", "PARTERRE_SHARED_MEMORY_BYTES"}) {
      std::optional<ScopedVariable> variable;
      if (support::world_rank() == 1) variable.emplace(name, "fast");
      EXPECT_ERROR(Runtime(communicator), "on rank 1", name, "\"fast\"", "; use ");
    }
    const bool has_hip = detail::installed_vendor() && detail::installed_vendor()->backend() == Backend::hip;
    EXPECT_ERROR(Runtime(communicator, {.backend = has_hip ? Backend::cuda : Backend::hip}), "not in this build");
    EXPECT_ERROR(Runtime(communicator, {.max_message_bytes = 64U << support::world_rank()}), "differ");
    EXPECT_ERROR(Runtime(MPI_COMM_NULL), "MPI_COMM_NULL");
  });
}

TEST(Runtime, RefusesToMixWithAnother) {
  on_communicator(1, [](MPI_Comm communicator) {
    const Runtime one(communicator, {.backend = Backend::host});
    const Runtime other(communicator, {.backend = Backend::host});
    Array<int, 1> a(Template<1>(one, {4}));
    Array<int, 1> b(Template<1>(other, {4}));
    EXPECT_ERROR(reflect(std::tie(a, b)), "different runtimes");
    Reduction sum(one, Sum<Index>{});
    EXPECT_ERROR(sum.add(b.grid(), [](Index i) { return i; }), "another Runtime");
  });
}

TEST(Runtime, NeverRunsAHostLambdaInPlaceOfTheGpu) {
  support::on_ranks(2, [](const Runtime& runtime) {
    const Template<1> one_cell(runtime, {1});
    const auto count = [&] { return reduce(one_cell, Sum<int>{}, [](Index) { return 1; }); };
    if (runtime.backend() == Backend::host) {
      EXPECT_EQ(count(), 1);
    } else if (runtime.backend() == Backend::opencl) {
      EXPECT_ERROR(count(), "opencl", "pt::Kernel", "PARTERRE_BACKEND=host");
      EXPECT_ERROR(forall(one_cell, [](Index) {}), "cannot call C++");
    } else {
      EXPECT_ERROR(count(), "parterre_device_sources", "PARTERRE_BACKEND=host");
      EXPECT_ERROR(forall(one_cell, [](Index) {}), "no device compiler");
    }
  });
}

}  // namespace
}  // namespace parterre
