#include "core/stencil/analysis/checks.hpp"

#include <parterre/message.hpp>

#include "core/array/array_state.hpp"
#include "core/stencil/probes.hpp"
#include "templates/sides.hpp"
#include "util/numbers.hpp"

namespace parterre::detail {
namespace {

// Each cell of a temporary is computed again for every tile that reads it.
constexpr Index max_temporary_offset = 32;

void check_can_trade(const Argument& taker, const Argument& giver, bool is_off_grid) {
  const auto refuse = [&](std::string_view why) {
    misuse("the kernel of run_stencil gives ", taker.label(), " the storage of ", giver.label(), ", but ", why);
  };
  if (taker.is_temporary || giver.is_temporary) refuse("a temporary has none; return it in its own place");
  const ArrayState& a = *taker.given.array;
  const ArrayState& b = *giver.given.array;
  if (taker.given.is_const || giver.given.is_const)
    refuse("one of them is const; return a const array in its own place");
  if (a.is_component || b.is_component) refuse("a component shares its storage; trade whole ComponentArrays");
  if (is_off_grid) refuse("one of them has fewer dimensions or another grid; return such an array in its own place");
  if (a.element.number != b.element.number) refuse("their element types differ; create them alike");
  if (taker.components != giver.components) refuse("their components differ; create them alike");
  if (a.shadow != b.shadow) refuse("their shadows differ; create them with the same .shadow");
  if (a.boundary != b.boundary) refuse("their boundaries differ; create them with the same .boundary");
  if (a.strides_fingerprint.has_value() != b.strides_fingerprint.has_value())
    refuse("only one of them wraps your memory; wrap both, or neither");
  if (a.fingerprint != b.fingerprint) refuse("their extents or alignments differ; create them alike");
  if (a.layout_fingerprint() != b.layout_fingerprint())
    refuse("their strides differ; wrap memory that is laid out alike");
}

void check_permutation(const std::vector<int>& returned, const Trace& trace, std::span<const Argument> arguments) {
  if (returned.empty()) return;
  for (int k = 0; k < std::ssize(arguments); ++k) {
    if (const auto times = std::ranges::count(returned, k); times != 1) {
      misuse("the kernel of run_stencil ", times == 0 ? "does not return " : "returns ", arguments[k].label(),
             times == 0 ? "" : " more than once",
             "; return each of its arrays exactly once, and those that keep their storage in their own places");
    }
  }
  for (int k = 0; k < std::ssize(arguments); ++k) {
    const bool is_off_grid = trace.is_scaled(k) || arguments[k].axes.size() < trace.dimensions;
    if (returned[k] != k) check_can_trade(arguments[k], arguments[returned[k]], is_off_grid);
  }
}

void check_section(const Box& section, const ArrayState& array, std::string_view which) {
  if (section.empty() || section.size() == array.shadow.size()) return;
  misuse(which, " has ", counted(section.size(), "dimension"), ", but ", array.label, " has ", array.shadow.size(),
         "; take the section from the array's grid()");
}

}  // namespace

void check_stencil_arguments(const Binding& binding) {
  for (int k = 0; k < std::ssize(binding.arguments); ++k) {
    if (binding.first_sharing(k) == k) continue;
    const Argument& first = binding.arguments[binding.first_sharing(k)];
    if (first.label() != binding.arguments[k].label()) {
      misuse("run_stencil got ", binding.arguments[k].label(), " together with ", first.label(),
             ", which shares its cells; list only one of them, and choose a component in the kernel with [q]");
    }
    misuse("run_stencil got ", binding.arguments[k].label(),
           " twice; list each array once, and use its one argument in the kernel");
  }
}

void check_stencil_options(const Binding& binding, const StencilOptions& options) {
  const ArrayState& first = binding.first_full();
  const int dimensions = binding.dimensions;
  if (options.border > Border::wrap) misuse("run_stencil's .border is none of the values of pt::Border; use one");
  if (options.fuse < 0)
    misuse("run_stencil's .fuse is ", options.fuse, "; use a positive depth, or 0 to have one chosen");
  if (options.cells_per_thread < 0)
    misuse("run_stencil's .cells_per_thread is ", options.cells_per_thread,
           "; use a positive number, or 0 to have one chosen");
  if (options.tune > Tuning::full) misuse("run_stencil's .tune is none of the values of pt::Tuning; use one");
  if (options.max_scratch_bytes < 0)
    misuse("run_stencil's .max_scratch_bytes is ", options.max_scratch_bytes, "; use 0 or more");
  check_section(options.section.box, first, "run_stencil's .section");
  for (const ErasedStage& stage : binding.stages) {
    if (stage.cells == nullptr) continue;
    check_section(stage.cells->section, first, "the section of pt::on");
    if (const auto& order = stage.cells->order; order && (order->dimension < 0 || order->dimension >= dimensions)) {
      misuse("a stage of run_stencil sweeps along dimension ", order->dimension, ", but ", first.label, " has ",
             counted(dimensions, "dimension"), "; use 0 to ", dimensions - 1);
    }
    if (stage.cells->colour > Colour::black)
      misuse("the colour of pt::on is none of the values of pt::Colour; use one");
  }
  const auto is_bad = [](Index extent) { return extent < 1 || extent > max_width; };
  if (!options.tile.empty() &&
      (std::ssize(options.tile) != dimensions - 1 || std::ranges::any_of(options.tile, is_bad))) {
    misuse("run_stencil's .tile is {", join(options.tile, ", "), "}, and ", first.label, " has ",
           counted(dimensions, "dimension"), "; give a positive extent for each dimension but the first");
  }
  for (const AnyProbes& probes : options.probes) {
    const ProbeState& state = state_of(probes);
    if (is_complex(state.array->element.number.value_or(Number::u8))) {
      misuse("run_stencil got probes of ", state.array->label,
             ", whose cells are complex; assign a part to a real array, and probe that");
    }
    if (position_of(state, binding.arrays) < 0) {
      misuse("run_stencil got probes of ", state.array->label,
             ", which is not among its arrays; add it to the std::tie");
    }
    if (std::ranges::count_if(options.probes, [&](const AnyProbes& other) { return &state_of(other) == &state; }) > 1)
      misuse("run_stencil got the same probes of ", state.array->label, " twice; list them once");
  }
}

void check_graph(const StageGraph& graph, const Trace& trace, const Binding& binding) {
  const ArrayState& first = binding.first_full();
  const auto argument_of = [&](int target) -> const Argument& {
    return binding.arguments[trace.argument_of(target, binding)];
  };
  if (graph.assignments.empty() && graph.returned.empty()) {
    misuse("the kernel of run_stencil on ", first.label,
           " assigns to no array; write `a(0, ...) = value`, as assigning to a variable changes only that variable");
  }
  for (const Assignment& assignment : graph.assignments) {
    if (assignment.target >= trace.arrays && !trace.is_temporary(assignment.target)) continue;
    const Argument& target = argument_of(assignment.target);
    if (target.axes.size() < binding.dimensions) {
      misuse("run_stencil writes ", target.label(), ", which has fewer dimensions than ", first.label,
             ", so that many cells would write the same one; write it in a call of its own");
    }
    if (const Offsets& offsets = graph.offsets[assignment.offsets]; std::ranges::count(offsets, 0) < offsets.size()) {
      misuse("run_stencil writes ", target.label(), " at the offset (", join(offsets, ", "),
             "); write at offset 0, and shift the reads instead");
    }
  }
  for (const Node& node : graph.nodes) {
    first.context().device->check_supports(node.type, "this stencil");
    if (node.operation != Operation::read) continue;
    const Index most = trace.is_temporary(node.a) ? max_temporary_offset : max_width;
    if (std::ranges::any_of(graph.offsets[node.b], [&](Index offset) { return offset < -most || offset > most; })) {
      misuse("run_stencil reads ", argument_of(node.a).label(), " at the offset (", join(graph.offsets[node.b], ", "),
             most == max_width ? "), beyond any shadow; use an offset within 2^40 of 0"
                               : concat("); use an offset within ", most, " of 0, or an Array"));
    }
  }
  check_permutation(graph.returned, trace, binding.arguments);
}

void check_column_stage(const Program& program, const Stage& stage, const Binding& binding) {
  const auto feeds = [&](const Assignment& each) { return each.target >= program.arrays(); };
  const auto writes_temporary = [](const std::vector<int>& numbers) {
    return std::ranges::count(numbers, KernelCall::to_temporary) > 0;
  };
  if (stage.calls.size() > 1 || std::ranges::any_of(stage.calls.back().assignments, writes_temporary)) {
    misuse("a stage of run_stencil that sweeps ", binding.first_full().label,
           " uses a temporary, which has no order; use a variable or an Array");
  }
  if (std::ranges::any_of(stage.graph.assignments, feeds))
    misuse("a stage of run_stencil that sweeps ", binding.first_full().label,
           " feeds a reduction; feed it in a later stage");
}

void check_shadow(const ArrayState& array, const Field& field, const Offsets& offsets, const SideWidths& needed,
                  bool has_temporaries) {
  for (int side = 0; side < 2 * field.axes.size(); ++side) {
    const int own = side / 2;
    const int d = field.axes[own];
    const auto pick = [&](const auto& sides) { return side % 2 == 0 ? sides.low : sides.high; };
    const Index width = pick(needed[d]);
    if (width == 0) continue;
    const char* const from_larger = width > std::abs(offsets[d]) ? " from cells of a larger array" : "";
    const std::string read =
        concat("run_stencil reads ", array.label, " at offset ", offsets[d], " in dimension ", own,
               has_temporaries ? " (the offsets of temporaries add to those of their formulas)" : "",
               field.is_scaled() ? " from another grid, which reaches beyond a rank's own cells" : from_larger);
    if (is_full(array.shadow[own]) && pick(field.rules[d]).kind != BoundaryKind::none) {
      misuse(read, ", but its full shadow holds nothing beyond the ends; create it with .shadow = ", width, " or more");
    }
    if (pick(array.shadow[own]) < width) {
      misuse(read, ", but its shadow there is ", pick(array.shadow[own]), "; create it with .shadow = ", width,
             " or more");
    }
  }
}

}  // namespace parterre::detail
