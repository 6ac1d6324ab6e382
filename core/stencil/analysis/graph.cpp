#include "core/stencil/analysis/graph.hpp"

#include <algorithm>
#include <cstring>
#include <parterre/core/stencil/table.hpp>
#include <parterre/message.hpp>

#include "core/array/host_memory.hpp"
#include "util/fingerprint.hpp"
#include "util/numbers.hpp"

namespace parterre::detail {

int StageGraph::last_assignment(int target) const {
  int number = static_cast<int>(assignments.size()) - 1;
  while (number >= 0 && assignments[number].target != target) --number;
  return number;
}

std::vector<int> StageGraph::dependencies(std::span<const int> roots) const {
  std::vector<bool> is_listed(nodes.size());
  std::vector<int> order;
  std::vector<int> path(roots.rbegin(), roots.rend());
  while (!path.empty()) {
    const int number = path.back();
    const Dims<int> operands = nodes[number].operands();
    const int* const next = std::ranges::find_if(operands, [&](int operand) { return !is_listed[operand]; });
    if (next != operands.end()) {
      path.push_back(*next);
      continue;
    }
    if (!is_listed[number]) order.push_back(number);
    is_listed[number] = true;
    path.pop_back();
  }
  return order;
}

int Trace::argument_of(int target, const Binding& binding) const {
  if (target < arrays) return binding.arrays[target].argument;
  return is_temporary(target) ? binding.temporaries[target - first_temporary]
                              : static_cast<int>(scales.size()) + target - arrays;
}

std::uint64_t fingerprint(const StageGraph& graph) {
  std::uint64_t all = graph.nodes.size();
  const auto add = [&](int high, int low) {
    all = mix(all, (static_cast<std::uint64_t>(high) << 32) + static_cast<unsigned>(low));
  };
  for (const Node& node : graph.nodes) {
    add(static_cast<int>(node.operation) * 256 + static_cast<int>(node.type), node.a);
    add(node.b, node.c);
    if (node.operation == Operation::constant) all = mix(all, node.bits);
  }
  for (const Offsets& offsets : graph.offsets) all = mix(all, offsets);
  for (const Assignment& assignment : graph.assignments) {
    add(assignment.target, assignment.value);
    add(assignment.offsets, assignment.nodes_before);
  }
  for (const int array : graph.returned) all = mix(all, array);
  return all;
}

std::shared_ptr<const TableState> make_table(Number type, const void* values, std::size_t count) {
  const std::size_t bytes = traits_of(type).bytes;
  std::vector<std::byte> entries;
  allocate_on_host(
      static_cast<double>(count * bytes), [&] { entries.resize((count + 1) * bytes); },
      [&] { return "a Table of " + counted(static_cast<Index>(count), "value"); }, "use a shorter one for each call");
  if (count > 0) std::memcpy(entries.data(), values, count * bytes);
  return std::make_shared<TableState>(TableState{type, static_cast<Index>(count), std::move(entries)});
}

const void* entries_of(const TableState& table) { return table.entries.data(); }

MemoryHandle TableState::on(Device& device, DeviceQueue& queue) const {
  const auto found = std::ranges::find(copies, &device, &Buffer::device);
  return (found != copies.end() ? *found : copies.emplace_back(uploaded(device, queue, entries))).handle();
}

}  // namespace parterre::detail
