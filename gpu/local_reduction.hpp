#pragma once

#include <vector>

#include "gpu/cell_reduction.hpp"
#include "gpu/loops.hpp"

namespace parterre::detail {

/// The running result of reduction loops on one device. It can be reused, with any operators, after start().
class LocalReduction {
 public:
  /// What `reducer` points to must stay alive while this is used.
  void start(const ErasedReducer& reducer);

  void add(Device& device, DeviceQueue& queue, const LocalLoop& loop, const ErasedReduce& body,
           const Numbering& numbering);
  /// By the generated `kernels`, or by loops if that is null.
  void add_cells(Device& device, DeviceQueue& queue, const Cells& cells, const ErasedCells& how,
                 const CellKernels* kernels, const LoopOptions& options = {});

  /// Launches a generated kernel that leaves a value per block. `arguments` gains the identity, the place for those
  /// values, and the stripes. `fold` is that of gpu/kernels/fold.h.
  void add_launch(Device& device, DeviceQueue& queue, KernelHandle kernel, KernelHandle fold, const LaunchShape& shape,
                  std::vector<KernelArgument>& arguments);

  /// On the CPU, gives each of `threads` threads a Record to add to.
  void prepare_threads(int threads);
  [[nodiscard]] void* thread_record(int thread);

  /// Waits for the queue, writes the Record, and starts afresh.
  void take_result(DeviceQueue& queue, void* record);

 private:
  void add_on_host(const Device& device, const LocalLoop& loop, const ErasedReduce& body, const Numbering& numbering);
  void add_on_gpu(Device& device, DeviceQueue& queue, const LocalLoop& loop, const ErasedReduce& body,
                  const Numbering& numbering);
  void add_generated(Device& device, DeviceQueue& queue, const Cells& cells, const CellKernels& kernels);
  void prepare_totals(Device& device, DeviceQueue& queue);
  [[nodiscard]] std::size_t stripe_bytes() const { return reducer_.exact_sums * sizeof(ExactTotal); }

  ErasedReducer reducer_;
  // The host keeps one record per thread, each on cache lines of its own.
  std::vector<std::byte> thread_totals_;
  // A GPU leaves one partial value per block, and folds those into a few totals that the host finishes.
  Buffer partials_;
  Buffer totals_;
  Buffer stripes_;
  Buffer on_host_;
  unsigned filled_totals_ = 0;
  std::vector<std::byte> next_record_;
  std::vector<KernelArgument> arguments_;
};

}  // namespace parterre::detail
