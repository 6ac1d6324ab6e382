#include <parterre/core/reflect.hpp>

#include <parterre/message.hpp>
#include "comm/job.hpp"
#include "core/array/array_state.hpp"
#include "core/array/boundary.hpp"
#include "core/profile/scope.hpp"

namespace parterre::detail {
namespace {

void fill_fixed_cells(const ArrayState& array, const Boundaries& for_this_call, std::span<const FixedCells> all) {
  for (const FixedCells& fixed : all) {
    const Sides<Boundary>& sides =
        for_this_call.size() > 0 ? for_this_call[fixed.dimension] : array.boundary[fixed.dimension];
    const FixedElement value(array, fixed_value_of(fixed.high_side ? sides.high : sides.low), fixed.negated);
    Patch cells = fixed.cells;
    if (!array.components.empty()) cells.push_back({array.distribution().bounds().back()});
    fill_patch(array, cells, value.bytes());
  }
}

/// With its components in the place of each stacked state. Valid until the next call.
ArrayStates unstacked(ArrayStates arrays) {
  static thread_local std::vector<const ArrayState*> states;  // kept, so that a repeated call allocates nothing
  states.clear();
  for (const ArrayState* array : arrays) {
    if (array->components.empty()) states.push_back(array);
    for (const auto& component : array->components) states.push_back(component.get());
  }
  return states;
}

/// A call that blocks finishes each round before it starts the next.
std::unique_ptr<PendingExchange> start_rounds(ArrayStates parts, const CompiledHalo& halo, Completion completion) {
  Exchanger& exchanger = *parts.front()->context().exchanger;
  const auto start = [&](const std::shared_ptr<const Transfer>& round) {
    return exchanger.start(
        parts.front()->group().communicator(), round, parts.size(), [&](std::size_t k) { return parts[k]->storage; },
        completion);
  };
  std::unique_ptr<PendingExchange> pending = start(halo.transfer);
  for (const auto& round : halo.later_rounds) {
    std::unique_ptr<PendingExchange> earlier = std::move(pending);
    if (completion == Completion::at_once) exchanger.finish(std::exchange(earlier, nullptr));
    pending = start(round);
    pending->earlier = std::move(earlier);
  }
  return pending;
}

std::string describe_halo_call(ArrayStates arrays, const ReflectOptions& options, HaloDirection direction) {
  std::vector<std::string> parts;
  for (const ArrayState* array : arrays) parts.push_back(identify(*array));
  for (int d = 0; d < std::min(options.width.size(), max_dimensions); ++d)
    parts.push_back(concat("width {", options.width[d].low, ", ", options.width[d].high, '}'));
  constexpr std::array kinds{
      "none", "periodic", "fixed", "nearest", "even_about_cell", "even_about_face", "odd_about_cell", "odd_about_face"};
  const auto name = [&](const Boundary& side) { return kinds.at(static_cast<std::size_t>(kind_of(side))); };
  for (int d = 0; d < std::min(options.boundary.size(), max_dimensions); ++d)
    parts.push_back(concat("boundary {", name(options.boundary[d].low), ", ", name(options.boundary[d].high), '}'));
  return concat(call_of(direction), " of ", join(parts, ", "), options.corners ? "" : " without corners",
                options.carry_shadows ? " with carried shadows" : "");
}

}  // namespace

Exchange start_halo(ArrayStates arrays, const ReflectOptions& options, HaloDirection direction, bool blocks) {
  if (arrays.empty()) return {};
  const ArrayStates parts = unstacked(arrays);
  TemplateState& owner = *parts.front()->owner;
  Context& context = owner.context();
  context.communicator.check_open();
  owner.group().announce([&] { return describe_halo_call(arrays, options, direction); });
  const CompiledHalo& halo = owner.halos.find(parts, options, direction);
  if (!owner.group().has_this_rank()) return {};
  // The checker takes cells that change before the wait for the program's writes.
  const Completion completion = blocks && !context.checker ? Completion::at_once : Completion::later;
  const auto start = [&]() -> Exchange {
    const ProfileScope scope(context, call_of(direction),
                             [&] { return options.name.empty() ? names_of(arrays) : options.name; });
    return {owner.nodes.context, or_abort([&] {
              std::size_t first = 0;
              for (const ArrayState* array : arrays) {
                fill_fixed_cells(*array, options.boundary, halo.fixed[first]);
                first += std::max<std::size_t>(array->components.size(), 1);
              }
              return start_rounds(parts, halo, completion);
            })};
  };
  return context.checker ? context.checker->start_halo(parts, halo.halos, direction, start) : start();
}

}  // namespace parterre::detail
