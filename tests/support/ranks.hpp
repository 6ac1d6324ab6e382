// Lets one launch test many rank counts.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <parterre/core/runtime.hpp>

#include "tests/support/variables.hpp"

namespace support {

int world_size();
int world_rank();

/// Runs `test` on the first `count` ranks of the job, with a runtime that tests share. Skips if there are fewer.
void on_ranks(int count, const std::function<void(const parterre::Runtime&)>& test);

/// The same with a runtime of its own, which takes each rank for a host. So the spy can count the messages of halos and
/// moves.
void on_ranks_over_mpi(int count, const std::function<void(const parterre::Runtime&)>& test);

/// Two, but one on OpenCL, where PoCL finishes compiling each kernel on every rank.
inline int ranks_for_many_kernels() {
  return parterre::default_backend() == parterre::Backend::opencl ? 1 : std::min(world_size(), 2);
}

/// As on_ranks, for a test that creates its own runtimes.
void on_communicator(int count, const std::function<void(MPI_Comm)>& test);

/// For tests that run a PT_KERNEL, which OpenCL cannot.
class LoopTest : public testing::Test {
 protected:
  void SetUp() override {
    if (parterre::default_backend() == parterre::Backend::opencl) GTEST_SKIP() << "OpenCL runs no loops";
  }
};

}  // namespace support
