#pragma once

#include <parterre/core/array_state.hpp>

#include "core/template_state.hpp"
#include "templates/layout.hpp"

namespace parterre::detail {

struct ArrayState {
  std::shared_ptr<TemplateState> owner;
  std::string name;
  /// How messages refer to the array.
  std::string label;
  SideWidths shadow{};
  SideBoundaries boundary{};
  Layout layout{};
  std::shared_ptr<const Buffer> storage{};

  [[nodiscard]] Context& context() const { return owner->context(); }
};

}  // namespace parterre::detail
