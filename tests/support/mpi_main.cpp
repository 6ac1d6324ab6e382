// The main function of the tests that run under mpirun. Rank 0 reports progress, and every rank its own failures.
// PRETENDED_HOSTS deals the ranks to that many hosts in turn.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <memory>
#include <parterre/choices.hpp>
#include <parterre/error.hpp>
#include <thread>
#include <utility>

#include "tests/support/ranks.hpp"
#include "tests/support/spy.hpp"

namespace pt = parterre;

namespace support {
namespace {

constexpr int skipped_status = 77;

std::map<int, MPI_Comm> communicators;
std::map<int, std::unique_ptr<pt::Runtime>> runtimes;

/// Sleeps ever longer, so that ranks with nothing to do leave the cores to the others.
void idle_barrier() {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  std::chrono::microseconds nap(100);
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0;) {
    std::this_thread::sleep_for(nap);
    nap = std::min(nap + nap / 32, std::chrono::microseconds(5000));
  }
}

class FailurePrinter : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& test) override { test_ = &test; }

  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (!result.failed()) return;
    std::printf("rank %d, %s: %s:%d: %s\n", world_rank(), test_->name(), result.file_name(), result.line_number(),
                result.message());
    std::fflush(stdout);
  }

  const testing::TestInfo* test_ = nullptr;
};

/// Why the back end that the environment names cannot be tested here; empty if it can.
std::string obstacle() {
  try {
    const pt::Runtime runtime(MPI_COMM_WORLD);
    return {};
  } catch (const pt::Error& error) {
    if (error.kind() != pt::Error::Kind::unsupported) throw;
    return error.what();
  }
}

int run_tests() {
  if (const std::string reason = obstacle(); !reason.empty()) {
    if (world_rank() == 0) std::printf("skipped: %s\n", reason.c_str());
    return skipped_status;
  }
  // An exception on one rank must end the job, not move that rank on to the next test.
  GTEST_FLAG_SET(catch_exceptions, false);
  if (world_rank() != 0) {
    auto& listeners = testing::UnitTest::GetInstance()->listeners();
    delete listeners.Release(listeners.default_result_printer());
    listeners.Append(new FailurePrinter);
  }
  int status = RUN_ALL_TESTS();
  if (testing::UnitTest::GetInstance()->test_to_run_count() == 0) status = 1;
  MPI_Allreduce(MPI_IN_PLACE, &status, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  return status;
}

}  // namespace

int world_size() {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size;
}

int world_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

void on_communicator(int count, const std::function<void(MPI_Comm)>& test) {
  if (count > world_size()) GTEST_SKIP() << "needs " << count << " ranks";
  if (!communicators.contains(count)) {
    MPI_Comm_split(MPI_COMM_WORLD, world_rank() < count ? 0 : MPI_UNDEFINED, 0, &communicators[count]);
  }
  SCOPED_TRACE(std::to_string(count) + " ranks");
  if (world_rank() < count) test(communicators[count]);
  idle_barrier();
}

void on_ranks(int count, const std::function<void(const pt::Runtime&)>& test) {
  on_communicator(count, [&](MPI_Comm communicator) {
    if (!runtimes.contains(count)) runtimes[count] = std::make_unique<pt::Runtime>(communicator);
    test(*runtimes[count]);
  });
}

void on_ranks_over_mpi(int count, const std::function<void(const pt::Runtime&)>& test) {
  on_communicator(count, [&](MPI_Comm communicator) {
    const ScopedVariable threads("OMP_NUM_THREADS", "1");
    const int host = std::exchange(spy().pretended_host, world_rank());
    const pt::Runtime runtime(communicator);
    spy().pretended_host = host;
    test(runtime);
  });
}

}  // namespace support

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  testing::InitGoogleTest(&argc, argv);
  if (const auto hosts = pt::detail::environment("PRETENDED_HOSTS"))
    support::spy().pretended_host = support::world_rank() % std::stoi(std::string(*hosts));
  const int status = support::run_tests();
  support::runtimes.clear();
  MPI_Finalize();
  return status;
}
