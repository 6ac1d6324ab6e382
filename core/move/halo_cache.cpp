#include "core/move/halo_cache.hpp"

#include <algorithm>

#include "core/array/array_state.hpp"
#include "core/array/boundary.hpp"
#include "templates/sides.hpp"
#include "util/fingerprint.hpp"
#include "util/numbers.hpp"

namespace parterre::detail {
namespace {

std::string describe_width(const Sides<Index>& width) {
  return is_full(width) ? "full" : concat('{', width.low, ", ", width.high, '}');
}

Halo selected_halo(const ArrayState& array, const ReflectOptions& options, const char* call) {
  Halo halo{checked_widths(options.width, array.shadow, 0, "the option .width", array.label),
            checked_kinds(array, per_dimension(options.boundary, array.boundary, "the option .boundary", array.label)),
            options.corners};
  for (int d = 0; d < halo.width.size(); ++d) {
    const Sides<Index> width = halo.width[d];
    const Sides<Index> shadow = array.shadow[d];
    if (width.low > shadow.low || width.high > shadow.high) {
      misuse(call, "'s .width is ", describe_width(width), " in dimension ", d, ", but the shadow of ", array.label,
             " there is ", describe_width(shadow), "; narrow the width, or create the array with a wider .shadow");
    }
    if (array.distribution().axis(d).is_cyclic() && width != 0 && !is_full(width)) {
      misuse(call, "'s .width is finite in dimension ", d, " of ", array.label,
             ", which is cyclic; use 0 or pt::full_shadow");
    }
    // A full shadow ends with the array.
    if (is_full(shadow)) halo.boundary[d] = BoundaryKind::none;
    if (options.carry_shadows) halo.carried.push_back(width == 0 ? shadow : 0);
  }
  return halo;
}

void check_can_add(ArrayStates arrays, const ArrayState& array) {
  const Number type = array.element.number.value_or(Number::boolean);
  if (type == Number::boolean)
    misuse("reduce_shadow adds, but the elements of ", array.label, " are not numbers; use a ComponentArray");
  array.context().device->check_supports(type, "reduce_shadow");
  if (std::ranges::count(arrays, &array) > 1) misuse("reduce_shadow got ", array.label, " twice; list each array once");
}

void add_moved_cells(std::vector<Box>& moved, const TransferPlan& plan) {
  const auto add = [&](const Patch& patch) {
    Box& box = moved.emplace_back();
    for (const Runs& runs : patch)
      box.push_back(bounding(hull(runs.first), shifted(hull(runs.first), (runs.repeats - 1) * runs.period)));
  };
  for (const auto& [peer, regions] : plan.sends) std::ranges::for_each(regions, add, &Region::from);
  for (const auto& [peer, regions] : plan.receives) std::ranges::for_each(regions, add, &Region::to);
}

/// Of an average rank, so the same on all.
double halo_bytes(const ArrayState& array, const Halo& halo) {
  double own = 1;
  double all = 1;
  for (int d = 0; d < halo.width.size(); ++d) {
    const Axis& axis = array.distribution().axis(d);
    const Index share = ceil_div(axis.bounds().count(), axis.parts());
    own *= static_cast<double>(share);
    all *= static_cast<double>(is_full(halo.width[d]) ? axis.bounds().count()
                                                      : share + halo.width[d].low + halo.width[d].high);
  }
  return (all - own) * static_cast<double>(array.element.bytes);
}

/// Where each round's arrays end. A CPU exchanges large halos in rounds, so that it unpacks into cells that its pack
/// has left in the cache.
std::vector<std::size_t> round_ends(ArrayStates arrays, std::span<const Halo* const> halos) {
  constexpr double least_round_bytes = 512 << 10;
  if (!arrays.front()->context().device->is_host()) return {arrays.size()};
  std::vector<std::size_t> ends;
  const std::size_t least_arrays = ceil_div(arrays.size(), Mailbox::slot_count);
  double bytes = 0;
  for (std::size_t k = 0, first = 0; k < arrays.size(); ++k) {
    bytes += halo_bytes(*arrays[k], *halos[k]);
    if (k + 1 < arrays.size() && (bytes < least_round_bytes || k + 1 - first < least_arrays)) continue;
    ends.push_back(first = k + 1);
    bytes = 0;
  }
  return ends;
}

CompiledHalo compile_halo_rounds(ArrayStates arrays, std::span<const Halo* const> halos, HaloDirection direction) {
  CompiledHalo all;
  std::size_t first = 0;
  for (const std::size_t last : round_ends(arrays, halos)) {
    std::vector<const Halo*> chosen(arrays.size());
    for (std::size_t k = first; k < last; ++k) chosen[k] = halos[k];
    CompiledHalo round =
        compile_halo(arrays, chosen, direction == HaloDirection::to_owners ? Delivery::added : Delivery::beside_queue,
                     call_of(direction), "use a narrower halo, fewer arrays per call, or a smaller size");
    for (; first < last; ++first) {
      all.fixed.push_back(std::move(round.fixed[first]));
      all.halos.push_back(round.halos[first]);
    }
    (all.transfer ? all.later_rounds.emplace_back() : all.transfer) = std::move(round.transfer);
  }
  return all;
}

}  // namespace

bool HaloCache::ArrayKey::operator==(const ArrayKey& other) const {
  const bool same_owner = !owner.owner_before(other.owner) && !other.owner.owner_before(owner);
  return same_owner && layout == other.layout && number == other.number && halo == other.halo &&
         direction == other.direction;
}

void HaloCache::make_key(ArrayStates arrays, const ReflectOptions& options, HaloDirection direction) {
  key_.clear();
  for (const ArrayState* array : arrays) {
    if (&array->group() != &arrays.front()->group()) {
      misuse(call_of(direction), " got arrays of different runtimes or nodes; call it once for each");
    }
    if (direction == HaloDirection::to_owners) check_can_add(arrays, *array);
    key_.push_back({array->owner, array->layout_fingerprint(), array->element.number.value_or(Number::u8),
                    selected_halo(*array, options, call_of(direction)), direction});
  }
}

const CompiledHalo& HaloCache::find(ArrayStates arrays, const ReflectOptions& options, HaloDirection direction) {
  make_key(arrays, options, direction);
  return cache_.find_or_insert(key_, [&] {
    std::erase_if(cache_.entries(), [](const auto& entry) {
      return std::ranges::any_of(entry.first, [](const ArrayKey& key) { return key.owner.expired(); });
    });
    return compile(arrays);
  });
}

CompiledHalo HaloCache::compile(ArrayStates arrays) const {
  const HaloDirection direction = key_.front().direction;
  CompiledHalo compiled;
  arrays.front()->group().agree(concat("arguments to ", call_of(direction)), [&] {
    auto all = static_cast<std::uint64_t>(direction);
    std::vector<const Halo*> halos;
    for (const ArrayKey& key : key_) {
      halos.push_back(&key.halo);
      all = fingerprint_of(all, key.layout, fingerprint(key.halo));
    }
    compiled = compile_halo_rounds(arrays, halos, direction);
    return all;
  });
  return compiled;
}

CompiledHalo compile_halo(ArrayStates arrays, std::span<const Halo* const> halos, Delivery delivery,
                          std::string_view call, std::string_view advice) {
  Context& context = arrays.front()->context();
  const int node = arrays.front()->group().node();
  const bool adds = delivery == Delivery::added;
  const auto plan = [&](const Distribution& distribution, const Halo& halo) {
    if (adds) return plan_halo_adjoint(distribution, halo, node);
    // On a device, each step would be a launch. A stencil's interior reads the rank's copies of its own cells.
    return context.device->is_host()
               ? plan_halo_in_steps(distribution, halo, node, delivery != Delivery::beside_interior)
               : plan_halo(distribution, halo, node);
  };
  CompiledHalo compiled{nullptr, std::vector<std::vector<FixedCells>>(arrays.size()), std::vector<Halo>(arrays.size())};
  std::vector<TransferPart> parts;
  for (int k = 0; k < std::ssize(arrays); ++k) {
    if (halos[k] == nullptr) continue;
    const Distribution& distribution = arrays[k]->distribution();
    const Operand operand{&arrays[k]->layout, k, !arrays[k]->strides_fingerprint};
    parts.push_back({plan(distribution, *halos[k]), operand, operand, arrays[k]->element.number.value_or(Number::u8),
                     operand.is_own && product(distribution.parts()) == distribution.axis(0).parts()});
    add_moved_cells(compiled.moved, parts.back().plan);
    compiled.halos[k] = *halos[k];
    if (!adds) compiled.fixed[k] = plan_fixed_cells(distribution, *halos[k], node);
  }
  try {
    compiled.transfer = context.exchanger->compile(parts, delivery, arrays.front()->group().members());
    context.exchanger->reserve(*compiled.transfer);
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::out_of_memory) throw;
    fail(error.kind(), call, " has no room for the exchange buffers of ", arrays.front()->label, ": ", error.what(),
         "; ", advice);
  }
  return compiled;
}

}  // namespace parterre::detail
