// At a fence every member learns all requests, and each request is then an ordinary move.
#include "core/one_sided.hpp"

#include <cstdio>
#include <cstring>
#include <exception>
#include <parterre/message.hpp>

#include "comm/job.hpp"
#include "core/gmove.hpp"
#include "gpu/compile/files.hpp"
#include "templates/box.hpp"
#include "templates/fingerprint.hpp"

namespace parterre::detail {
namespace {

struct PostedRequest {
  Request request;
  /// In the runtime.
  int rank;
  /// Without arrays on a rank that has no part in it.
  ErasedSection to{};
  ErasedSection from{};
};

RequestSide describe_side(const ErasedSection& section) {
  const ArrayState& array = *section.array;
  return {array.id, 0, array.group().members().fingerprint(), section.box};
}

/// Stands for a host container on the other side of `other`, for pair_dimensions.
ErasedSection host_stand_in(const HostSpan& values, const ErasedSection& other, bool is_destination, const char* call) {
  const Dims<Index> shape = host_shape(values.size, other, is_destination, call);
  return shape.empty() ? ErasedSection{other.array, {{0, 1}}, 1} : ErasedSection{other.array, box_from_zero(shape)};
}

std::vector<PostedRequest> share_requests(Context& context, Group& group) {
  std::vector<Request> own = std::exchange(context.one_sided.requests, {});
  for (Request& request : own) {
    for (RequestSide* side : {&request.to, &request.from})
      side->family_size = context.one_sided.family_size(side->array.family);
  }
  const auto texts = group.communicator().all_gather(
      std::string(reinterpret_cast<const char*>(own.data()), own.size() * sizeof(Request)));
  std::vector<PostedRequest> all;
  for (int node = 0; node < std::ssize(texts); ++node) {
    for (std::size_t at = 0; at < texts[node].size(); at += sizeof(Request)) {
      all.push_back({{}, group.members().rank_of(node)});
      std::memcpy(static_cast<void*>(&all.back().request), &texts[node][at], sizeof(Request));
    }
  }
  return all;
}

bool is_among_nodes(const Context& context, const RequestSide& side) {
  const auto group = context.groups.find(side.nodes);
  return side.array.serial > 0 && group != context.groups.end() && group->second->has_this_rank();
}

/// A host container becomes a work array on its rank alone.
ErasedSection find_side(const NodesState& nodes, const PostedRequest& posted, const RequestSide& side) {
  Context& context = *nodes.context;
  if (side.array.serial == 0) {
    std::vector<Axis> axes(side.box.begin(), side.box.end());
    return make_scratch(nodes.context, context.group_of(Members(std::vector{posted.rank})), {axes, {}},
                        {posted.request.element_bytes, {}});
  }
  const auto array = context.one_sided.find(side.array);
  if (!array || context.one_sided.family_size(side.array.family) != side.family_size) {
    misuse("a gmove_in or gmove_out of rank ", posted.rank, " names an array that rank ", context.communicator.rank(),
           " has destroyed or cannot tell from others; make both arrays on every rank that takes part, give those on a "
           "section of nodes "
           "names of their own, and keep them until the fence");
  }
  if (context.union_of(*nodes.group, array->group()).members().size() > nodes.group->members().size()) {
    misuse("a gmove_in or gmove_out names ", array->label,
           ", which lies on ranks outside the fence; call fence on nodes that include its own");
  }
  return {array, side.box};
}

Exchange start_request(Group& group, DeviceQueue& queue, const PostedRequest& posted) {
  const Request& request = posted.request;
  if (!posted.to.array) return {};
  const auto is_own_host = [&](const RequestSide& side, const ErasedSection& section) {
    return side.array.serial == 0 && section.array->storage->size() > 0;
  };
  if (is_own_host(request.from, posted.from)) {
    queue.upload(posted.from.array->storage->at(), request.host, posted.from.array->storage->size());
    queue.finish();
  }
  std::function<void(Flight&)> deliver;
  if (is_own_host(request.to, posted.to)) {
    deliver = [&queue, host = request.host, storage = posted.to.array->storage](Flight& /*done*/) {
      queue.download(host, storage->at(), storage->size());
      queue.finish();
    };
  }
  return start_move(group, posted.to, posted.from, request.pairing, Delivery::deferred, deliver);
}

}  // namespace

OneSided::~OneSided() {
  if (requests.empty() || std::uncaught_exceptions() > 0) return;
  std::fprintf(stderr,
               "parterre: rank %d: %zu calls of gmove_in or gmove_out had no effect; call pt::fence after them\n",
               world_rank(), requests.size());
}

ArrayId OneSided::enrol(const std::shared_ptr<ArrayState>& array) {
  const Group& group = array->group();
  const std::uint64_t family =
      &group == array->context().everyone ? 0 : mix(group.members().fingerprint(), hash_of(array->name));
  const ArrayId id{family, ++family_sizes_[family]};
  arrays_[id] = array;
  return id;
}

std::shared_ptr<ArrayState> OneSided::find(const ArrayId& id) const {
  const auto found = arrays_.find(id);
  return found == arrays_.end() ? nullptr : found->second.lock();
}

std::uint64_t OneSided::family_size(std::uint64_t family) const {
  const auto found = family_sizes_.find(family);
  return found == family_sizes_.end() ? 0 : found->second;
}

void request_gmove(const MoveOperand& to, const MoveOperand& from, bool is_put) {
  const char* const call = is_put ? "gmove_out" : "gmove_in";
  const auto* const to_host = std::get_if<HostSpan>(&to);
  const auto* const from_host = std::get_if<HostSpan>(&from);
  const ErasedSection destination = to_host != nullptr
                                        ? host_stand_in(*to_host, std::get<ErasedSection>(from), true, call)
                                        : std::get<ErasedSection>(to);
  const ErasedSection source =
      from_host != nullptr ? host_stand_in(*from_host, destination, false, call) : std::get<ErasedSection>(from);
  group_of_both(destination, source, call);
  Request request{describe_side(destination),
                  describe_side(source),
                  pair_dimensions(destination, source, call),
                  source.array->element.bytes,
                  nullptr,
                  is_put};
  if (cell_count(destination.box) == 0) return;
  if (to_host != nullptr || from_host != nullptr) {
    (to_host != nullptr ? request.to : request.from).array = {};
    request.host = (to_host != nullptr ? to_host : from_host)->data;
  }
  source.array->context().one_sided.requests.push_back(request);
}

void run_fence(const NodesState& state) {
  if (!state.group->has_this_rank()) return;
  Context& context = *state.context;
  std::vector<PostedRequest> all = share_requests(context, *state.group);
  state.group->agree("requests", [&] {
    for (PostedRequest& posted : all) {
      const Request& request = posted.request;
      if (posted.rank != context.communicator.rank() && !is_among_nodes(context, request.to) &&
          !is_among_nodes(context, request.from))
        continue;
      posted.to = find_side(state, posted, request.to);
      posted.from = find_side(state, posted, request.from);
    }
    return 0;
  });
  or_abort([&] {
    for (const bool puts : {false, true}) {
      std::vector<Exchange> moves;
      for (const PostedRequest& posted : all) {
        if (posted.request.is_put != puts) continue;
        if (!posted.to.array) state.group->communicator().begin_exchange();
        moves.push_back(start_request(*state.group, *context.queue, posted));
      }
      for (Exchange& move : moves) move.wait();
    }
  });
}

}  // namespace parterre::detail
