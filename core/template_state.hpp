#pragma once

#include <parterre/core/template.hpp>

#include "core/context.hpp"
#include "core/halo_cache.hpp"
#include "templates/distribution.hpp"

namespace parterre::detail {

struct TemplateState {
  NodesState nodes;
  Distribution distribution;
  Box owned;
  /// For exchanges whose first array is on this template.
  HaloCache halos{};

  [[nodiscard]] Context& context() const { return *nodes.context; }
};

}  // namespace parterre::detail
