#include "core/stencil/halos.hpp"

#include <parterre/message.hpp>

#include "core/array_state.hpp"
#include "core/profile/scope.hpp"

namespace parterre::detail {
namespace {

bool serves(const Halo& filled, const Halo& wanted) {
  if (wanted.corners && !filled.corners) return false;
  for (int d = 0; d < wanted.width.size(); ++d) {
    if (wanted.width[d] == 0) continue;
    if (filled.width[d].low < wanted.width[d].low || filled.width[d].high < wanted.width[d].high ||
        filled.boundary[d] != wanted.boundary[d]) {
      return false;
    }
  }
  return true;
}

}  // namespace

const CompiledHalo& StencilHalos::compiled(std::span<const StencilArray> arrays) {
  if (const auto found = exchanges_.find(due_); found != exchanges_.end()) return found->second;
  Context& context = arrays.front().state->context();
  const int node = arrays.front().state->group().node();
  CompiledHalo exchange{nullptr, std::vector<std::vector<FixedCells>>(arrays.size())};
  std::vector<TransferPart> parts;
  for (int k = 0; k < program_->arrays(); ++k) {
    if (due_[k] == nullptr) continue;
    const Distribution& distribution = arrays[k].state->distribution();
    const Operand operand{&program_->fields[k].layout, k};
    parts.push_back({plan_halo(distribution, *due_[k], node), operand, operand, program_->fields[k].type});
    exchange.fixed[k] = plan_fixed_cells(distribution, *due_[k], node);
  }
  try {
    exchange.transfer =
        std::make_shared<Transfer>(compile_transfer(parts, Delivery::beside_queue, *context.device, *context.queue));
    context.exchanger->reserve(*exchange.transfer);
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::out_of_memory) throw;
    fail(error.kind(), "run_stencil has no room for the exchange buffers of ", arrays.front().state->label, ": ",
         error.what(), "; use a smaller .fuse or a smaller size");
  }
  return exchanges_[due_] = std::move(exchange);
}

void StencilHalos::prepare(std::span<const StencilArray> arrays, std::span<const Wish> wishes) {
  due_.clear();
  for (const Wish& wish : wishes) due_.push_back(wish.halo);
  if (std::ranges::count(due_, nullptr) < std::ssize(due_)) compiled(arrays);
}

Exchange StencilHalos::start(std::span<const StencilArray> arrays, std::span<const Wish> wishes, bool& is_in_flight) {
  due_.clear();
  for (int k = 0; k < program_->arrays(); ++k) {
    const auto [halo, of_kept_cells] = wishes[k];
    const auto [filled, is_stale] = states_[k];
    const bool is_good =
        halo == nullptr || (filled != nullptr && serves(*filled, *halo) && (!is_stale || of_kept_cells));
    due_.push_back(is_good ? nullptr : halo);
  }
  is_in_flight = false;
  if (std::ranges::count(due_, nullptr) == std::ssize(due_)) return {};

  const CompiledHalo& exchange = compiled(arrays);
  Context& context = arrays.front().state->context();
  const ProfileScope scope(
      context, "halo of stencil", [&] { return context.profile->row(context.profile->open_row).name; },
      ProfileScope::Role::part);
  for (int k = 0; k < program_->arrays(); ++k) {
    if (due_[k] == nullptr) continue;
    // Fixed values stay from one exchange to the next.
    if (std::exchange(states_[k], {due_[k]}).filled == due_[k]) continue;
    for (const FixedCells& fixed : exchange.fixed[k]) {
      const Sides<BorderRule>& rules = program_->fields[k].rules[fixed.dimension];
      const BorderRule& rule = fixed.high_side ? rules.high : rules.low;
      fill_patch(*arrays[k].state, fixed.cells, fixed.negated ? &rule.negated_value : &rule.value);
    }
  }
  is_in_flight = !exchange.transfer->receives.empty();
  const TemplateState& owner = *arrays.front().state->owner;
  return {owner.nodes.context, context.exchanger->start(owner.group().communicator(), exchange.transfer, arrays.size(),
                                                        [&](std::size_t k) { return arrays[k].state->storage; })};
}

}  // namespace parterre::detail
