#include <parterre/core/nodes.hpp>

#include "comm/agreement.hpp"
#include "comm/job.hpp"
#include "core/context.hpp"
#include "templates/axis.hpp"
#include "templates/node_grid.hpp"

namespace parterre {

Nodes::Nodes(const Runtime& runtime) : state_{context_of(runtime), {runtime.size()}} {}

Nodes::Nodes(const Runtime& runtime, const std::vector<Index>& extents) : Nodes(runtime) {
  detail::agree(state_.context->communicator, "arguments to Nodes", [&] {
    state_.grid = detail::resolve_node_grid(extents, runtime.size());
    std::uint64_t fingerprint = 0;
    for (const Index extent : state_.grid) fingerprint = detail::mix(fingerprint, extent);
    return fingerprint;
  });
}

int Nodes::rank() const { return state_.context->communicator.rank(); }
int Nodes::size() const { return state_.context->communicator.size(); }

std::vector<Index> Nodes::coordinates() const {
  const auto coordinates = detail::coordinates_of(state_.grid, rank());
  return {coordinates.begin(), coordinates.end()};
}

void barrier(const Nodes& nodes) {
  detail::Context& context = *state_of(nodes).context;
  detail::or_abort([&] { context.queue->finish(); });
  context.communicator.barrier();
}

}  // namespace parterre
