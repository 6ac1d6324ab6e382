#include "gpu/loops.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <parterre/message.hpp>

#include "gpu/host/threads.hpp"
#include "gpu/launch_planning.hpp"

namespace parterre::detail {
namespace {

constexpr unsigned max_totals = 64;
constexpr Index partials_per_fold_block = Index{4} * default_block_size;
constexpr std::size_t cache_line = 128;

KernelHandle kernel_for(const LoopLaunch& launch, const LoopKernels& kernels) {
  if (std::holds_alternative<FlatPlan>(launch.plan)) return {kernels.flat};
  return {launch.dense ? kernels.dense : kernels.mapped};
}

KernelArgument plan_argument(const LoopLaunch& launch) {
  return std::visit([](const auto& plan) { return by_value(plan); }, launch.plan);
}

/// Lowers the block size to what the body's registers allow. The default size suits any kernel.
LoopLaunch plan_piece(Device& device, const Box& piece, const LocalLoop& loop, const LoopKernels& kernels) {
  const LaunchLimits& limits = device.info().limits;
  LoopOptions options = loop.options;
  if (options.block_size > static_cast<int>(default_block_size)) {
    for (const void* kernel : {kernels.dense, kernels.mapped, kernels.flat}) {
      const unsigned most = device.max_block_size(kernel) / limits.warp_size * limits.warp_size;
      options.block_size = std::min(options.block_size, static_cast<int>(most));
    }
  }
  return plan_loop(piece, loop.aligned_index, limits, options);
}

Index block_count(const LoopLaunch& launch) { return Index{launch.shape().grid.x} * launch.shape().grid.y; }

}  // namespace

void check_gpu_demand(const Device& device, bool require_gpu) {
  if (require_gpu && !device.info().is_gpu) {
    fail(Error::Kind::unsupported, "require_gpu is set, but this work would run on the CPU (",
         to_string(device.info().backend), " back end); run where parterre-info shows a GPU, or drop the option");
  }
}

void check_runs_lambda(const Device& device, const void* kernel) {
  if (device.info().backend == Backend::opencl) {
    fail(Error::Kind::unsupported,
         "a loop cannot run on the opencl back end, which cannot call C++; write it as a pt::Kernel with an [opencl] "
         "section, or choose another back end, for instance with PARTERRE_BACKEND=host");
  }
  if (!device.is_host() && kernel == nullptr) {
    fail(Error::Kind::unsupported, "a loop cannot run on the ", to_string(device.info().backend),
         " back end, because no device compiler built its file; list the file in parterre_device_sources() in "
         "CMake, or run on the CPU with PARTERRE_BACKEND=host");
  }
}

void check_loop(const Device& device, const LoopOptions& options) {
  check_loop_options(options, device.info().limits);
  check_gpu_demand(device, options.require_gpu);
}

void run_forall(Device& device, DeviceQueue& queue, const LocalLoop& loop, const ErasedForall& body) {
  for (const Box& piece : loop.pieces) {
    if (device.is_host()) {
      for_each_tile(piece, device.info().host_threads,
                    [&](int /*thread*/, const Box& tile) { body.run_tile(body.body, tile.begin()); });
    } else {
      const LoopLaunch launch = plan_piece(device, piece, loop, body.kernels);
      queue.launch(kernel_for(launch, body.kernels), launch.shape(),
                   std::array{plan_argument(launch), KernelArgument{body.body}});
    }
  }
}

void LocalReduction::start(const ErasedReducer& reducer) {
  reducer_ = reducer;
  thread_totals_.clear();
  filled_totals_ = 0;
}

void LocalReduction::add(Device& device, DeviceQueue& queue, const LocalLoop& loop, const ErasedReduce& body) {
  if (loop.pieces.empty()) return;
  if (device.is_host()) {
    add_on_host(device, loop, body);
  } else {
    add_on_gpu(device, queue, loop, body);
  }
}

void LocalReduction::add_on_host(const Device& device, const LocalLoop& loop, const ErasedReduce& body) {
  const int threads = device.info().host_threads;
  const std::size_t spacing = round_up(reducer_.value_bytes, cache_line);
  if (thread_totals_.empty()) {
    thread_totals_.resize(threads * spacing);
    for (int thread = 0; thread < threads; ++thread) {
      std::memcpy(&thread_totals_[thread * spacing], reducer_.identity, reducer_.value_bytes);
    }
  }
  for (const Box& piece : loop.pieces) {
    for_each_tile(piece, threads, [&](int thread, const Box& tile) {
      body.reduce_tile(body.body, tile.begin(), reducer_.reducer, &thread_totals_[thread * spacing]);
    });
  }
}

void LocalReduction::add_on_gpu(Device& device, DeviceQueue& queue, const LocalLoop& loop, const ErasedReduce& body) {
  std::vector<LoopLaunch> launches;
  Index partial_count = 0;
  for (const Box& piece : loop.pieces) {
    launches.push_back(plan_piece(device, piece, loop, body.kernels));
    partial_count += block_count(launches.back());
  }
  partials_.reserve(device, partial_count * reducer_.value_bytes);
  reserve_totals(device);

  const KernelArgument reducer{reducer_.reducer};
  const KernelArgument identity{reducer_.identity};
  std::byte* next_partial = partials_.address();
  for (const LoopLaunch& launch : launches) {
    queue.launch(
        kernel_for(launch, body.kernels), launch.shape(),
        std::array{plan_argument(launch), KernelArgument{body.body}, reducer, identity, by_value(next_partial)});
    next_partial += block_count(launch) * reducer_.value_bytes;
  }

  const auto blocks = static_cast<unsigned>(std::min(
      {ceil_div(partial_count, partials_per_fold_block), Index{max_totals}, Index{device.info().limits.max_grid.x}}));
  queue.launch({body.fold_kernel}, {{blocks, 1, 1}, {default_block_size, 1, 1}},
               std::array{reducer, identity, by_value(partials_.handle()), by_value(partial_count),
                          by_value(totals_.handle()), by_value(filled_totals_)});
  filled_totals_ = std::max(filled_totals_, blocks);
}

void LocalReduction::add_cells(Device& device, DeviceQueue& queue, const CellKernels& kernels, const Cells& cells) {
  const CellLaunch launch = plan_cells(cells, device.info().limits);
  const Index blocks = launch.shape.grid.x;
  partials_.reserve(device, max_cell_blocks(device.info().limits) * reducer_.value_bytes);
  reserve_totals(device);
  const KernelArgument identity{reducer_.identity, reducer_.value_bytes};
  queue.launch(kernels.reduce, launch.shape,
               std::array{by_value(launch.region), by_value(launch.tiling), by_value(cells.memory), identity,
                          by_value((blocks > 1 ? partials_ : totals_).handle())});
  if (blocks > 1) {
    queue.launch(kernels.fold, {{}, launch.shape.block},
                 std::array{by_value(partials_.handle()), by_value(blocks), identity, by_value(totals_.handle())});
  }
  filled_totals_ = 1;
}

void LocalReduction::reserve_totals(Device& device) {
  totals_.reserve(device, max_totals * reducer_.value_bytes);
  totals_on_host_.reserve(device, max_totals * reducer_.value_bytes, MemoryKind::pinned);
}

void LocalReduction::take_result(DeviceQueue& queue, void* value) {
  const std::size_t bytes = reducer_.value_bytes;
  std::memcpy(value, reducer_.identity, bytes);
  for (std::size_t at = 0; at < thread_totals_.size(); at += round_up(bytes, cache_line)) {
    reducer_.combine(reducer_.reducer, value, &thread_totals_[at]);
  }
  if (filled_totals_ > 0) queue.download(totals_on_host_.address(), totals_.at(), filled_totals_ * bytes);
  queue.finish();
  for (unsigned k = 0; k < filled_totals_; ++k) {
    reducer_.combine(reducer_.reducer, value, totals_on_host_.address() + k * bytes);
  }
  start(reducer_);
}

}  // namespace parterre::detail
