#pragma once

#include <parterre/core/axes.hpp>

namespace parterre::detail {

/// The dimensions of `from` that `to` runs along, and the others that no single index drops. Both ascend.
struct AxisChoice {
  Dims<int> kept;
  Dims<int> removed;
};

/// Throws unless the options, or else the alignment and the shapes, leave exactly one choice. `call` is for the
/// message.
AxisChoice choose_axes(const char* call, const ErasedSection& to, const ErasedSection& from,
                       const AxisOptions& options);

}  // namespace parterre::detail
