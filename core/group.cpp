#include "core/group.hpp"

#include <parterre/message.hpp>

#include "comm/agreement.hpp"

namespace parterre::detail {

Group::Group(Communicator& runtime, Members members)
    : runtime_(&runtime),
      members_(std::move(members)),
      node_(members_.node_of(runtime.rank())),
      is_everyone_(members_.fingerprint() == Members(runtime.size()).fingerprint()) {}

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

void Group::agree(std::string_view subject, FunctionRef<std::uint64_t()> work) {
  if (has_this_rank()) {
    detail::agree(communicator(), subject, work);
  } else {
    work();
  }
}

void Group::all_reduce(std::span<std::byte> value, FunctionRef<void(void*, const void*)> combine) {
  if (has_this_rank()) communicator().all_reduce(value, combine);
}

}  // namespace parterre::detail
