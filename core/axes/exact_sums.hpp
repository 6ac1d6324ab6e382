// ExactSum along axes. Each output has a short sum. Only those that it leaves in doubt are summed again, in long
// totals.
#pragma once

#include "core/axes/axis_outputs.hpp"
#include "core/axes/local_fold.hpp"

namespace parterre::detail {

/// Whose values are those of gpu/kernels/short_sum.h.
ErasedAxisFold short_sum_fold(const BuiltinReduction& builtin);

/// Collective, after AxisOutputs::begin_exchange(). The results, from the short sums that all partners have. Waits for
/// the queue. `module` is that of the LocalFold.
Column round_sums(const IntrinsicCall& call, const AxisOutputs& outputs, const BuiltinReduction& builtin,
                  Module* module, const Column& sums);

}  // namespace parterre::detail
