// What a kernel does to one cell, as tracing records it.
#pragma once

#include <memory>
#include <vector>

#include "core/stencil/analysis/binding.hpp"
#include "gpu/device.hpp"

namespace parterre::detail {

using Offsets = Dims<Index>;

inline constexpr int no_assignment = -1;

/// Operands are earlier nodes, and `type` is that of the result. Leaves use the operands' places otherwise:
///   parameter  a is its number
///   read       a is the array or temporary, b its entry in `offsets`, and c the latest assignment to it
///   index      a is the dimension
///   lookup     a is the index's node, and b the table
///   source     a is the node of the cell's key, and b the table of sources
struct Node {
  Operation operation;
  Number type;
  int a = -1;
  int b = -1;
  int c = -1;
  /// Of a constant.
  std::uint64_t bits = 0;

  [[nodiscard]] Dims<int> operands() const {
    const std::array all{a, b, c};
    return {all.data(), all.data() + traits_of(operation).operands};
  }
};

struct Assignment {
  /// The arrays are numbered first, then the reductions, and in a trace then the temporaries.
  int target;
  int value;
  /// The one before it with the same target.
  int previous;
  /// The entry in `offsets` of the cell that it writes.
  int offsets;
  int nodes_before;
  /// For a part of a complex cell, the value of the other part. The border treats the two as one.
  int partner = -1;
};

struct StageGraph {
  std::vector<Node> nodes;
  std::vector<Offsets> offsets;
  std::vector<Assignment> assignments;
  /// Arguments in a trace, and arrays afterwards.
  std::vector<int> returned;

  [[nodiscard]] int last_assignment(int target) const;
  /// The nodes that `roots` depend on, themselves included, each after its operands. A read depends on nothing.
  /// The order follows the graph alone, and not the order in which the user's compiler happened to trace operands.
  [[nodiscard]] std::vector<int> dependencies(std::span<const int> roots) const;
};

struct TableState {
  Number type;
  Index size;
  /// With a zero after the last.
  std::vector<std::byte> entries;
  mutable std::vector<Buffer> copies{};

  /// Uploads it the first time.
  MemoryHandle on(Device& device, DeviceQueue& queue) const;
};

struct Trace {
  int dimensions = 0;
  int arrays = 0;
  int first_temporary = 0;
  std::vector<StageGraph> stages;
  /// For each argument, as it is read; empty if it is not.
  std::vector<Dims<Scale>> scales;
  // The values below are no part of the graph, and may change from call to call.
  std::vector<std::uint64_t> parameters;
  std::vector<const TableState*> tables;

  [[nodiscard]] bool is_temporary(int target) const { return target >= first_temporary; }
  [[nodiscard]] bool is_scaled(int argument) const {
    return std::ranges::count(scales[argument], Scale{}) < scales[argument].size();
  }
  /// The place of a target among the kernel's arguments, which end with the reductions.
  [[nodiscard]] int argument_of(int target, const Binding& binding) const;
};

/// Valid until this thread traces again. A kernel that has been traced before allocates nothing. Throws on a wrong
/// component, dimension or grid.
const Trace& trace_stencil(const Binding& binding);

std::uint64_t fingerprint(const StageGraph& graph);

}  // namespace parterre::detail
