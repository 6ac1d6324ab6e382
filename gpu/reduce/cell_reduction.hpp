// Generates and plans the kernel that reduces stored numbers with operators that it can describe.
#pragma once

#include <parterre/gpu/builtin_reduction.hpp>
#include <string>

#include "gpu/accelerator/process_group.hpp"
#include "gpu/device.hpp"
#include "gpu/kernels/kernel_types.hpp"

namespace parterre::detail {

/// A non-empty grid of elements, which are the items of a copy. Its destination is where they would lie in the order
/// that location reductions follow.
struct Cells {
  MemoryHandle memory = nullptr;
  RegionCopy grid;
};

/// In as few dimensions as possible, but at least one. The destination counts positions, not bytes.
pt_region merged_cells(const Cells& cells);

struct CellLaunch {
  LaunchShape shape;
  pt_region region;
  pt_tiling tiling;
};

Index max_cell_blocks(const LaunchLimits& limits);
CellLaunch plan_cells(const Cells& cells, const LaunchLimits& limits);

/// The entry points of gpu/kernels/reduce.h and fold.h.
struct CellKernels {
  KernelHandle reduce;
  KernelHandle fold;
};

/// Short, and different for reductions that need different kernels.
std::string key_of(const BuiltinReduction& reduction);
/// Its types and functions, to follow library_prelude().
std::string operator_source(const BuiltinReduction& reduction);
/// Both, followed by the text of `kernels`.
std::string reduction_source(const BuiltinReduction& reduction, Framework framework, const char* kernels);
/// The same for a kernel that feeds each operator values of its own type, with pt_feed0, pt_feed1, ... in place of
/// pt_add.
std::string feeding_source(std::span<const BuiltinOperator> operators, Framework framework);
/// Collective. Throws on all unless their reductions are the same, and every device can do them.
CellKernels build_cell_kernels(ProcessGroup& processes, Device& device, const BuiltinReduction& reduction);
/// Likewise, the entry point of gpu/kernels/rows.h.
KernelHandle build_row_kernel(ProcessGroup& processes, Device& device, const BuiltinReduction& reduction);

}  // namespace parterre::detail
