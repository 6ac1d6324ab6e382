// A user's kernel on each point. It is traced, and on the CPU swept, as a stencil on the list's rows.
#include "comm/job.hpp"
#include "core/points/points_state.hpp"
#include "core/stencil/generator/code.hpp"
#include "core/stencil/generator/expressions.hpp"
#include "gpu/launch/launch_planning.hpp"
#include "util/fingerprint.hpp"

namespace parterre::detail {
namespace {

constexpr Index min_points_per_thread = 4096;

/// The kernel's arguments are the positions, the values and the ids.
const Trace& trace_update(const PointsState& points, const ErasedStage& kernel, Binding& binding) {
  const std::array<TemporaryOptions, 3> rows{
      {{"position", points.dimensions()}, {"value", static_cast<int>(points.values())}, {"id"}}};
  const std::array<ErasedArgument, 3> arguments{{{nullptr, rows.data(), Number::f64, false},
                                                 {nullptr, &rows[1], Number::f64, false},
                                                 {nullptr, &rows[2], Number::i64, true}}};
  binding.bind({1, {&kernel, 1}, arguments});
  try {
    return trace_stencil(binding);
  } catch (const Error&) {
    misuse("the kernel of Points::update takes a coordinate or a value that ", points.label, " do not have; they have ",
           counted(points.dimensions(), "coordinate"), " and ", counted(points.values(), "value"), ", counted from 0");
  }
}

void update_on_host(const PointsState& points, const ErasedStage& kernel, const StageGraph& graph) {
  const PointList& list = points.list();
  const std::vector<Effect> effects(graph.assignments.size(), Effect::write);
  const Sweeps& sweeps = kernel.sweeps;
  const auto vectors = ceil_div<Index>(list.count(), sweeps.width);
  share_out(vectors, min_points_per_thread / sweeps.width, points.grid->context().device->info().host_threads,
            [&](int /*share*/, Index first, Index last) {
              const Range cells{first * sweeps.width, std::min(last * sweeps.width, list.count())};
              const auto target = [&](Index row) {
                return SweepTarget{list.data<std::byte>(),
                                   list.rows() * list.capacity(),
                                   row * list.capacity() + cells.begin,
                                   {1},
                                   list.capacity(),
                                   effects.data()};
              };
              const std::array targets{target(0), target(points.dimensions()), target(list.id_row())};
              (sweeps.by_groups != nullptr ? sweeps.by_groups : sweeps.by_cells)(kernel.kernel,
                                                                                 {{cells}, -1, 0, 0, targets.data()});
            });
}

/// All values come before all stores.
std::string update_source(const PointsState& points, const Trace& trace, const Binding& binding) {
  const StageGraph& graph = trace.stages.front();
  const auto word_of = [&](int target) {
    const bool is_id = target == binding.arguments.back().first;
    return fmt::format("((PT_GLOBAL {}*)points)[{} * capacity + item]", is_id ? "pt_long" : "double",
                       is_id ? points.list().id_row() : target);
  };
  Code code;
  std::string tables;
  std::vector<std::string> names;
  const auto expression = [&](const Node& node) -> std::string {
    const std::string_view type = traits_of(node.type).device_name;
    if (node.operation == Operation::parameter)
      return fmt::format("*(PT_GLOBAL const {}*)(numbers + {})", type, node.a);
    if (node.operation == Operation::constant || node.operation == Operation::step)
      return literal(node.type, node.bits);
    if (node.operation == Operation::read)
      return node.c == no_assignment ? word_of(node.a) : names[graph.assignments[node.c].value];
    if (node.operation == Operation::lookup) {
      tables += fmt::format(", PT_GLOBAL const {0}* table{1}, pt_ulong size{1}", type, node.b);
      return fmt::format("table{0}[PT_LEAST({1}, size{0})]", node.b, names[node.a]);
    }
    std::vector<std::string> operands;
    for (const int operand : node.operands()) operands.push_back(names[operand]);
    return expression_of(node, graph.nodes[node.a].type, operands);
  };
  names.reserve(graph.nodes.size());
  for (const Node& node : graph.nodes)
    names.push_back(code.let(node.type, traits_of(node.operation).name, expression(node)));
  for (const Assignment& each : graph.assignments) code.line("{} = {};", word_of(each.target), names[each.value]);
  return concat("typedef int pt_index;\n", stencil_text, item_macros,
                "PT_ITEM_ENTRY void pt_update(PT_ITEMS, PT_GLOBAL char* points, pt_long capacity, PT_GLOBAL const "
                "pt_ulong* numbers",
                tables, ") {\n  PT_TAKE_ITEM\n", code.text(), "}\n");
}

void update_on_device(const PointsState& points, const Trace& trace, KernelHandle kernel) {
  const PointList& list = points.list();
  const Context& context = points.grid->context();
  const Buffer numbers = context.work_pool->take(trace.parameters.size() * sizeof(std::uint64_t));
  if (numbers.size() > 0) context.queue->upload(numbers.at(), trace.parameters.data(), numbers.size());
  // A handle has the size of a pointer, as all these have.
  std::vector<std::uint64_t> words{static_cast<std::uint64_t>(list.count()), std::bit_cast<std::uint64_t>(list.data()),
                                   static_cast<std::uint64_t>(list.capacity()),
                                   std::bit_cast<std::uint64_t>(numbers.handle())};
  for (const TableState* table : trace.tables)
    words.insert(words.end(), {std::bit_cast<std::uint64_t>(table->on(*context.device, *context.queue)),
                               static_cast<std::uint64_t>(table->size)});
  std::vector<KernelArgument> arguments(words.size());
  std::ranges::transform(words, arguments.begin(), by_value<std::uint64_t>);
  const Dim3 block{pt_block_size, 1, 1};
  context.queue->launch(
      kernel, {linear_grid(ceil_div<Index>(list.count(), pt_block_size), block, context.device->info().limits), block},
      arguments);
}

}  // namespace

void update_points(PointsState& points, const ErasedStage& kernel) {
  if (!points.own) return;
  const PointsCall call("Points::update", points);
  Group& group = points.group();
  Binding binding;
  const Trace* trace = nullptr;
  std::uint64_t key = 0;
  group.agree("arguments to Points::update", [&] {
    trace = &trace_update(points, kernel, binding);
    if (trace->stages.front().assignments.empty())
      misuse("the kernel of Points::update assigns nothing; write `p.value(k) = ...` or `p.position(d) = ...`");
    return key = fingerprint_of(fingerprint(trace->stages.front()), points.dimensions(), points.values());
  });
  if (trace == nullptr) return;
  const StageGraph& graph = trace->stages.front();
  KernelHandle on_device;
  if (!group.context().device->is_host()) {
    const auto text = [&] { return update_source(points, *trace, binding); };
    on_device = group.library_module(concat("a kernel of Points::update, ", std::hex, key), text).kernel("pt_update");
  }
  or_abort([&] {
    if (points.list().count() == 0) return;
    group.context().device->is_host() ? update_on_host(points, kernel, graph)
                                      : update_on_device(points, *trace, on_device);
    group.context().queue->finish();  // the next trace overwrites the numbers
  });
  const auto moves = [&](const Assignment& each) { return each.target < points.dimensions(); };
  if (!points.is_settled || std::ranges::any_of(graph.assignments, moves)) migrate(points, "Points::update");
}

}  // namespace parterre::detail
