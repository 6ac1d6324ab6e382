#include "core/halo_cache.hpp"

#include <algorithm>

#include "comm/agreement.hpp"
#include "core/array_state.hpp"
#include "templates/sides.hpp"

namespace parterre::detail {
namespace {

Halo selected_halo(const ArrayState& array, const ReflectOptions& options) {
  const Halo halo{checked_widths(options.width, array.shadow, 0, "reflect's .width", array.label),
                  per_dimension(options.boundary, array.boundary, "reflect's .boundary", array.label), options.corners};
  for (int d = 0; d < halo.width.size(); ++d) {
    const Sides<Index> width = halo.width[d];
    const Sides<Index> shadow = array.shadow[d];
    if (width.low > shadow.low || width.high > shadow.high) {
      misuse("reflect's .width is {", width.low, ", ", width.high, "} in dimension ", d, ", but the shadow of ",
             array.label, " there is {", shadow.low, ", ", shadow.high,
             "}; narrow the width, or create the array with a wider .shadow");
    }
  }
  return halo;
}

}  // namespace

bool HaloCache::ArrayKey::operator==(const ArrayKey& other) const {
  const bool same_owner = !owner.owner_before(other.owner) && !other.owner.owner_before(owner);
  return same_owner && element_bytes == other.element_bytes && shadow == other.shadow && halo == other.halo;
}

void HaloCache::make_key(ArrayStates arrays, const ReflectOptions& options) {
  key_.clear();
  for (const ArrayState* array : arrays) {
    if (&array->context() != &arrays.front()->context()) {
      misuse("reflect got arrays of different runtimes; call it once for each Runtime");
    }
    key_.push_back({array->owner, array->layout.element_bytes, array->shadow, selected_halo(*array, options)});
  }
}

std::shared_ptr<const Transfer> HaloCache::find(ArrayStates arrays, const ReflectOptions& options) {
  make_key(arrays, options);
  const auto found = std::ranges::find(entries_, key_, &Entry::key);
  if (found != entries_.end()) return found->transfer;

  std::erase_if(entries_, [](const Entry& entry) {
    return std::ranges::any_of(entry.key, [](const ArrayKey& key) { return key.owner.expired(); });
  });
  entries_.push_back({key_, compile(arrays)});
  return entries_.back().transfer;
}

std::shared_ptr<const Transfer> HaloCache::compile(ArrayStates arrays) const {
  Context& context = arrays.front()->context();
  std::shared_ptr<const Transfer> transfer;
  agree(context.communicator, "arguments to reflect", [&] {
    std::uint64_t all = 0;
    std::vector<TransferPart> parts;
    for (int k = 0; k < std::ssize(arrays); ++k) {
      const Distribution& distribution = arrays[k]->owner->distribution;
      const Operand operand{&arrays[k]->layout, k};
      parts.push_back({plan_halo(distribution, key_[k].halo, context.communicator.rank()), operand, operand});
      all = mix(mix(mix(all, distribution.fingerprint()), key_[k].element_bytes), fingerprint(key_[k].halo));
    }
    try {
      transfer = std::make_shared<Transfer>(compile_transfer(parts, *context.device, *context.queue));
      context.exchanger->reserve(*transfer);
    } catch (const Error& error) {
      if (error.kind() != Error::Kind::out_of_memory) throw;
      fail(error.kind(), "reflect has no room for the exchange buffers of ", arrays.front()->label, ": ", error.what(),
           "; use a narrower halo, fewer arrays per call, or a smaller size");
    }
    return all;
  });
  return transfer;
}

}  // namespace parterre::detail
