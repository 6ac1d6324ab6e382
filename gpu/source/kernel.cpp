// Makes a Kernel: reads its text, and chooses its framework.
#include <cstdio>
#include <parterre/message.hpp>

#include "gpu/compile/files.hpp"
#include "gpu/source/kernel_state.hpp"
#include "util/fingerprint.hpp"

namespace parterre {
namespace detail {
namespace {

void choose_section(KernelState& kernel, std::map<Framework, KernelSection> sections) {
  AcceleratorState& accelerator = *kernel.accelerator;
  const std::vector<Framework> order = kernel.build.order(accelerator.device->info().backend);
  std::vector<Framework> without_device;
  for (const Framework framework : order) {
    if (!sections.contains(framework)) continue;
    kernel.queue = accelerator.queue_on(backend_of(framework));
    if (kernel.queue != nullptr) {
      kernel.framework = framework;
      kernel.section = std::move(sections[framework]);
      return;
    }
    without_device.push_back(framework);
  }
  std::vector<Framework> written;
  written.reserve(sections.size());
  for (const auto& entry : sections) written.push_back(entry.first);
  if (without_device.empty()) {
    misuse(kernel.name, " has sections for ", list_frameworks(written), ", but the frameworks of ", accelerator.label(),
           " or of the kernel are ", list_frameworks(order), "; add a section, or list another framework");
  }
  fail(Error::Kind::unsupported, kernel.name, " cannot run, as there is no device for ",
       list_frameworks(without_device),
       " in this build on this machine; see parterre-info --devices, or add and list a [cpp] section");
}

void warn(const ProcessGroup& processes, const std::string& warning) {
  if (processes.is_root()) std::fprintf(stderr, "parterre: warning: %s\n", warning.c_str());
}

/// Nobody has asked for the slow path, so it must not be silent.
void warn_of_copies(const KernelState& kernel) {
  const AcceleratorState& accelerator = *kernel.accelerator;
  if (kernel.queue == accelerator.queue.get() || !kernel.build.frameworks.empty()) return;
  warn(*accelerator.processes,
       concat(kernel.name, " has no section for the ", to_string(accelerator.device->info().backend),
              " back end, so it runs as ", to_string(kernel.framework),
              ", and each launch copies its arguments there and back; add a section, or list the framework"));
}

void launch_on(KernelState& kernel, QueueState& queue, const Arguments& arguments, const LaunchOptions& options) {
  std::vector<NamedData> found = look_up(arguments);
  for (const auto& [name, is_output, data] : found) {
    if (kernel.warned_of_foreign_memory || is_reachable(data.device, *queue.device)) continue;
    kernel.warned_of_foreign_memory = true;
    warn(data.shape.processes != nullptr ? *data.shape.processes : *kernel.accelerator->processes,
         concat("the argument \"", name, "\" of ", kernel.name,
                " belongs to another accelerator, so each launch copies it; make the kernel on that one"));
  }
  launch_kernel(kernel, queue, std::move(found), options);
}

std::shared_ptr<KernelState> make_kernel(const Accelerator& accelerator, const std::string& default_name,
                                         const KernelOptions& options, FunctionRef<std::string()> get_text) {
  const auto& owner = state_of(accelerator);
  auto kernel = std::make_shared<KernelState>(
      KernelState{owner, options.name.empty() ? default_name : options.name, owner->settings.build});
  ProcessGroup* const makers = makers_of(accelerator) != nullptr ? makers_of(accelerator) : owner->processes;
  makers->agree("kernels (does each host have the same file and the same devices?)", [&] {
    kernel->build.refine(options.frameworks, options.constants);
    choose_section(*kernel, read_sections(get_text(), kernel->name));
    return hash_of(concat(to_string(kernel->framework), kernel->section.body));
  });
  warn_of_copies(*kernel);
  return kernel;
}

}  // namespace
}  // namespace detail

Kernel Kernel::from_file(const Accelerator& accelerator, const std::string& path, const KernelOptions& options) {
  return Kernel(detail::make_kernel(accelerator, path, options, [&] {
    try {
      return detail::read_file(path);
    } catch (const Error& error) {
      detail::misuse(error.what(), "; give the path of a kernel file, or pass text to Kernel::from_text");
    }
  }));
}

Kernel Kernel::from_text(const Accelerator& accelerator, std::string_view text, const KernelOptions& options) {
  return Kernel(detail::make_kernel(accelerator, "kernel", options, [&] { return std::string(text); }));
}

const std::string& Kernel::name() const { return state_->name; }
Framework Kernel::framework() const { return state_->framework; }

void Kernel::launch(const Arguments& arguments, const LaunchOptions& options) const {
  detail::launch_on(*state_, *state_->accelerator->queue, arguments, options);
}

void Kernel::launch(const Queue& queue, const Arguments& arguments, const LaunchOptions& options) const {
  if (state_of(queue).device != state_->accelerator->device) {
    detail::misuse(name(), " was launched on a queue of another accelerator; use one of ",
                   state_->accelerator->label());
  }
  detail::launch_on(*state_, state_of(queue), arguments, options);
}

}  // namespace parterre
