#include "core/columns/relay.hpp"

#include "core/runtime/context.hpp"
#include "templates/box.hpp"
#include "util/numbers.hpp"

namespace parterre::detail {
namespace {

// The last rank starts when the others have done a batch each, so it idles for one part in this many.
constexpr Index batches_per_part = 8;
// Fewer columns would not fill a CPU's vectors and cache lines, or a GPU.
constexpr Index least_host_columns = 64;
constexpr Index least_gpu_columns = 16384;

}  // namespace

ColumnRelay::ColumnRelay(Group& group, const Axis& axis, int dimension, const Box& owned,
                         FunctionRef<bool(Index)> takes_part)
    : group_(&group),
      dimension_(dimension),
      owned_(owned),
      parts_(axis.parts()),
      has_turn_(takes_part(axis.part_of(group.node()))) {
  const Index own = axis.part_of(group.node());
  const auto neighbour = [&](Index step) {
    Index part = own + step;
    while (part >= 0 && part < parts_ && !takes_part(part)) part += step;
    return part < 0 || part == parts_ ? no_node : group.node() - axis.node_offset(own) + axis.node_offset(part);
  };
  below_ = neighbour(-1);
  above_ = neighbour(1);
}

void ColumnRelay::run(bool descends, Index bytes_per_column, FunctionRef<void(const Batch&)> work) const {
  if (parts_ > 1) group_->communicator().begin_exchange();
  Box across = owned_;
  across[dimension_] = {0, 1};
  if (!has_turn_ || is_empty(across)) return;
  const Index columns = cell_count(across);
  if (is_alone()) {
    work({owned_, {0, columns}, nullptr, nullptr});
    return;
  }

  Context& context = group_->context();
  const Index least = context.device->info().is_gpu ? least_gpu_columns : least_host_columns;
  const Index most = std::min(std::max(ceil_div(columns, batches_per_part * (parts_ - 1)), least), columns);
  const int before = descends ? above_ : below_;
  const int next = descends ? below_ : above_;
  const Buffer incoming = context.work_pool->take(before == no_node ? 0 : most * bytes_per_column);
  const Buffer outgoing = context.work_pool->take(next == no_node ? 0 : most * bytes_per_column);
  // Sends the end of the batch before, and receives the start of this one.
  const auto hand_on = [&](Index sent, Index received) {
    const DeviceMessage send{next, outgoing.at(), static_cast<std::size_t>(sent * bytes_per_column)};
    const DeviceMessage receive{before, incoming.at(), static_cast<std::size_t>(received * bytes_per_column)};
    context.dense_exchanger->exchange(group_->communicator(), {&send, next != no_node && sent > 0 ? 1U : 0U},
                                      {&receive, before != no_node && received > 0 ? 1U : 0U});
  };
  Range done{0, 0};
  for_each_chunk(across, most, [&](Box cells) {
    hand_on(done.count(), cell_count(cells));
    done = {done.end, done.end + cell_count(cells)};
    cells[dimension_] = owned_[dimension_];
    work({cells, done, incoming.handle(), outgoing.handle()});
  });
  hand_on(done.count(), 0);
}

}  // namespace parterre::detail
