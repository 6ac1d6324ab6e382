// Generates and plans the kernel that reduces stored numbers with Parterre's own operators.
#pragma once

#include <parterre/gpu/builtin_reduction.hpp>
#include <string>

#include "gpu/device.hpp"
#include "gpu/kernel_types.hpp"

namespace parterre::detail {

/// A non-empty grid of numbers. Their positions count in row-major order.
struct Cells {
  MemoryHandle memory = nullptr;
  Dims<Index> counts;
  Index element_bytes = 0;
  StridedBytes where;
};

struct CellLaunch {
  LaunchShape shape;
  pt_region region;
  pt_tiling tiling;
};

Index max_cell_blocks(const LaunchLimits& limits);
CellLaunch plan_cells(const Cells& cells, const LaunchLimits& limits);

/// The entry points of gpu/kernels/reduce.h.
struct CellKernels {
  KernelHandle reduce;
  KernelHandle fold;
};

/// Short, and different for reductions that need different kernels.
std::string key_of(const BuiltinReduction& reduction);
std::string reduction_source(const BuiltinReduction& reduction, Framework framework);
CellKernels build_cell_kernels(Device& device, const BuiltinReduction& reduction);

}  // namespace parterre::detail
