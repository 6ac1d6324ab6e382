#include "core/stencil/analysis/lowering.hpp"

#include <map>
#include <numeric>
#include <parterre/message.hpp>
#include <set>

#include "core/array/array_state.hpp"
#include "templates/box.hpp"

namespace parterre::detail {
namespace {

// Further than all reads of temporaries together.
constexpr Index far_beyond_the_ends = Index{1} << 24;

StageCells open_ended(const StageCells* given, const Box& whole) {
  StageCells cells = given != nullptr ? *given : StageCells{};
  for (int d = 0; d < cells.section.size(); ++d) {
    if (cells.section[d].empty()) continue;
    const Index step = std::abs(cells.section[d].step);
    Range range = hull(cells.section[d]);
    if (range.begin - step < whole[d].begin) range.begin -= round_up(far_beyond_the_ends, step);
    if (range.end + step > whole[d].end) range.end += far_beyond_the_ends;
    cells.section[d] = {range.begin, range.end, step};
  }
  return cells;
}

/// What the temporaries of one kernel need of one of its arguments.
struct TemporarySource {
  /// Counted from the argument's first.
  std::set<int> arrays{};
  int last_reader = 0;
  bool is_overwritten = false;
  /// The argument that has the copy; -1 for none.
  int spare = -1;
};

/// By kernel and argument.
using TemporarySources = std::map<std::pair<int, int>, TemporarySource>;

/// What lowering knows of the whole step.
struct StepView {
  const Trace& trace;
  const Binding& binding;
  const Box& whole;
  /// The arguments, then the spares.
  std::vector<ArgumentShape> shapes{};
  int arrays = 0;
  TemporarySources sources{};

  /// The argument that has, during the kernel `later`, the storage that `argument` has during `kernel`.
  [[nodiscard]] int holder(int kernel, int argument, int later) const {
    for (; kernel < later; ++kernel) {
      const std::vector<int>& order = trace.stages[kernel].returned;
      if (!order.empty()) argument = static_cast<int>(std::ranges::find(order, argument) - order.begin());
    }
    return argument;
  }

  [[nodiscard]] int holder_or_spare(int kernel, int argument, int later) const {
    const auto found = sources.find({kernel, argument});
    return kernel != later && found != sources.end() && found->second.spare >= 0 ? found->second.spare
                                                                                 : holder(kernel, argument, later);
  }
};

/// Builds the graph of one kernel.
class StageLowerer {
 public:
  StageLowerer(StepView& step, int kernel)
      : step_(&step), trace_(&step.trace), kernel_(kernel), centre_(Offsets::filled(step.trace.dimensions, 0)) {}

  LoweredStage lower() {
    const StageGraph& own = trace_->stages[kernel_];
    for (const Assignment& assignment : own.assignments) {
      numbers_.push_back(KernelCall::to_temporary);
      if (trace_->is_temporary(assignment.target)) continue;
      const int target = assignment.target + (assignment.target < trace_->arrays ? 0 : step_->arrays - trace_->arrays);
      const int value = emit(kernel_, assignment.value, centre_);
      const int partner = assignment.partner < 0 ? -1 : emit(kernel_, assignment.partner, centre_);
      numbers_.back() = static_cast<int>(graph_.assignments.size());
      graph_.assignments.push_back({target, value, graph_.last_assignment(target), entry_of(centre_),
                                    static_cast<int>(graph_.nodes.size()), partner});
    }
    for (int argument = 0; argument < std::ssize(step_->shapes) && !own.returned.empty(); ++argument) {
      const ArgumentShape& giver =
          step_->shapes[argument < std::ssize(own.returned) ? own.returned[argument] : argument];
      for (int k = 0; k < giver.count() && !giver.is_temporary; ++k) graph_.returned.push_back(giver.first + k);
    }
    if (std::ranges::is_sorted(graph_.returned) && graph_.assignments.empty() && !own.assignments.empty()) return {};
    reaches_.try_emplace(kernel_, SideWidths::filled(centre_.size(), 0));
    LoweredStage stage{std::move(graph_)};
    for (const auto& [kernel, reach] : reaches_) stage.calls.push_back(call_of(kernel, reach));
    return stage;
  }

 private:
  int add(const Node& node) {
    graph_.nodes.push_back(node);
    return static_cast<int>(graph_.nodes.size()) - 1;
  }

  int add_integer(Index value) {
    return add({.operation = Operation::constant, .type = Number::i64, .bits = static_cast<std::uint64_t>(value)});
  }

  int add_index(int dimension, Index shift) {
    const int index = add({Operation::index, Number::i64, dimension});
    return shift == 0 ? index : add({Operation::add, Number::i64, index, add_integer(shift)});
  }

  int entry_of(const Offsets& offsets) {
    graph_.offsets.push_back(offsets);
    return static_cast<int>(graph_.offsets.size()) - 1;
  }

  /// The node that a node of `kernel` is, at the cell which lies `shift` further on.
  int emit(int kernel, int root, const Offsets& shift) {
    const StageGraph& graph = trace_->stages[kernel];
    std::vector<int>& emitted = emitted_[{kernel, {shift.begin(), shift.end()}}];
    emitted.resize(graph.nodes.size(), -1);
    SideWidths& reach = reaches_.try_emplace(kernel, SideWidths::filled(shift.size(), 0)).first->second;
    for (int d = 0; d < shift.size(); ++d) widen(reach[d], {-shift[d], shift[d]});
    if (emitted[root] >= 0) return emitted[root];
    for (const int number : graph.dependencies({&root, 1})) {
      if (emitted[number] >= 0) continue;
      Node node = graph.nodes[number];
      if (node.operation == Operation::index) {
        emitted[number] = add_index(node.a, shift[node.a]);
      } else if (node.operation == Operation::read) {
        emitted[number] =
            trace_->is_temporary(node.a) ? read_temporary(kernel, node, shift) : read_array(kernel, node, shift);
      } else {
        const std::array operands{&node.a, &node.b, &node.c};
        for (int k = 0; k < traits_of(node.operation).operands; ++k) *operands.at(k) = emitted[*operands.at(k)];
        emitted[number] = add(node);
      }
    }
    return emitted[root];
  }

  int read_array(int kernel, const Node& node, const Offsets& shift) {
    const int argument = step_->binding.arrays[node.a].argument;
    const Argument& given = step_->binding.arguments[argument];
    Offsets offsets = trace_->stages[kernel].offsets[node.b];
    const bool sees_assignment = node.c != no_assignment && offsets == centre_;
    if (kernel == kernel_)
      return add(
          {node.operation, node.type, node.a, entry_of(offsets), sees_assignment ? numbers_[node.c] : no_assignment});
    if (sees_assignment) {
      misuse("the kernel of run_stencil computes a temporary from ", given.label(),
             " after assigning to it in the same stage; keep that value in a variable, and use the variable");
    }
    for (const int d : given.axes) offsets[d] += trace_->scales[argument][d].multiplier * shift[d];
    const int within = node.a - given.first;
    TemporarySource& source = step_->sources[{kernel, argument}];
    source.arrays.insert(within);
    source.last_reader = std::max(source.last_reader, kernel_);
    // A cell may be overwritten by the assignment that needs it, as that reads first.
    for (int writer = kernel; writer < kernel_ + (offsets == centre_ ? 0 : 1); ++writer) {
      const int array = step_->shapes[step_->holder(kernel, argument, writer)].first + within;
      source.is_overwritten = source.is_overwritten || trace_->stages[writer].last_assignment(array) != no_assignment;
    }
    return add({node.operation, node.type,
                step_->shapes[step_->holder_or_spare(kernel, argument, kernel_)].first + within, entry_of(offsets),
                no_assignment});
  }

  int read_temporary(int kernel, const Node& node, Offsets shift) {
    const StageGraph& graph = trace_->stages[kernel];
    const Offsets& offsets = graph.offsets[node.b];
    if (offsets != centre_ && graph.last_assignment(node.a) != no_assignment) {
      misuse("run_stencil writes ", label_of(node.a), " and reads it at the offset (", join(offsets, ", "),
             ") in one stage; write it in an earlier one of pt::stages");
    }
    if (node.c != no_assignment) return emit(kernel, graph.assignments[node.c].value, shift);
    for (int d = 0; d < shift.size(); ++d) shift[d] += offsets[d];
    return value_before(kernel, node.a, shift, false);
  }

  /// What the kernels before `reader` leave in a temporary.
  int value_before(int reader, int target, const Offsets& shift, bool is_partly_written) {
    int writer = reader - 1;
    while (writer >= 0 && trace_->stages[writer].last_assignment(target) == no_assignment) --writer;
    if (writer < 0) {
      misuse("the kernel of run_stencil reads ", label_of(target),
             is_partly_written
                 ? ", which is written on a section or a colour only; write all its cells in a stage before that"
                 : " before it is written; a temporary lasts for one step, so write it in an earlier stage");
    }
    const StageGraph& graph = trace_->stages[writer];
    const int value = emit(writer, graph.assignments[graph.last_assignment(target)].value, shift);
    const int condition = acts_at(writer, shift);
    if (condition < 0) return value;
    const int otherwise = value_before(writer, target, shift, true);
    return add({Operation::where, graph_.nodes[value].type, condition, value, otherwise});
  }

  /// The condition that a kernel acts on the cell which lies `shift` further on; -1 if it acts everywhere.
  int acts_at(int kernel, const Offsets& shift) {
    const auto [section, colour, order] = open_ended(step_->binding.stages[kernel].cells, step_->whole);
    int all = -1;
    const auto demand = [&](Operation comparison, int a, int b) {
      const int holds = add({comparison, Number::boolean, a, b});
      all = all < 0 ? holds : add({Operation::bit_and, Number::boolean, all, holds});
    };
    const auto demand_multiple = [&](int number, Index of) {
      const int rest = add({Operation::remainder, Number::i64, number, add_integer(of)});
      demand(Operation::equal, rest, add_integer(0));
    };
    for (int d = 0; d < section.size(); ++d) {
      const auto from = [&](Index origin) { return add_index(d, shift[d] - origin); };
      const Range range = section[d].empty() ? Range{step_->whole[d].begin, step_->whole[d].begin} : section[d];
      const int zero = add_integer(0);
      if (range.begin >= step_->whole[d].begin) demand(Operation::less_equal, zero, from(range.begin));
      if (range.end <= step_->whole[d].end) demand(Operation::less, from(range.end), zero);
      if (range.step > 1) demand_multiple(from(floor_mod(range.begin, range.step)), range.step);
    }
    if (colour) {
      int sum = add_integer(std::accumulate(shift.begin(), shift.end(), static_cast<Index>(*colour)));
      for (int d = 0; d < shift.size(); ++d) sum = add({Operation::add, Number::i64, sum, add_index(d, 0)});
      demand_multiple(sum, 2);
    }
    return all;
  }

  [[nodiscard]] std::string label_of(int temporary) const {
    const Argument& argument = step_->binding.arguments[trace_->argument_of(temporary, step_->binding)];
    const int component = (temporary - trace_->first_temporary - argument.first) / argument.parts;
    return argument.components > 0 ? concat("component ", component, " of ", argument.label()) : argument.label();
  }

  [[nodiscard]] KernelCall call_of(int kernel, const SideWidths& reach) const {
    const Binding& binding = step_->binding;
    const StageGraph& graph = trace_->stages[kernel];
    KernelCall call{kernel, reach, open_ended(binding.stages[kernel].cells, step_->whole)};
    for (int argument = 0; argument < std::ssize(binding.arguments); ++argument)
      call.holders.push_back(step_->holder_or_spare(kernel, argument, kernel_));
    call.touched.resize(binding.arguments.size());
    for (const Node& node : graph.nodes) {
      if (node.operation != Operation::read) continue;
      auto& touched = call.touched[trace_->argument_of(node.a, binding)];
      SideWidths widths = touched.value_or(SideWidths::filled(centre_.size(), 0));
      for (int d = 0; d < widths.size(); ++d) widen(widths[d], {-graph.offsets[node.b][d], graph.offsets[node.b][d]});
      touched = widths;
    }
    call.assignments.resize(binding.arguments.size() + binding.feeds.operators.size());
    for (std::size_t n = 0; n < graph.assignments.size(); n += graph.assignments[n].partner < 0 ? 1 : 2) {
      const int target = graph.assignments[n].target;
      const int otherwise = kernel == kernel_ ? numbers_[n] : KernelCall::ignored;
      call.assignments[trace_->argument_of(target, binding)].push_back(
          trace_->is_temporary(target) ? KernelCall::to_temporary : otherwise);
    }
    return call;
  }

  StepView* step_;
  const Trace* trace_;
  int kernel_;
  Offsets centre_;
  StageGraph graph_;
  /// For each of the kernel's assignments so far, its number in the new graph.
  std::vector<int> numbers_;
  /// By kernel and shift, for each node of that kernel.
  std::map<std::pair<int, std::vector<Index>>, std::vector<int>> emitted_;
  /// By kernel.
  std::map<int, SideWidths> reaches_;
};

/// A spare serves again once its last reader is done.
std::vector<int> assign_spares(StepView& step) {
  std::vector<int> spares;
  std::vector<int> last_readers;
  for (auto& [key, source] : step.sources) {
    const auto [kernel, argument] = key;
    if (!source.is_overwritten) continue;
    std::size_t spare = 0;
    while (spare < spares.size() && (spares[spare] != argument || last_readers[spare] >= kernel)) ++spare;
    if (spare == spares.size()) {
      spares.push_back(argument);
      last_readers.push_back(0);
      ArgumentShape shape = step.shapes[argument];
      shape.first = std::exchange(step.arrays, step.arrays + shape.count());
      step.shapes.push_back(shape);
    }
    last_readers[spare] = source.last_reader;
    source.spare = static_cast<int>(step.binding.arguments.size() + spare);
  }
  return spares;
}

StageGraph copies_before(const StepView& step, int kernel) {
  StageGraph graph{
      .nodes = {}, .offsets = {Offsets::filled(step.trace.dimensions, 0)}, .assignments = {}, .returned = {}};
  for (const auto& [key, source] : step.sources) {
    if (key.first != kernel || source.spare < 0) continue;
    const ArgumentShape& shape = step.shapes[key.second];
    for (const int within : source.arrays) {
      graph.nodes.push_back({Operation::read, shape.type, shape.first + within, 0, no_assignment});
      const auto count = static_cast<int>(graph.nodes.size());
      graph.assignments.push_back({step.shapes[source.spare].first + within, count - 1, no_assignment, 0, count});
    }
  }
  return graph;
}

}  // namespace

Lowering lower(const Trace& trace, const Binding& binding, const Box& whole) {
  StepView step{trace, binding, whole, {binding.arguments.begin(), binding.arguments.end()}, trace.arrays};
  // A first round finds what is overwritten too early.
  for (int kernel = 0; kernel < std::ssize(trace.stages) && !binding.temporaries.empty(); ++kernel)
    StageLowerer(step, kernel).lower();
  Lowering lowering{{}, assign_spares(step)};
  for (int kernel = 0; kernel < std::ssize(trace.stages); ++kernel) {
    if (StageGraph copies = copies_before(step, kernel); !copies.assignments.empty())
      lowering.stages.push_back({std::move(copies)});
    if (LoweredStage stage = StageLowerer(step, kernel).lower(); !stage.calls.empty())
      lowering.stages.push_back(std::move(stage));
  }
  if (lowering.stages.empty()) {
    misuse("the kernel of run_stencil on ", binding.first_full().label,
           " assigns to temporaries only, which last for one step; assign to an array too");
  }
  return lowering;
}

}  // namespace parterre::detail
