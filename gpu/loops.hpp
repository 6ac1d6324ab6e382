// Runs a user's loop body over boxes of iterations on one device.
#pragma once

#include <parterre/gpu/erased_loop.hpp>
#include <span>
#include <vector>

#include "gpu/cell_reduction.hpp"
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

// These throw. The iterations play no part in them, so every rank gets the same verdict.
void check_gpu_demand(const Device& device, bool require_gpu);
/// `kernel` is what the device compiler made of the lambda, if one saw it.
void check_runs_lambda(const Device& device, const void* kernel);
void check_loop(const Device& device, const LoopOptions& options);

void run_forall(Device& device, DeviceQueue& queue, const LocalLoop& loop, const ErasedForall& body);

/// The running result of reduction loops on one device. It can be reused, with any operators, after start().
class LocalReduction {
 public:
  /// What `reducer` points to must stay alive while this is used.
  void start(const ErasedReducer& reducer);

  void add(Device& device, DeviceQueue& queue, const LocalLoop& loop, const ErasedReduce& body);
  /// On any device but the host, as the only addition to a result.
  void add_cells(Device& device, DeviceQueue& queue, const CellKernels& kernels, const Cells& cells);

  /// Waits for the queue, writes the value, and starts afresh.
  void take_result(DeviceQueue& queue, void* value);

 private:
  void add_on_host(const Device& device, const LocalLoop& loop, const ErasedReduce& body);
  void add_on_gpu(Device& device, DeviceQueue& queue, const LocalLoop& loop, const ErasedReduce& body);
  void reserve_totals(Device& device);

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
