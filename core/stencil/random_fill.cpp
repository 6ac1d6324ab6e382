// The checks before a fill with random numbers, which is a stencil.
#include <bit>
#include <parterre/core/random.hpp>
#include <parterre/message.hpp>

#include "core/array/array_state.hpp"
#include "util/fingerprint.hpp"

namespace parterre::detail {
namespace {

/// As the array's cells hold it.
double as_cell_of(const ArrayState& array, double number) {
  return array.element.number == Number::f32 ? static_cast<float>(number) : number;
}

std::uint64_t fill_fingerprint(std::uint64_t key, Index step, double one, double other) {
  return fingerprint_of(key, step, std::bit_cast<std::uint64_t>(one), std::bit_cast<std::uint64_t>(other));
}

}  // namespace

void check_fill(const ArrayState& array, std::uint64_t key, const UniformOptions& options) {
  array.group().agree("seeds or options in fill_uniform", [&] {
    const double width = as_cell_of(array, as_cell_of(array, options.high) - as_cell_of(array, options.low));
    if (!std::isfinite(width) || width <= 0) {
      misuse("fill_uniform got the range from ", options.low, " to ", options.high, " for ", array.label,
             "; give a .low that is below .high by a finite amount, in the type of its cells");
    }
    return fill_fingerprint(key, options.step, options.low, options.high);
  });
}

void check_fill(const ArrayState& array, std::uint64_t key, const NormalOptions& options) {
  array.group().agree("seeds or options in fill_normal", [&] {
    if (options.deviation < 0 || !std::isfinite(as_cell_of(array, options.deviation)) ||
        !std::isfinite(as_cell_of(array, options.mean))) {
      misuse("fill_normal got the mean ", options.mean, " and the deviation ", options.deviation, " for ", array.label,
             "; give finite numbers, and a deviation of at least 0");
    }
    return fill_fingerprint(key, options.step, options.mean, options.deviation);
  });
}

}  // namespace parterre::detail
