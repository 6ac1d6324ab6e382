#include <parterre/core/forall.hpp>
#include <parterre/core/reduce.hpp>
#include <parterre/message.hpp>

#include "comm/job.hpp"
#include "core/template_state.hpp"

namespace parterre::detail {
namespace {

LocalLoop local_loop(const LoopDomain& domain, const LoopOptions& options) {
  return {domain.pieces, domain.owner->owned.back().begin, options};
}

}  // namespace

void forall(const LoopDomain& domain, const ErasedForall& body, const LoopOptions& options) {
  const Context& context = domain.owner->context();
  check_loop(*context.device, body.kernels, options);
  or_abort([&] { run_forall(*context.device, *context.queue, local_loop(domain, options), body); });
}

ReductionState::ReductionState(const Nodes& nodes, const ErasedReducer& reducer)
    : context_(state_of(nodes).context), reducer_(reducer), local_(context_->reductions.take()) {
  local_->start(reducer);
}

ReductionState::~ReductionState() { context_->reductions.give_back(std::move(local_)); }

void ReductionState::add(const LoopDomain& domain, const ErasedReduce& body, const LoopOptions& options) {
  if (&domain.owner->context() != context_.get()) {
    misuse("a loop was added to a Reduction of another Runtime; create the Reduction from the template's nodes()");
  }
  check_loop(*context_->device, body.kernels, options);
  or_abort([&] { local_->add(*context_->device, *context_->queue, local_loop(domain, options), body); });
}

void ReductionState::take_result(void* value) {
  or_abort([&] { local_->take_result(*context_->queue, value); });
  context_->communicator.all_reduce(
      {static_cast<std::byte*>(value), reducer_.value_bytes},
      [&](void* earlier, const void* later) { reducer_.combine(reducer_.reducer, earlier, later); });
}

}  // namespace parterre::detail
