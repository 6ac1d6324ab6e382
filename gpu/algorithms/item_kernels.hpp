// Runs the kernels of gpu/kernels/items.h on any back end.
#pragma once

#include <type_traits>

#include "gpu/accelerator/process_group.hpp"
#include "gpu/device.hpp"
#include "gpu/host/threads.hpp"
#include "gpu/kernels/kernel_types.hpp"

namespace parterre::detail {
namespace on_host {

#pragma push_macro("PT_DEVICE")
#pragma push_macro("PT_GLOBAL")
#pragma push_macro("PT_BY_VALUE")
#undef PT_DEVICE
#undef PT_GLOBAL
#undef PT_BY_VALUE
#define PT_DEVICE inline
#define PT_GLOBAL
#define PT_BY_VALUE const
#define PT_ITEM_ENTRY inline
#define PT_ITEMS pt_long item
#define PT_TAKE_ITEM
#include "gpu/kernels/items.h"
#pragma pop_macro("PT_DEVICE")
#pragma pop_macro("PT_GLOBAL")
#pragma pop_macro("PT_BY_VALUE")

}  // namespace on_host

/// Names a kernel for ItemRunner::run.
// NOLINTBEGIN(bugprone-macro-parentheses): the name is part of a qualified one
#define PT_ITEM_KERNEL(name) \
  ::parterre::detail::ItemKernel<&::parterre::detail::on_host::name> { #name }
// NOLINTEND(bugprone-macro-parentheses)

template <auto Function, class Pointer = decltype(Function)>
struct ItemKernel {
  const char* name;
};

/// A buffer as a kernel's argument. It is no address on OpenCL.
template <class T = char>
T* elements_of(const Buffer& buffer) {
  return static_cast<T*>(buffer.handle());
}

class ItemRunner {
 public:
  /// `module` is from build_item_kernels, or null on the host. All three must outlive this.
  ItemRunner(Device& device, DeviceQueue& queue, Module* module) : device_(&device), queue_(&queue), module_(module) {}

  /// Queued.
  template <auto Function, class... Parameters>
  void run(ItemKernel<Function, void (*)(pt_long, Parameters...)> kernel, Index count,
           std::type_identity_t<Parameters>... arguments) const {
    if (count == 0) return;
    if (module_ != nullptr) {
      queue_->launch_with(module_->kernel(kernel.name), shape_for(count), count, arguments...);
      return;
    }
    share_out(count, min_items_per_thread, device_->info().host_threads, [&](int /*share*/, Index first, Index last) {
      for (Index item = first; item < last; ++item) Function(item, arguments...);
    });
  }

 private:
  static constexpr Index min_items_per_thread = 8192;

  [[nodiscard]] LaunchShape shape_for(Index count) const;

  Device* device_;
  DeviceQueue* queue_;
  Module* module_;
};

/// What comes before such kernels on a device.
inline constexpr const char* item_macros =
    "#define PT_ITEM_ENTRY PT_ENTRY\n"
    "#define PT_ITEMS pt_long items\n"
    "#define PT_TAKE_ITEM const pt_long item = PT_BLOCK_NUMBER * pt_block_size + PT_THREAD_NUMBER; "
    "if (item >= items) return;\n";

/// The text that a device compiles.
std::string item_source(Framework framework);
/// Collective. Not for the host.
Module& build_item_kernels(ProcessGroup& processes, Device& device);

}  // namespace parterre::detail
