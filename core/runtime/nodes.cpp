#include <parterre/core/nodes.hpp>
#include <parterre/message.hpp>

#include "comm/job.hpp"
#include "core/profile/scope.hpp"
#include "core/runtime/context.hpp"
#include "templates/box.hpp"
#include "templates/node_grid.hpp"
#include "templates/section.hpp"
#include "util/fingerprint.hpp"

namespace parterre {

detail::NodesState detail::select(const NodesState& nodes, const Dims<Slice>& slices) {
  const std::string label = "the node grid " + join(nodes.grid, "x");
  if (slices.size() != nodes.grid.size()) {
    misuse("a section of ", label, " has ", counted(slices.size(), "slice"), "; give one for each of its dimensions");
  }
  const Box box = resolve_section(slices, box_from_zero(nodes.grid), label);
  if (cell_count(box) == 0) misuse("a section of ", label, " is empty; select at least one node");
  Dims<Index> grid;
  for (int d = 0; d < box.size(); ++d) {
    if (!slices[d].is_single()) grid.push_back(box[d].count());
  }
  if (grid.empty()) grid.push_back(1);
  return {nodes.context, &nodes.context->group_of(nodes.group->members().section(nodes.grid, box)), grid};
}

Nodes::Nodes(const Runtime& runtime) : state_{context_of(runtime), context_of(runtime)->everyone, {runtime.size()}} {}

Nodes::Nodes(const Nodes& nodes, const std::vector<Index>& extents) : state_(nodes.state_) {
  state_.group->agree("arguments to Nodes", [&] {
    state_.grid = detail::resolve_node_grid(extents, size());
    return detail::fingerprint_of(state_.grid);
  });
}

int Nodes::rank() const { return state_.group->node(); }
int Nodes::size() const { return state_.group->members().size(); }

std::vector<Index> Nodes::coordinates() const {
  if (!is_member()) return {};
  const auto coordinates = detail::coordinates_of(state_.grid, rank());
  return {coordinates.begin(), coordinates.end()};
}

int Nodes::runtime_rank(int node) const {
  if (node < 0 || node >= size())
    detail::misuse("there is no node ", node, "; nodes count from 0 to ", size() - 1, " here");
  return state_.group->members().rank_of(node);
}

Accelerator Nodes::accelerator() const {
  return Accelerator({state_.context, state_.context->accelerator.get()}, state_.group);
}

MPI_Comm Nodes::communicator() const {
  return is_member() ? state_.group->communicator().user_communicator() : MPI_COMM_NULL;
}

void barrier(const Nodes& nodes) {
  if (!nodes.is_member()) return;
  state_of(nodes).group->announce([] { return "barrier"; });
  const detail::ProfileScope scope(*state_of(nodes).context, "barrier");
  detail::or_abort([&] { state_of(nodes).context->queue->finish(); });
  state_of(nodes).group->communicator().barrier();
}

}  // namespace parterre
