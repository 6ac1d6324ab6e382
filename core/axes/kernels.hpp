// The kernels that work along axes: their texts for a device, and those that the host runs too.
#pragma once

#include <cmath>
#include <limits>
#include <parterre/gpu/builtin_reduction.hpp>
#include <string>

#include "gpu/algorithms/item_kernels.hpp"

namespace parterre::detail {

#include "gpu/kernels/axis_types.h"

namespace on_host {

using std::fabs;

#pragma push_macro("PT_DEVICE")
#pragma push_macro("PT_GLOBAL")
#pragma push_macro("PT_BY_VALUE")
#pragma push_macro("PT_NAN")
#undef PT_DEVICE
#undef PT_GLOBAL
#undef PT_BY_VALUE
#undef PT_NAN
#define PT_DEVICE PT_INLINE
#define PT_GLOBAL
#define PT_BY_VALUE const
#define PT_NAN std::numeric_limits<double>::quiet_NaN()
#include "gpu/kernels/axis_items.h"
#include "gpu/kernels/short_sum.h"
#pragma pop_macro("PT_DEVICE")
#pragma pop_macro("PT_GLOBAL")
#pragma pop_macro("PT_BY_VALUE")
#pragma pop_macro("PT_NAN")

}  // namespace on_host

/// The room for counts in a block's shared memory.
inline constexpr int shared_histogram_slots = 4096;

// What follows library_prelude() in each program.
std::string axis_items_source();
std::string axis_fold_source(const BuiltinReduction& reduction);
std::string scan_source(const BuiltinReduction& reduction);
std::string histogram_source(Number cell, std::optional<Number> weight);

}  // namespace parterre::detail
