#include <parterre/core/forall.hpp>
#include <parterre/core/reduce.hpp>
#include <parterre/message.hpp>

#include "comm/agreement.hpp"
#include "comm/job.hpp"
#include "core/array_state.hpp"
#include "gpu/compile/files.hpp"

namespace parterre::detail {
namespace {

LocalLoop local_loop(const LoopDomain& domain, const LoopOptions& options) {
  return {domain.pieces, domain.owner->owned.back().begin, options};
}

/// Collective.
const CellKernels& agreed_kernels(Context& context, const BuiltinReduction& builtin) {
  const std::string key = key_of(builtin);
  if (const auto found = context.cell_kernels.find(key); found != context.cell_kernels.end()) return found->second;
  CellKernels kernels;
  agree(context.communicator, "arguments to reduce", [&] {
    kernels = build_cell_kernels(*context.device, builtin);
    return hash_of(key);
  });
  return context.cell_kernels[key] = kernels;
}

}  // namespace

void forall(const LoopDomain& domain, const ErasedForall& body, const LoopOptions& options) {
  const Context& context = domain.owner->context();
  check_loop(*context.device, options);
  check_runs_lambda(*context.device, body.kernels.flat);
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
  check_loop(*context_->device, options);
  check_runs_lambda(*context_->device, body.kernels.flat);
  or_abort([&] { local_->add(*context_->device, *context_->queue, local_loop(domain, options), body); });
}

void ReductionState::add_cells(const ArrayState& array, const Box& section, const BuiltinReduction& builtin,
                               const ErasedReduce& on_host, const LoopOptions& options) {
  Device& device = *context_->device;
  check_loop(device, options);
  const LoopDomain domain = local_domain(array.owner, section);
  if (device.is_host()) {
    or_abort([&] { local_->add(device, *context_->queue, local_loop(domain, options), on_host); });
    return;
  }
  const CellKernels& kernels = agreed_kernels(*context_, builtin);
  if (domain.pieces.empty()) return;
  const Box& piece = domain.pieces.front();
  const Placed placed = place(array.layout, piece);
  const Cells cells{
      array.storage->handle(), counts(piece), array.layout.element_bytes, {0, placed.offset, placed.strides}};
  or_abort([&] { local_->add_cells(device, *context_->queue, kernels, cells); });
}

void ReductionState::take_result(void* value) {
  or_abort([&] { local_->take_result(*context_->queue, value); });
  context_->communicator.all_reduce(
      {static_cast<std::byte*>(value), reducer_.value_bytes},
      [&](void* earlier, const void* later) { reducer_.combine(reducer_.reducer, earlier, later); });
}

}  // namespace parterre::detail
