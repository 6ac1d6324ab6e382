// The entry points: finds a call's plan, or makes it.
#include <parterre/message.hpp>

#include "core/array/array_state.hpp"
#include "core/check/array_watch.hpp"
#include "core/move/gmove.hpp"
#include "core/stencil/analysis/checks.hpp"
#include "core/stencil/plan.hpp"
#include "core/stencil/reference/interpreter.hpp"
#include "util/fingerprint.hpp"

namespace parterre::detail {
namespace {

std::uint64_t mix_boundary(std::uint64_t all, const Boundary& boundary) {
  all = mix(all, static_cast<std::uint64_t>(kind_of(boundary)));
  if (kind_of(boundary) != BoundaryKind::fixed) return all;
  const FixedValue& value = fixed_value_of(boundary);
  for (const std::byte byte : value.bytes) all = mix(all, static_cast<std::uint64_t>(byte));
  return mix(all, static_cast<std::uint64_t>(value.type.value_or(Number::u8)));
}

std::uint64_t mix_argument(std::uint64_t all, const Binding& binding, int number, const Dims<Scale>& scales) {
  const Argument& argument = binding.arguments[number];
  all = fingerprint_of(all, static_cast<std::uint64_t>(argument.given.type), argument.components,
                       2 * binding.first_sharing(number) + (argument.given.is_const ? 1 : 0));
  for (const int axis : argument.axes) all = mix(all, axis);
  for (const auto& [multiplier, divisor] : scales) all = mix(all, multiplier - divisor);
  if (argument.is_temporary) return all;
  const ArrayState& array = *argument.given.array;
  const bool is_at_home = &array.context() == &binding.arrays.front().state->context();
  for (const Sides<Boundary>& sides : array.boundary) all = mix_boundary(mix_boundary(all, sides.low), sides.high);
  return fingerprint_of(all, array.layout_fingerprint(), is_at_home ? 1 : 0);
}

/// Of all that a plan and its checks depend on. The same on all ranks.
std::uint64_t plan_key(const Trace& trace, const Binding& binding, const StencilOptions& options) {
  std::uint64_t all = fingerprint_of(static_cast<std::uint64_t>(options.border), options.section.box, options.fuse,
                                     options.cells_per_thread, static_cast<std::uint64_t>(options.tune),
                                     options.max_scratch_bytes, options.fuse_stages ? 1 : 0);
  for (const Index extent : options.tile) all = mix(all, extent);
  for (const AnyProbes& probes : options.probes) {
    const auto first = std::ranges::find_if(
        options.probes, [&](const AnyProbes& other) { return &state_of(other) == &state_of(probes); });
    all = fingerprint_of(all, state_of(probes).cells.size(), position_of(state_of(probes), binding.arrays),
                         first - options.probes.begin());
  }
  for (std::size_t k = 0; k < trace.stages.size(); ++k) {
    all = mix(all, fingerprint(trace.stages[k]));
    const StageCells* const cells = binding.stages[k].cells;
    if (cells == nullptr) continue;
    all = fingerprint_of(all, cells->section, cells->colour ? 1 + static_cast<int>(*cells->colour) : 0);
    if (cells->order) all = fingerprint_of(all, cells->order->dimension, cells->order->descends ? 1 : 0);
  }
  for (int k = 0; k < std::ssize(binding.arguments); ++k) all = mix_argument(all, binding, k, trace.scales[k]);
  for (const BuiltinOperator& op : binding.feeds.operators) {
    all = fingerprint_of(all, static_cast<std::uint64_t>(op.kind), static_cast<std::uint64_t>(op.type),
                         op.expression == nullptr ? 0 : hash_of(op.expression));
  }
  return all;
}

CompiledStencil& find_plan(const Trace& trace, const Binding& binding, const StencilOptions& options) {
  Group& group = binding.arrays.front().state->group();
  group.check_member("run_stencil");
  if (options.steps < 0) misuse("run_stencil's .steps is ", options.steps, "; use 0 or more");
  const std::uint64_t key = plan_key(trace, binding, options);
  group.announce([&] {
    std::vector<std::string> names;
    names.reserve(binding.arguments.size());
    for (const Argument& argument : binding.arguments)
      names.push_back(argument.is_temporary ? argument.label() : identify(*argument.given.array));
    std::uint64_t all = mix(key, fingerprint_of_cells(options.probes));
    for (const std::uint64_t number : trace.parameters) all = mix(all, number);
    return concat("run_stencil of ", join(names, ", "), " for ", counted(options.steps, "step"), " from step ",
                  options.first_step, " (its kernel, numbers and options hash to ", std::hex, all % 0x1000000, ')');
  });
  if (const auto* found = group.stencils.find(key)) return **found;
  std::shared_ptr<CompiledStencil> plan;
  group.agree("kernel, arrays, options or PARTERRE_TUNE of run_stencil", [&] {
    plan = std::make_shared<CompiledStencil>(trace, binding, options);
    return fingerprint_of(key, static_cast<std::uint64_t>(plan->tuning()), fingerprint_of_cells(options.probes));
  });
  return *group.stencils.insert(key, std::move(plan));
}

/// Valid until this thread's next call, which then allocates nothing.
Binding& bound(const ErasedStencil& stencil) {
  thread_local Binding binding;
  binding.bind(stencil);
  return binding;
}

/// Only the few calls whose arguments may overlap communicate.
void check_overlaps(const Program& program, const Binding& binding, Index steps) {
  const auto may_overlap = [](const Argument& each) { return !each.is_temporary && each.given.array->may_overlap; };
  if (std::ranges::none_of(binding.arguments, may_overlap)) return;
  binding.arrays.front().state->group().agree("arguments to run_stencil", [&] {
    check_shared_memory(program, binding, steps);
    return 0;
  });
  // Such memory may pass to any array that trades storage.
  for (const Argument& argument : binding.arguments) {
    if (argument.is_temporary || !argument.given.array->strides_fingerprint) continue;
    const auto trades = [&](const Stage& stage) { return stage.order[argument.first] != argument.first; };
    if (std::ranges::any_of(program.stages, trades)) argument.given.array->may_overlap = true;
  }
}

void tell_watches(const ArrayState& array) {
  if (array.watch) array.watch->after_stencil();
  for (const auto& component : array.components) tell_watches(*component);
}

}  // namespace

Box run_stencil(const ErasedStencil& stencil, const StencilOptions& options, void* record) {
  Binding& binding = bound(stencil);
  if (record == nullptr && !binding.arrays.front().state->group().has_this_rank()) return {};
  const Trace& trace = trace_stencil(binding);
  CompiledStencil& plan = find_plan(trace, binding, options);
  check_overlaps(plan.program(), binding, options.steps);
  if (options.reference) {
    run_reference(trace, binding, options, plan.program().whole, record);
  } else {
    plan.run(trace, binding, options, record);
  }
  for (const ErasedArgument& argument : stencil.arguments) {
    if (argument.array != nullptr && !argument.is_const) tell_watches(*argument.array);
  }
  return plan.program().whole;
}

StencilPlan explain_stencil(const ErasedStencil& stencil, const StencilOptions& options) {
  Binding& binding = bound(stencil);
  CompiledStencil& plan = find_plan(trace_stencil(binding), binding, options);
  if (options.reference) return {1, "depth 1: the reference interpreter does not fuse", {}, {}};
  return plan.explain(binding, options);
}

void tabulate(const ErasedStage& stage, const std::shared_ptr<ArrayState>& array, Number type) {
  const auto fill = [&](ArrayState& target) {
    const ErasedArgument argument{&target, nullptr, type, false};
    run_stencil({target.shadow.size(), {&stage, 1}, {&argument, 1}}, {.name = "tabulate"}, nullptr);
  };
  Group& group = array->group();
  if (!group.has_this_rank()) return;
  const Distribution& own = array->distribution();
  Dims<Index> lower_bounds;
  bool is_cyclic = false;
  for (int d = 0; d < own.dimensions(); ++d) {
    lower_bounds.push_back(own.bounds()[d].begin);
    is_cyclic = is_cyclic || own.axis(d).is_cyclic();
  }
  if (!is_cyclic) {
    fill(*array);
    return;
  }

  // Stencils take contiguous formats only, so the values are made in blocks, and then moved.
  const Dims<Index> extents = own.extents();
  std::vector<Format> formats(extents.size(), whole());
  formats[std::ranges::max_element(extents) - extents.begin()] = balanced();
  ErasedSection blocks;
  group.agree("arguments to tabulate", [&] {
    blocks = make_scratch(array->owner->nodes.context, group,
                          {extents, formats, {group.members().size()}, lower_bounds}, array->element);
    return array->fingerprint;
  });
  blocks.array->boundary = SideBoundaries::filled(extents.size(), {});
  fill(*blocks.array);
  move_once(group, {array, own.bounds()}, blocks);
}

}  // namespace parterre::detail
