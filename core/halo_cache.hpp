#pragma once

#include <memory>
#include <parterre/core/reflect.hpp>
#include <vector>

#include "comm/transfer.hpp"
#include "templates/halo_plan.hpp"

namespace parterre::detail {

/// Compiled halo exchanges. Their keys describe the arrays without naming them, so swapped or recreated arrays find
/// their plan again, and are the same on every rank, so all ranks miss together.
class HaloCache {
 public:
  /// Throws on bad options. Collective the first time that it meets a key.
  std::shared_ptr<const Transfer> find(ArrayStates arrays, const ReflectOptions& options);

 private:
  struct ArrayKey {
    std::weak_ptr<TemplateState> owner;
    Index element_bytes;
    SideWidths shadow;
    Halo halo;

    bool operator==(const ArrayKey& other) const;
  };

  struct Entry {
    std::vector<ArrayKey> key;
    std::shared_ptr<const Transfer> transfer;
  };

  void make_key(ArrayStates arrays, const ReflectOptions& options);
  [[nodiscard]] std::shared_ptr<const Transfer> compile(ArrayStates arrays) const;

  std::vector<Entry> entries_;
  std::vector<ArrayKey> key_;  // of the current call; a member, so that a hit allocates nothing
};

}  // namespace parterre::detail
