#pragma once

#include <map>
#include <memory>
#include <parterre/gpu/kernel.hpp>

#include "gpu/accelerator/state.hpp"
#include "gpu/source/parameters.hpp"
#include "gpu/source/sections.hpp"

namespace parterre::detail {

/// A kernel, compiled for one signature.
struct KernelVariant {
  std::vector<Parameter> parameters;
  KernelHandle handle;
};

struct KernelState {
  std::shared_ptr<AcceleratorState> accelerator;
  std::string name;
  BuildSettings build{};
  Framework framework = Framework::cpp;
  KernelSection section{};
  /// On the framework's device.
  QueueState* queue = nullptr;
  std::map<std::string, KernelVariant> variants{};
  bool warned_of_foreign_memory = false;
};

/// The whole program for one signature.
Source generate_source(const KernelState& kernel, std::span<const NamedData> arguments,
                       std::span<const Parameter> parameters);

/// Turns each host array into the buffer that holds its copy.
void find_mapped(const AcceleratorState& accelerator, std::span<NamedData> arguments);

/// `own_queue` belongs to the kernel's accelerator.
void launch_kernel(KernelState& kernel, QueueState& own_queue, std::vector<NamedData> arguments,
                   const LaunchOptions& options);

}  // namespace parterre::detail
