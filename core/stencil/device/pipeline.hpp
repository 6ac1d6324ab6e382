// The graph of several steps, composed for a kernel that streams along dimension 0. In each iteration every stage
// computes one plane, some planes behind those that it reads, which wait in registers.
#pragma once

#include <variant>

#include "core/stencil/analysis/fusion.hpp"
#include "core/stencil/probes.hpp"

namespace parterre::detail {

struct Tap {
  int version;
  Offsets offsets;
};

/// What a storage holds at some point of a pass. Storages are numbered as the arrays that have them at its start.
struct Version {
  int storage;
  /// The stage that writes it, counted through all steps; -1 for what is loaded from memory.
  int level = -1;
  /// Under which that stage knows it.
  int array = 0;
  std::vector<Tap> taps{};
  /// How far beyond the cells that are stored. Absent if nothing depends on it.
  std::optional<SideWidths> need{};
  /// Iteration i makes plane i - lag.
  Index lag = 0;
  /// How many earlier planes are kept.
  Index history = 0;
  /// Its memory is written in the same pass, so only cells that are stored may be loaded.
  bool is_overwritten = false;
};

struct Pipeline {
  struct Output {
    int version;
    int storage;
    /// It goes to that storage's scratch instead, together with the cells that no step writes.
    bool is_in_scratch = false;
  };

  struct Probed {
    int version;
    int probes;
  };

  /// In the order in which they are made.
  std::vector<Version> versions;
  /// Before each level, the version that each array has.
  std::vector<std::vector<int>> inputs;
  std::vector<Output> outputs;
  /// Step by step.
  std::vector<Probed> probed;
  /// Storages that cannot be written, each with the free one that takes its cells.
  std::vector<std::pair<int, int>> relocations;
  /// The arguments that cannot be written and find no free one, in ascending order.
  std::vector<int> scratch_arguments;
  /// The greatest need.
  SideWidths overlap;

  /// How many planes ago a version made what a later one reads with `tap`.
  [[nodiscard]] Index age(const Version& reader, const Tap& tap) const {
    return reader.lag - tap.offsets[0] - versions[tap.version].lag;
  }
};

/// A pass of one step leaves every array right, and a deeper one only those that are live. Without `has_shuffles`,
/// cells of the same row travel between threads as other rows do: through shared memory.
std::variant<Pipeline, DepthLimit> compose(const Program& program, const Fusion& fusion,
                                           std::span<const ProbeRecorder> probes, int depth, bool has_shuffles);

}  // namespace parterre::detail
