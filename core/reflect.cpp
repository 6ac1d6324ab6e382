#include <parterre/core/reflect.hpp>

#include "comm/job.hpp"
#include "core/array_state.hpp"
#include "core/boundary.hpp"

namespace parterre::detail {
namespace {

void fill_fixed_cells(const ArrayState& array, const Boundaries& for_this_call, std::span<const FixedCells> all) {
  for (const FixedCells& fixed : all) {
    const Sides<Boundary>& sides =
        for_this_call.size() > 0 ? for_this_call[fixed.dimension] : array.boundary[fixed.dimension];
    const FixedElement value(array, fixed_value_of(fixed.high_side ? sides.high : sides.low), fixed.negated);
    fill_patch(array, fixed.cells, value.bytes());
  }
}

}  // namespace

Exchange start_halo(ArrayStates arrays, const ReflectOptions& options, HaloDirection direction) {
  if (arrays.empty()) return {};
  TemplateState& owner = *arrays.front()->owner;
  owner.context().communicator.check_open();
  const CompiledHalo& halo = owner.halos.find(arrays, options, direction);
  if (!owner.group().has_this_rank()) return {};
  return {owner.nodes.context, or_abort([&] {
            for (std::size_t k = 0; k < halo.fixed.size(); ++k)
              fill_fixed_cells(*arrays[k], options.boundary, halo.fixed[k]);
            return owner.context().exchanger->start(owner.group().communicator(), halo.transfer, arrays.size(),
                                                    [&](std::size_t k) { return arrays[k]->storage; });
          })};
}

}  // namespace parterre::detail
