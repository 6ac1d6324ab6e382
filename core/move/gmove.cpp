#include "core/move/gmove.hpp"

#include <algorithm>
#include <parterre/core/intrinsics.hpp>
#include <parterre/message.hpp>

#include "comm/job.hpp"
#include "core/profile/scope.hpp"
#include "templates/move_plan.hpp"
#include "util/fingerprint.hpp"

namespace parterre::detail {
namespace {

// A large move goes in rounds, which share their buffers.
constexpr Index bytes_per_round = Index{4} << 20;
constexpr Index max_rounds = 8;

TransferPlan plan_between(const Group& group, const ErasedSection& to, const ErasedSection& from,
                          const Pairing& pairing) {
  const auto side = [](const ErasedSection& section) {
    return MoveSide{&section.array->distribution(), &section.array->group().members(), section.box};
  };
  return plan_move(side(to), side(from), pairing, group.members(), to.array->context().communicator.rank());
}

std::shared_ptr<const Transfer> compile_move(const Group& group, TransferPlan plan, const ArrayState& to,
                                             const ArrayState& from, Delivery delivery) {
  const TransferPart part{
      std::move(plan), {&from.layout, 0, !from.strides_fingerprint}, {&to.layout, 1, !to.strides_fingerprint}};
  return to.context().exchanger->compile({&part, 1}, delivery, group.members());
}

/// The same on all ranks.
int round_count(const Group& group, const ErasedSection& to, const ErasedSection& from) {
  if (may_share_cells(*to.array, *from.array) || group.members().size() == 1) return 1;
  const Index nodes = std::min(product(to.array->distribution().parts()), product(from.array->distribution().parts()));
  const Index share = cell_count(from.box) / nodes;
  return static_cast<int>(std::clamp<Index>(share / ceil_div(bytes_per_round, to.array->element.bytes), 1, max_rounds));
}

/// Without the strides of wrapped arrays.
std::uint64_t move_key(const ErasedSection& to, const ErasedSection& from, bool reverses, int count) {
  return fingerprint_of(fingerprint(to), fingerprint(from), may_share_cells(*to.array, *from.array) ? 1 : 0,
                        reverses ? 1 : 0, count);
}

/// With them. It may differ between ranks.
std::uint64_t work_move_key(const ErasedSection& to, const ErasedSection& from, bool reverses, int count) {
  return fingerprint_of(move_key(to, from, reverses, count), to.array->layout_fingerprint(),
                        from.array->layout_fingerprint());
}

std::uint64_t with_options(std::uint64_t key, const MoveOptions& options) {
  for (const int d : options.along) key = fingerprint_of(key, d);
  return key;
}

Rounds compile_rounds(const Group& group, const ErasedSection& to, const ErasedSection& from, const Pairing& pairing,
                      int count) {
  const TransferPlan plan = plan_between(group, to, from, pairing);
  const Delivery delivery = may_share_cells(*to.array, *from.array) ? Delivery::deferred : Delivery::in_order;
  Rounds rounds;
  for (int round = 0; round < count; ++round)
    rounds.push_back(compile_move(group, slice_of(plan, round, count), *to.array, *from.array, delivery));
  return rounds;
}

Exchange start_round(Group& group, std::shared_ptr<const Transfer> transfer, const ArrayState& to,
                     const ArrayState& from, Completion completion,
                     std::function<void(PendingExchange&)> deliver = {}) {
  return {to.owner->nodes.context, or_abort([&] {
            auto pending = to.context().exchanger->start(
                group.communicator(), std::move(transfer), 2,
                [&](std::size_t k) { return (k == 0 ? from : to).storage; }, completion);
            pending->deliver = std::move(deliver);
            return pending;
          })};
}

/// With their buffers, so that a shortage shows now.
Rounds compile_checked(const Group& group, const ErasedSection& to, const ErasedSection& from, const Pairing& pairing,
                       int count, const char* call) {
  try {
    Rounds rounds = compile_rounds(group, to, from, pairing, count);
    for (const auto& transfer : rounds) to.array->context().exchanger->reserve(*transfer);
    return rounds;
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::out_of_memory) throw;
    fail(error.kind(), call, " has no room for the exchange buffers of ", to.array->label, ": ", error.what(),
         "; move smaller sections, one after another");
  }
}

/// Runs all but the last round, and starts that one. The ranks compare their arguments if the call `blocks`, or has to
/// plan.
Exchange start_cached(const ErasedSection& to, const ErasedSection& from, const char* call, bool reverses, bool blocks,
                      const MoveOptions& options = {}) {
  const auto pairing = [&] {
    return reverses ? pair_dimensions(to, from, call, true) : pair_for_gmove(to, from, options, call);
  };
  Group& group = group_of_both(to, from, call);
  if (!group.has_this_rank()) {
    pairing();
    return {};
  }
  to.array->context().communicator.check_open();
  group.announce([&] { return concat(call, " to ", identify(to), " from ", identify(from)); });
  const ProfileScope scope(group.context(), call,
                           [&] { return concat(names_of(*from.array), " to ", names_of(*to.array)); });
  const int count = blocks ? round_count(group, to, from) : 1;
  std::uint64_t key = with_options(move_key(to, from, reverses, count), options);
  // Ranks that are not among the nodes of a wrapped array cannot know whether its strides are those of an earlier one.
  bool is_known_to_all = true;
  for (const ArrayState* array : {to.array.get(), from.array.get()}) {
    if (&array->group() == &group) key = mix(key, array->layout_fingerprint());
    is_known_to_all = is_known_to_all && (&array->group() == &group || !array->strides_fingerprint);
  }
  const Rounds* rounds = is_known_to_all ? group.moves.find(key) : nullptr;
  if (rounds == nullptr || blocks) {
    Rounds compiled;
    group.agree(concat("arguments to ", call), [&] {
      if (rounds == nullptr) compiled = compile_checked(group, to, from, pairing(), count, call);
      return key;
    });
    if (rounds == nullptr) rounds = &group.moves.insert(key, std::move(compiled));
  }
  Exchange exchange;
  for (const auto& transfer : *rounds) {
    exchange.wait();
    exchange = start_round(group, transfer, *to.array, *from.array, blocks ? Completion::at_once : Completion::later);
  }
  return exchange;
}

/// Through a work array that is spread over the nodes of `to`.
void repeat_from_host(const ErasedSection& to, const HostSpan& from, const Dims<Index>& shape,
                      const MoveOptions& options) {
  Group& group = to.array->group();
  if (!group.has_this_rank() || cell_count(to.box) == 0) return;
  const ErasedSection profile = or_abort([&] {
    return make_scratch(to.array->owner->nodes.context, group, spread_over(group.members().size(), shape),
                        to.array->element);
  });
  assign_section(profile, from.data, from.size);
  start_move(group, to, profile, pair_for_gmove(to, profile, options, "gmove"), Delivery::in_order, {}).wait();
}

void set_from_host(const ErasedSection& to, const HostSpan& from, const MoveOptions& options) {
  Dims<Index> shape;
  to.array->group().agree("arguments to gmove", [&] {
    shape = host_shape(from.size, to, false, options, "gmove");
    return with_options(mix(fingerprint(to), shape), options);
  });
  if (from.size == 1) {
    fill_section(to, from.data);
  } else if (options.along.empty()) {
    assign_section(to, from.data, from.size);
  } else {
    repeat_from_host(to, from, shape, options);
  }
}

Exchange start_any(const MoveOperand& to, const MoveOperand& from, const MoveOptions& options, bool waits) {
  if (const auto* values = std::get_if<HostSpan>(&from)) {
    set_from_host(std::get<ErasedSection>(to), *values, options);
    return {};
  }
  const auto& source = std::get<ErasedSection>(from);
  const auto* values = std::get_if<HostSpan>(&to);
  if (values == nullptr) {
    const auto& destination = std::get<ErasedSection>(to);
    const auto start = [&] { return start_cached(destination, source, "gmove", false, waits, options); };
    if (waits) return start();
    const Checker* const checker = group_of_both(destination, source, "gmove").context().checker.get();
    return checker != nullptr ? checker->start_move(destination, source, start) : start();
  }
  source.array->group().check_member("gmove to a host container");
  source.array->group().agree("arguments to gmove", [&] {
    return mix(fingerprint(source), host_shape(values->size, source, true, options, "gmove"));
  });
  if (!waits) return start_gather(source, *values, Completion::later);
  gather_section(source, values->data, values->size);
  return {};
}

}  // namespace

Group& group_of_both(const ErasedSection& one, const ErasedSection& other, std::string_view call) {
  Context& context = one.array->context();
  if (&context != &other.array->context()) {
    misuse(call, " got arrays of different runtimes; make them on sections of one Runtime's nodes");
  }
  return context.union_of(one.array->group(), other.array->group());
}

Exchange start_move(Group& group, const ErasedSection& to, const ErasedSection& from, const Pairing& pairing,
                    Delivery delivery, std::function<void(PendingExchange&)> deliver, Completion completion) {
  return or_abort([&] {
    const std::uint64_t key = fingerprint_of(work_move_key(to, from, false, 1), pairing, static_cast<int>(delivery));
    const Rounds& rounds = group.work_moves.find_or_insert(key, [&] {
      TransferPlan plan = plan_between(group, to, from, pairing);
      if (plan.sends.empty() && plan.receives.empty() && plan.local.empty()) return Rounds();
      return Rounds{compile_move(group, std::move(plan), *to.array, *from.array, delivery)};
    });
    if (rounds.empty()) {
      group.communicator().begin_exchange();
      return Exchange();
    }
    return start_round(group, rounds.front(), *to.array, *from.array, completion, std::move(deliver));
  });
}

void move_once(Group& group, const ErasedSection& to, const ErasedSection& from, bool reverses) {
  const int count = round_count(group, to, from);
  const Rounds& rounds = *or_abort([&] {
    return &group.work_moves.find_or_insert(work_move_key(to, from, reverses, count), [&] {
      return compile_rounds(group, to, from, pair_dimensions(to, from, "a move", reverses), count);
    });
  });
  for (const auto& transfer : rounds) start_round(group, transfer, *to.array, *from.array, Completion::at_once).wait();
}

void gmove(const MoveOperand& to, const MoveOperand& from, const MoveOptions& options) {
  start_any(to, from, options, true).wait();
}

Exchange start_gmove(const MoveOperand& to, const MoveOperand& from, const MoveOptions& options) {
  return start_any(to, from, options, false);
}

void transpose(const ErasedSection& to, const ErasedSection& from) {
  start_cached(to, from, "transpose", true, true).wait();
}

}  // namespace parterre::detail
