#pragma once

#include <map>

#include "core/halo_cache.hpp"
#include "core/stencil/program.hpp"

namespace parterre::detail {

/// Fills the halos that a stage or a pass wants, unless they are still good. Within a call, it follows each storage
/// from array to array. Every rank comes to the same decisions.
class StencilHalos {
 public:
  struct Wish {
    /// Null for none. It must outlive this.
    const Halo* halo = nullptr;
    /// Only the cells that no step writes are wanted.
    bool of_kept_cells = false;

    bool operator==(const Wish&) const = default;
  };

  /// `program` must outlive this.
  explicit StencilHalos(const Program& program) : program_(&program) {}

  /// At the start of a call.
  void forget() { states_.assign(program_->arrays(), {}); }
  /// Plans the exchange that a call with these wishes starts with, and allocates its buffers. Not collective.
  void prepare(std::span<const StencilArray> arrays, std::span<const Wish> wishes);
  /// Collective. `is_in_flight` tells whether the result has messages to wait for.
  Exchange start(std::span<const StencilArray> arrays, std::span<const Wish> wishes, bool& is_in_flight);

  void mark_written(int array) { states_[array].is_stale = true; }
  void trade(int one, int other) { std::swap(states_[one], states_[other]); }

 private:
  struct StorageState {
    const Halo* filled = nullptr;
    bool is_stale = false;
  };

  const CompiledHalo& compiled(std::span<const StencilArray> arrays);

  const Program* program_;
  std::vector<StorageState> states_;
  /// For each array, what the current exchange fills.
  std::vector<const Halo*> due_;
  std::map<std::vector<const Halo*>, CompiledHalo> exchanges_;
};

}  // namespace parterre::detail
