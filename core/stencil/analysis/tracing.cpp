// Records a kernel's calls as a graph.
#include <parterre/core/stencil/sources.hpp>
#include <parterre/message.hpp>

#include "core/stencil/analysis/graph.hpp"

namespace parterre::detail {
namespace {

thread_local Trace current_trace;
thread_local StageGraph* current_graph = nullptr;
thread_local const Binding* current_binding = nullptr;
/// The first one. It is not thrown through the kernel, which may be noexcept.
thread_local std::string current_mistake;

template <class... Parts>
void note_mistake(const Parts&... parts) {
  if (current_mistake.empty()) current_mistake = concat("the kernel of run_stencil ", parts...);
}

int add_node(const Node& node) {
  current_graph->nodes.push_back(node);
  return static_cast<int>(current_graph->nodes.size()) - 1;
}

const Argument& argument_of(const TracedName& name) { return current_binding->arguments[name.position]; }

/// They are 0 in the dimensions that the argument lacks.
int add_offsets(const Dims<int>& axes, const Index* given) {
  Offsets& offsets = current_graph->offsets.emplace_back(Offsets::filled(current_trace.dimensions, 0));
  for (int d = 0; d < axes.size(); ++d) offsets[axes[d]] = given[d];
  return static_cast<int>(current_graph->offsets.size()) - 1;
}

/// Of the real part.
int target_of(const TracedName& name) {
  const Argument& argument = argument_of(name);
  const int first = argument.first + (argument.is_temporary ? current_trace.first_temporary : 0);
  if (argument.components == 0 && name.subscripts > 0) {
    note_mistake("takes component ", name.component, " of ", argument.label(),
                 ", which has none; leave out the [], or ",
                 argument.is_temporary ? "give it .components" : "make it a ComponentArray");
  } else if (argument.components > 0 && name.subscripts != 1) {
    note_mistake("uses ", argument.label(), name.subscripts == 0 ? " without a component" : " with several []",
                 "; choose one of its ", argument.components, " components, as in a[q](...)");
  } else if (name.component < 0 || name.component >= std::max(argument.components, 1)) {
    note_mistake("takes component ", name.component, " of ", argument.label(), ", which has ",
                 counted(argument.components, "component"), "; use 0 to ", argument.components - 1);
  } else {
    return first + static_cast<int>(name.component) * argument.parts;
  }
  return first;
}

void note_scales(const TracedName& name, const Scale* given) {
  const int dimensions = current_trace.dimensions;
  const Dims<Scale> scales =
      given == nullptr ? Dims<Scale>::filled(dimensions, {}) : Dims<Scale>(given, given + dimensions);
  Dims<Scale>& known = current_trace.scales[name.position];
  if (given != nullptr && argument_of(name).is_temporary) {
    note_mistake("reads ", argument_of(name).label(), " on another grid; use an Array for that");
  } else if (!known.empty() && known != scales) {
    note_mistake("uses ", argument_of(name).label(),
                 " on two different grids; read it through the same pt::finer or pt::coarser in all stages, and give "
                 "each grid a call of its own");
  }
  known = scales;
}

void add_assignment_to(int target, int offsets, int value, int partner) {
  current_graph->assignments.push_back({target, value, current_graph->last_assignment(target), offsets,
                                        static_cast<int>(current_graph->nodes.size()), partner});
}

}  // namespace

int trace_number(Operation kind, Number type, std::uint64_t bits) {
  if (kind == Operation::constant) return add_node({.operation = kind, .type = type, .bits = bits});
  current_trace.parameters.push_back(bits);
  return add_node({kind, type, static_cast<int>(current_trace.parameters.size()) - 1});
}

int trace_operation(Operation operation, Number type, int a, int b, int c) {
  return add_node({operation, type, a, b, c});
}

int trace_lookup(const TableState& table, int index) {
  current_trace.tables.push_back(&table);
  return add_node({Operation::lookup, table.type, index, static_cast<int>(current_trace.tables.size()) - 1});
}

int trace_source(const TableState& table, int key, Number type) {
  current_trace.tables.push_back(&table);
  return add_node({Operation::source, type, key, static_cast<int>(current_trace.tables.size()) - 1});
}

int trace_read(const TracedName& name, int part, const Index* offsets, const Scale* scales) {
  if (scales != nullptr || current_trace.scales[name.position].empty() || current_trace.is_scaled(name.position))
    note_scales(name, scales);
  const int target = target_of(name) + part;
  return add_node({Operation::read, argument_of(name).type, target, add_offsets(argument_of(name).axes, offsets),
                   current_graph->last_assignment(target)});
}

int trace_index(const TracedName& name, int dimension) {
  const Argument& argument = argument_of(name);
  const int dimensions = argument.axes.size();
  if (dimension < 0 || dimension >= dimensions) {
    note_mistake("asks for index(", dimension, "), but ", argument.label(), " has ", counted(dimensions, "dimension"),
                 "; use 0 to ", dimensions - 1);
  }
  return add_node({Operation::index, Number::i64, argument.axes[std::clamp(dimension, 0, dimensions - 1)]});
}

void trace_write(const TracedName& name, const Index* offsets, int value, int imaginary) {
  const std::array parts{value, imaginary};
  const int target = target_of(name);
  const int entry = add_offsets(argument_of(name).axes, offsets);
  for (int k = 0; k < 2 && parts.at(k) >= 0; ++k) add_assignment_to(target + k, entry, parts.at(k), parts.at(1 - k));
}

void trace_feed(const TracedName& name, int value) {
  const int reduction = name.position - static_cast<int>(current_binding->arguments.size());
  add_assignment_to(current_trace.arrays + reduction, add_offsets({}, nullptr), value, -1);
}

void trace_returned(const TracedName& name) {
  if (name.subscripts > 0)
    note_mistake("returns a component of ", argument_of(name).label(), "; return whole arguments, without []");
  current_graph->returned.push_back(name.position);
}

int traced_components(const TracedName& name) { return argument_of(name).components; }

const Trace& trace_stencil(const Binding& binding) {
  current_binding = &binding;
  current_mistake.clear();
  current_trace.dimensions = binding.dimensions;
  current_trace.arrays = static_cast<int>(binding.arrays.size());
  current_trace.first_temporary = current_trace.arrays + static_cast<int>(binding.feeds.operators.size());
  current_trace.scales.assign(binding.arguments.size(), {});
  current_trace.stages.resize(binding.stages.size());
  current_trace.parameters.clear();
  current_trace.tables.clear();
  current_graph = current_trace.stages.data();
  for (const ErasedStage& stage : binding.stages) {
    current_graph->nodes.clear();
    current_graph->offsets.clear();
    current_graph->assignments.clear();
    current_graph->returned.clear();
    stage.trace(stage.kernel);
    ++current_graph;
  }
  if (!current_mistake.empty()) misuse(current_mistake);
  return current_trace;
}

}  // namespace parterre::detail
