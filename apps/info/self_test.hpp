#pragma once

#include "common/app.hpp"

namespace apps {

/// Collective. Checks the device's rounding, and halos and reductions with each transport and channel that the
/// runtime's back end can use, and times exchanges. Adds `rounding_verified`, `verified` and the list `transports` to
/// the report.
void run_self_test(const App& app, const pt::Runtime& runtime, Report& report);

}  // namespace apps
