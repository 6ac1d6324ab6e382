#include "core/runtime/group.hpp"

#include <parterre/message.hpp>

#include "comm/agreement.hpp"
#include "comm/collective_build.hpp"
#include "core/profile/scope.hpp"
#include "gpu/kernels/kernel_texts.hpp"

namespace parterre::detail {

Group::Group(Context& context, Members members)
    : context_(&context),
      runtime_(&context.communicator),
      members_(std::move(members)),
      node_(members_.node_of(runtime_->rank())),
      is_everyone_(members_.fingerprint() == Members(runtime_->size()).fingerprint()) {}

void Group::check_member(std::string_view call) const {
  runtime_->check_open();
  if (has_this_rank()) return;
  misuse(call, " was called on rank ", runtime_->rank(), ", which is not among its ", counted(members_.size(), "node"),
         "; call it within pt::task(nodes, ...), or gmove the data to nodes that include this rank");
}

Communicator& Group::communicator() {
  runtime_->check_open();
  if (is_everyone_) return *runtime_;
  if (!own_) own_ = std::make_unique<Communicator>(*runtime_, members_);
  return *own_;
}

void Group::announce(FunctionRef<std::string()> describe) {
  if (context_->checker && has_this_rank()) context_->checker->compare_calls(*this, describe());
}

void Group::run_kernel(const std::string& name, std::int64_t bytes, FunctionRef<void()> launch) {
  const ProfileScope scope(*context_, "kernel", [&] { return name; });
  scope.add_bytes(bytes);
  launch();
}

void Group::agree(std::string_view subject, FunctionRef<std::uint64_t()> work) {
  announce([&] {
    constexpr std::string_view prefix = "arguments to ";
    return subject.starts_with(prefix) ? std::string(subject.substr(prefix.size()))
                                       : concat("a call that compares the ", subject);
  });
  if (has_this_rank()) {
    detail::agree(communicator(), subject, work);
  } else {
    work();
  }
}

Module& Group::build_on(Device& device, Framework framework, const std::string& command, const Source& source) {
  announce([] { return "a call that builds device code"; });
  if (has_this_rank()) build_collectively(communicator(), device, framework, command, &source);
  return device.build(framework, command, source);
}

Module& Group::build(Framework framework, const std::string& command, const Source& source) {
  return build_on(*context_->device, framework, command, source);
}

Module& Group::library_module(const std::string& name, FunctionRef<std::string()> text) {
  if (const auto found = library_modules_.find(name); found != library_modules_.end()) return *found->second;
  const Framework framework = framework_of(context_->device->info().backend);
  return *(library_modules_[name] = &build(framework, "", {name, library_prelude(framework) + text()}));
}

void Group::all_reduce(std::span<std::byte> value, FunctionRef<void(void*, const void*)> combine) {
  if (has_this_rank()) communicator().all_reduce(value, combine);
}

}  // namespace parterre::detail
