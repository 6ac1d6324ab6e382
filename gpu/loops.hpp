// Runs a user's loop body over boxes of iterations on one device.
#pragma once

#include <parterre/gpu/erased_loop.hpp>
#include <span>
#include <vector>

#include "gpu/device.hpp"

namespace parterre::detail {

/// The iterations of one rank.
struct LocalLoop {
  /// Disjoint and non-empty.
  std::span<const Box> pieces;
  /// As in MappedOptions.
  Index aligned_index = 0;
  LoopOptions options{};
};

/// Throws if the options are wrong or the body cannot run on the device. The iterations play no part in that, so
/// every rank gets the same verdict.
void check_loop(const Device& device, const LoopKernels& kernels, const LoopOptions& options);

void run_forall(Device& device, Queue& queue, const LocalLoop& loop, const ErasedForall& body);

/// The running result of reduction loops on one device. It can be reused, with any operators, after start().
class LocalReduction {
 public:
  /// What `reducer` points to must stay alive while this is used.
  void start(const ErasedReducer& reducer);

  void add(Device& device, Queue& queue, const LocalLoop& loop, const ErasedReduce& body);

  /// Waits for the queue, writes the value, and starts afresh.
  void take_result(Queue& queue, void* value);

 private:
  void add_on_host(const Device& device, const LocalLoop& loop, const ErasedReduce& body);
  void add_on_gpu(Device& device, Queue& queue, const LocalLoop& loop, const ErasedReduce& body);

  ErasedReducer reducer_;
  // The host keeps one total per thread, each on cache lines of its own.
  std::vector<std::byte> thread_totals_;
  // A GPU leaves one partial result per block, and folds those into a few totals that the host finishes.
  Buffer partials_;
  Buffer totals_;
  Buffer totals_on_host_;
  unsigned filled_totals_ = 0;
};

}  // namespace parterre::detail
