#include "core/stencil/analysis/program.hpp"

#include <cstring>
#include <parterre/message.hpp>

#include "core/array/array_state.hpp"
#include "core/array/boundary.hpp"
#include "core/stencil/analysis/checks.hpp"
#include "core/stencil/probes.hpp"
#include "templates/sides.hpp"

namespace parterre::detail {
namespace {

BorderRule rule_for(const ArrayState& array, const Boundary& own, Border border) {
  if (border == Border::wrap) return {BoundaryKind::periodic};
  if (border == Border::src_zero) return {BoundaryKind::fixed};
  if (border != Border::boundary) return {};
  BorderRule rule{kind_of(own)};
  if (rule.kind != BoundaryKind::fixed) return rule;
  std::memcpy(&rule.value, FixedElement(array, fixed_value_of(own), false).bytes(), array.element.bytes);
  std::memcpy(&rule.negated_value, FixedElement(array, fixed_value_of(own), true).bytes(), array.element.bytes);
  return rule;
}

/// The dimensions that the array lacks are completed once the stencil's cells are known.
Field make_field(const Binding& binding, const Trace& trace, int number, Border border) {
  const auto& [state, is_const, argument] = binding.arrays[number];
  const ArrayState& array = *state;
  const Distribution& distribution = array.distribution();
  const int node = array.group().node();
  const Box none = Box::filled(binding.dimensions, {});
  Field field{.type = array.element.number.value_or(Number::u8),
              .bounds = none,
              .shadow = SideWidths::filled(none.size(), max_width),
              .rules = Dims<Sides<BorderRule>>::filled(none.size(), {}),
              .axes = binding.arguments[argument].axes,
              .argument = argument,
              .swap_group = number,
              .layout = array.layout,
              .map = {Dims<IndexMap>::filled(none.size(), {}), array.layout.lead},
              .owned = none,
              .stored = none};
  const bool is_scaled = argument < std::ssize(trace.scales) && trace.is_scaled(argument);
  for (int own = 0; own < field.axes.size(); ++own) {
    const int d = field.axes[own];
    const Axis& axis = distribution.axis(own);
    field.bounds[d] = axis.bounds();
    field.shadow[d] = array.shadow[own];
    field.rules[d] = {rule_for(array, array.boundary[own].low, border),
                      rule_for(array, array.boundary[own].high, border)};
    field.map.dimensions[d] = {array.layout.gtol[own], array.layout.acc[own],
                               is_scaled ? trace.scales[argument][d] : Scale{}};
    field.owned[d] = distribution.takes_part(node) ? axis.owned(axis.part_of(node)) : Range{};
    field.stored[d] = is_full(array.shadow[own]) ? axis.bounds() : grown(field.owned[d], array.shadow[own]);
  }
  return field;
}

void find_cells(Program& program, int dimensions) {
  program.whole = program.owned = Box::filled(dimensions, {});
  for (const Field& field : program.fields) {
    for (int d = 0; d < dimensions && field.axes.size() == dimensions && !field.is_scaled(); ++d) {
      program.whole[d] = bounding(program.whole[d], field.bounds[d]);
      program.owned[d] = bounding(program.owned[d], field.owned[d]);
    }
  }
  for (Field& field : program.fields) {
    for (int d = 0; d < dimensions; ++d) {
      if (std::ranges::count(field.axes, d) > 0) continue;
      field.bounds[d] = program.whole[d];
      field.owned[d] = program.owned[d];
      field.stored[d] = grown(program.whole[d], field.shadow[d]);
    }
  }
}

/// The indices that an assignment runs over. For a reduction, those that all the arrays it depends on have.
Box target_cells(const Program& program, const Stage& stage, int target, std::span<const Node> reads) {
  std::optional<Box> common;
  for (const Node& read : reads) {
    const Field& field = program.fields[read.a];
    if (!field.is_scaled()) common = intersection(common.value_or(program.whole), field.bounds);
  }
  Box cells =
      target < program.arrays() ? program.fields[target].bounds : common.value_or(program.fields[program.grid].bounds);
  for (int d = 0; d < cells.size(); ++d) cells[d] = common_indices(stage.section[d], cells[d]);
  return cells;
}

/// Adds a read, from the cells `target`, to what the stage needs, and cuts `computed` to where it is not outside.
void add_read(Stage& stage, Box& computed, const Program& program, const Binding& binding, const Node& read,
              const Box& target) {
  const Field& field = program.fields[read.a];
  const Offsets& offsets = stage.graph.offsets[read.b];
  ArrayAccess& access = stage.accesses[read.a];
  access.is_read = access.is_read || read.c == no_assignment;
  const Box inside = field.readers(field.bounds, offsets);
  const bool looks_beyond = !is_empty(target) && !field.is_scaled();
  SideWidths needed;
  int dimensions_beyond = 0;
  for (int d = 0; d < offsets.size(); ++d) {
    Sides<Index> width{std::max<Index>(-offsets[d], 0), std::max<Index>(offsets[d], 0)};
    widen(access.reach[d], width);
    if (field.is_scaled()) width = scaled_halo_width(binding, program, read.a, d, offsets[d]);
    if (field.rules[d].low.kind == BoundaryKind::none) {
      computed[d].begin = std::max(computed[d].begin, inside[d].begin);
    } else if (looks_beyond) {
      widen(width, {inside[d].begin - target[d].begin, 0});
    }
    if (field.rules[d].high.kind == BoundaryKind::none) {
      computed[d].end = std::min(computed[d].end, inside[d].end);
    } else if (looks_beyond) {
      widen(width, {0, target[d].end - inside[d].end});
    }
    needed.push_back(width);
    widen(access.halo.width[d], width);
    dimensions_beyond += width == 0 ? 0 : 1;
  }
  check_shadow(*binding.arrays[read.a].state, field, offsets, needed, stage.calls.size() > 1);
  access.halo.corners = access.halo.corners || dimensions_beyond > 1;
}

void add_assignment(Stage& stage, const Program& program, const Binding& binding, int number, Border border) {
  const std::vector<Node> reads = stage.reads_of(number);
  const Box target = target_cells(program, stage, stage.graph.assignments[number].target, reads);
  AssignmentCells cells{target, intersection(target, program.whole)};
  for (const Node& read : reads) add_read(stage, cells.computed, program, binding, read, target);
  if (border != Border::dst_zero) cells.written = clip(target, cells.computed);
  for (int d = 0; d < target.size(); ++d) {
    if (!is_empty(cells.written)) stage.extent[d] = bounding(stage.extent[d], hull(cells.written[d]));
    stage.inner[d] =
        target[d].step == 1 && stage.parity < 0 ? intersection(stage.inner[d], cells.computed[d]) : Range{};
  }
  stage.cells.push_back(cells);
}

Stage make_stage(const Program& program, LoweredStage lowered, const Binding& binding, const StencilOptions& options) {
  const int dimensions = program.dimensions();
  const auto zeros = SideWidths::filled(dimensions, 0);
  Stage stage{.graph = std::move(lowered.graph),
              .calls = std::move(lowered.calls),
              .section = program.whole,
              .extent = Box::filled(dimensions, {}),
              .inner = program.whole};
  if (!stage.calls.empty()) {
    const StageCells& own = stage.calls.back().cells;
    for (const Box& section : {options.section.box, own.section}) {
      for (int d = 0; d < section.size(); ++d) stage.section[d] = common_indices(stage.section[d], section[d]);
    }
    stage.parity = own.colour ? static_cast<int>(*own.colour) : -1;
    stage.column = own.order.value_or(stage.column);
    if (stage.sweeps()) check_column_stage(program, stage, binding);
  }
  stage.order = stage.graph.returned;
  for (int k = 0; k < program.arrays(); ++k) {
    stage.accesses.push_back(
        {.is_written = stage.graph.last_assignment(k) != no_assignment, .reach = zeros, .halo = {zeros, {}, false}});
    if (stage.graph.returned.empty()) stage.order.push_back(k);
  }
  const auto assignments = static_cast<int>(stage.graph.assignments.size());
  for (int n = 0; n < assignments; ++n) add_assignment(stage, program, binding, n, options.border);
  for (int n = 0; n < assignments; ++n) {
    for (const Node& read : stage.reads_of(n)) check_no_race(program, stage, n, read, *binding.arrays[read.a].state);
  }
  for (int k = 0; k < program.arrays(); ++k) {
    Halo& halo = stage.accesses[k].halo;
    for (int d = 0; d < dimensions; ++d) {
      const Sides<BorderRule>& rules = program.fields[k].rules[d];
      halo.boundary.push_back({rules.low.kind, rules.high.kind});
      if (!program.is_split(d) && rules.low.kind == BoundaryKind::none) halo.width[d].low = 0;
      if (!program.is_split(d) && rules.high.kind == BoundaryKind::none) halo.width[d].high = 0;
    }
  }
  return stage;
}

void join_swap_groups(Program& program, const std::vector<int>& order) {
  for (int k = 0; k < program.arrays(); ++k) {
    const int kept = std::min(program.fields[k].swap_group, program.fields[order[k]].swap_group);
    const int ended = std::max(program.fields[k].swap_group, program.fields[order[k]].swap_group);
    for (Field& field : program.fields) field.swap_group = field.swap_group == ended ? kept : field.swap_group;
  }
}

}  // namespace

std::vector<Reflection> reflections_of(const Field& field, int dimension, Index offset) {
  const BorderRule& rule = offset < 0 ? field.rules[dimension].low : field.rules[dimension].high;
  const Index inwards = offset < 0 ? 1 : -1;
  const Index edge = offset < 0 ? field.bounds[dimension].begin : field.bounds[dimension].end - 1;
  std::vector<Reflection> reflections;
  for (Index depth = 0; depth < std::abs(offset) && rule.reflects(); ++depth) {
    reflections.push_back(
        {edge + inwards * depth, inwards * (rule.image(std::abs(offset) - depth) - depth), is_odd(rule.kind)});
  }
  return reflections;
}

std::vector<Node> Stage::reads_of(int assignment) const {
  const Assignment& own = graph.assignments[assignment];
  std::vector<Node> reads;
  for (const int number : graph.dependencies(std::array{own.value, own.partner < 0 ? own.value : own.partner})) {
    if (graph.nodes[number].operation == Operation::read) reads.push_back(graph.nodes[number]);
  }
  return reads;
}

Index Program::recomputed(int dimension) const {
  Index most = 0;
  for (const Stage& stage : stages) {
    for (const KernelCall& call : stage.calls)
      most = std::max(most, call.reach[dimension].low + call.reach[dimension].high);
  }
  return most;
}

bool Program::has_few_cells() const {
  constexpr Index enough = Index{1} << 16;
  Index share = 1;
  for (int d = 0; d < dimensions(); ++d) share *= typical_share(d);
  return share < enough;
}

/// Staggered arrays end at different cells, so each counts with its own.
Box cells_without_messages(const Program& program, const Stage& stage) {
  Box cells = program.owned;
  for (int k = 0; k < program.arrays(); ++k) {
    const ArrayAccess& access = stage.accesses[k];
    for (int d = 0; d < cells.size(); ++d) {
      if (!program.is_split(d) || access.halo.width[d] == 0) continue;
      const Field& field = program.fields[k];
      for (const Index offset : {-access.reach[d].low, access.reach[d].high})
        cells[d] = intersection(cells[d], field.map.dimensions[d].scale.readers(field.owned[d], offset));
    }
  }
  return cells;
}

Dims<Index> Program::origin() const {
  Dims<Index> first;
  for (const Range& range : owned) first.push_back(range.begin);
  return first;
}

Numbering Program::numbering() const {
  Numbering counting;
  std::uint64_t weight = 1;
  for (int d = dimensions() - 1; d >= 0; weight *= whole[d--].count()) {
    counting.weights[d] = weight;
    counting.origin -= weight * whole[d].begin;
  }
  return counting;
}

Program analyse(const Trace& trace, Binding binding, const StencilOptions& options) {
  check_stencil_arguments(binding);
  Program program;
  program.grid = check_stencil_grids(binding, trace);
  check_stencil_options(binding, options);
  for (const StageGraph& graph : trace.stages) check_graph(graph, trace, binding);
  program.operators.assign(binding.feeds.operators.begin(), binding.feeds.operators.end());
  program.parts = binding.arrays[program.grid].state->distribution().parts();
  const auto add_fields = [&] {
    while (program.arrays() < std::ssize(binding.arrays))
      program.fields.push_back(make_field(binding, trace, program.arrays(), options.border));
  };
  add_fields();
  find_cells(program, binding.dimensions);
  Lowering lowering = lower(trace, binding, program.whole);
  // A spare is laid out like its array, which stands in for it here.
  program.spares = lowering.spares;
  for (const int like : program.spares) binding.add_spare(like, *binding.arguments[like].given.array);
  add_fields();
  program.arguments.assign(binding.arguments.begin(), binding.arguments.end());
  for (const AnyProbes& probes : options.probes) {
    Field& field = program.fields[position_of(state_of(probes), binding.arrays)];
    field.is_probed = true;
    if (field.is_scaled() || field.axes.size() < binding.dimensions) {
      misuse("run_stencil got probes of ", state_of(probes).array->label,
             ", which it cannot change; read those cells with get()");
    }
  }
  for (LoweredStage& stage : lowering.stages) {
    program.stages.push_back(make_stage(program, std::move(stage), binding, options));
    join_swap_groups(program, program.stages.back().order);
  }
  return program;
}

}  // namespace parterre::detail
