#include "gpu/algorithms/item_kernels.hpp"

#include "gpu/kernels/kernel_texts.hpp"
#include "gpu/launch/launch_planning.hpp"

namespace parterre::detail {

std::string item_source(Framework framework) { return library_prelude(framework) + item_macros + items_text; }

Module& build_item_kernels(ProcessGroup& processes, Device& device) {
  const Framework framework = framework_of(device.info().backend);
  return processes.build_on(device, framework, "", {"Parterre's indexing kernels", item_source(framework)});
}

LaunchShape ItemRunner::shape_for(Index count) const {
  const Dim3 block{pt_block_size, 1, 1};
  return {linear_grid(ceil_div<Index>(count, pt_block_size), block, device_->info().limits), block};
}

}  // namespace parterre::detail
