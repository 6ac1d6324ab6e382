// Lets one launch test many rank counts.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <optional>
#include <parterre/core/runtime.hpp>
#include <string>

namespace support {

int world_size();
int world_rank();

/// Runs `test` on the first `count` ranks of the job, with a runtime that tests share. Skips if there are fewer.
void on_ranks(int count, const std::function<void(const parterre::Runtime&)>& test);

/// As on_ranks, for a test that creates its own runtimes.
void on_communicator(int count, const std::function<void(MPI_Comm)>& test);

/// Sets an environment variable for a scope.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  const char* name_;
  std::optional<std::string> before_;
};

}  // namespace support
