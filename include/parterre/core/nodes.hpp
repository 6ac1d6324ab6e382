#pragma once

#include <memory>
#include <parterre/core/runtime.hpp>
#include <parterre/dims.hpp>
#include <parterre/templates/format.hpp>
#include <parterre/templates/slice.hpp>
#include <type_traits>
#include <utility>
#include <vector>

namespace parterre {
namespace detail {

class Group;

struct NodesState {
  std::shared_ptr<Context> context;
  /// The context's.
  Group* group;
  Dims<Index> grid;
};

NodesState select(const NodesState& nodes, const Dims<Slice>& slices);

}  // namespace detail

/// Ranks of a runtime, arranged as a grid and numbered row-major. Cheap to copy. A call on nodes is collective over
/// their members only; other ranks may hold the object, and skip the call. Only the members that say so are collective.
class Nodes {
 public:
  /// All ranks in a row. Not collective.
  Nodes(const Runtime& runtime);

  /// Collective. The same ranks as another grid. The extents multiply to their number; one may be pt::open_extent.
  Nodes(const Nodes& nodes, const std::vector<Index>& extents);

  /// Internal.
  explicit Nodes(detail::NodesState state) : state_(std::move(state)) {}

  // Nodes are never left empty: moving them copies them.
  Nodes(const Nodes&) = default;
  Nodes& operator=(const Nodes&) = default;
  ~Nodes() = default;

  /// Whether this rank is one of the nodes.
  [[nodiscard]] bool is_member() const { return rank() >= 0; }
  /// This rank's number among the nodes; -1 if it is not a member.
  [[nodiscard]] int rank() const;
  /// The number of nodes.
  [[nodiscard]] int size() const;
  /// The number of nodes along each dimension of the grid.
  [[nodiscard]] std::vector<Index> extents() const { return {state_.grid.begin(), state_.grid.end()}; }
  /// This rank's place in the grid; empty if it is not a member.
  [[nodiscard]] std::vector<Index> coordinates() const;
  /// The rank in the runtime of the node with this number.
  [[nodiscard]] int runtime_rank(int node) const;

  /// For your own MPI calls, which never meet Parterre's. Its ranks are the nodes' numbers, and other ranks get
  /// MPI_COMM_NULL. Collective the first time for these members. It lasts as long as the runtime: do not free it.
  [[nodiscard]] MPI_Comm communicator() const;

  /// The runtime's accelerator, on which making a Kernel is collective over these nodes only.
  [[nodiscard]] Accelerator accelerator() const;

  /// Some of the nodes, by one slice per dimension; a single index drops its dimension. Not collective.
  [[nodiscard]] Nodes section(const Slice& a) const { return slice({a}); }
  /// The same for a grid of two dimensions.
  [[nodiscard]] Nodes section(const Slice& a, const Slice& b) const { return slice({a, b}); }
  /// The same for three dimensions.
  [[nodiscard]] Nodes section(const Slice& a, const Slice& b, const Slice& c) const { return slice({a, b, c}); }
  /// The same for four dimensions or more.
  template <std::convertible_to<Slice>... More>
  [[nodiscard]] Nodes section(const Slice& a, const Slice& b, const Slice& c, const Slice& d,
                              const More&... more) const {
    static_assert(4 + sizeof...(More) <= max_dimensions, "nodes have at most 7 dimensions");
    return slice({a, b, c, d, more...});
  }

  /// Internal.
  friend const detail::NodesState& state_of(const Nodes& nodes) { return nodes.state_; }

 private:
  [[nodiscard]] Nodes slice(const detail::Dims<Slice>& slices) const { return Nodes(detail::select(state_, slices)); }

  detail::NodesState state_;
};

/// Collective. Returns when every member has finished its queued work and has made this call.
void barrier(const Nodes& nodes);

/// Members call `work(nodes)`, or `work()`; other ranks skip it. Returns whether this rank is a member. It does not
/// communicate, so tasks on different nodes run side by side, and tasks nest.
template <class Work>
bool task(const Nodes& nodes, Work&& work) {
  if (!nodes.is_member()) return false;
  if constexpr (std::is_invocable_v<Work, const Nodes&>) {
    std::forward<Work>(work)(nodes);
  } else {
    std::forward<Work>(work)();
  }
  return true;
}

}  // namespace parterre
