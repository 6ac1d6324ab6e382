#pragma once

#include <memory>
#include <parterre/core/runtime.hpp>
#include <parterre/dims.hpp>
#include <parterre/templates/format.hpp>
#include <utility>
#include <vector>

namespace parterre {
namespace detail {

struct NodesState {
  std::shared_ptr<Context> context;
  Dims<Index> grid;
};

}  // namespace detail

/// The ranks of a runtime, arranged as a grid and numbered row-major. Cheap to copy.
class Nodes {
 public:
  /// All ranks in a row. Not collective.
  Nodes(const Runtime& runtime);

  /// Collective. The extents multiply to the rank count; one of them may be pt::open_extent.
  Nodes(const Runtime& runtime, const std::vector<Index>& extents);

  explicit Nodes(detail::NodesState state) : state_(std::move(state)) {}

  [[nodiscard]] int rank() const;
  [[nodiscard]] int size() const;
  [[nodiscard]] std::vector<Index> extents() const { return {state_.grid.begin(), state_.grid.end()}; }
  /// This rank's place in the grid.
  [[nodiscard]] std::vector<Index> coordinates() const;

  friend const detail::NodesState& state_of(const Nodes& nodes) { return nodes.state_; }

 private:
  detail::NodesState state_;
};

/// Collective. Returns when every rank has finished its queued work and has made this call.
void barrier(const Nodes& nodes);

}  // namespace parterre
