#pragma once

#include <memory>
#include <parterre/core/reflect.hpp>
#include <vector>

#include "comm/transfer.hpp"
#include "templates/halo_plan.hpp"
#include "util/lru_cache.hpp"

namespace parterre::detail {

inline const char* call_of(HaloDirection direction) {
  return direction == HaloDirection::to_shadows ? "reflect" : "reduce_shadow";
}

struct CompiledHalo {
  std::shared_ptr<const Transfer> transfer;
  /// For each array. The values are not part of this, so they may change from call to call.
  std::vector<std::vector<FixedCells>> fixed;
  std::vector<Halo> halos{};
  /// These hold all cells that are sent or received.
  std::vector<Box> moved{};
  /// If there are any, `transfer` has only the first of the arrays.
  std::vector<std::shared_ptr<const Transfer>> later_rounds{};
};

/// Plans one exchange of an array's halo for each of the `halos` that is not null, and allocates its buffers. Not
/// collective. Delivery::added gives the adjoint. A shortage is reported in the name of `call`, with the `advice`.
CompiledHalo compile_halo(ArrayStates arrays, std::span<const Halo* const> halos, Delivery delivery,
                          std::string_view call, std::string_view advice);

/// Compiled halo exchanges. Their keys describe the arrays without naming them, so swapped or recreated arrays find
/// their plan again, and are the same on every rank, so all ranks miss together.
class HaloCache {
 public:
  /// Throws on bad options. Collective the first time that it meets a key. The result is valid until the next call.
  const CompiledHalo& find(ArrayStates arrays, const ReflectOptions& options, HaloDirection direction);

 private:
  struct ArrayKey {
    std::weak_ptr<TemplateState> owner;
    std::uint64_t layout;
    Number number;
    Halo halo;
    HaloDirection direction;

    bool operator==(const ArrayKey& other) const;
  };

  void make_key(ArrayStates arrays, const ReflectOptions& options, HaloDirection direction);
  [[nodiscard]] CompiledHalo compile(ArrayStates arrays) const;

  // Without a limit: ranks may destroy templates at different times, and would then evict different entries.
  LruCache<std::vector<ArrayKey>, CompiledHalo> cache_{SIZE_MAX};
  std::vector<ArrayKey> key_;  // of the current call; a member, so that a hit allocates nothing
};

}  // namespace parterre::detail
