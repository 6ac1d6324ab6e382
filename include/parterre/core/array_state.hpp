// An array with its element type and its number of dimensions erased.
#pragma once

#include <cstddef>
#include <memory>
#include <parterre/core/section.hpp>
#include <parterre/templates/sides.hpp>
#include <string>

namespace parterre {

struct ArrayOptions {
  /// For messages.
  std::string name{};
  /// The width of the halo. The default is 0.
  Widths shadow{};
  /// What lies beyond the global ends. The default is none.
  Boundaries boundary{};
};

namespace detail {

struct ArrayState;

struct ErasedView {
  void* data;
  Dims<Index> gtol;
  Dims<Index> acc;
};

std::shared_ptr<ArrayState> make_array(std::shared_ptr<TemplateState> owner, std::size_t element_bytes,
                                       const ArrayOptions& options);

/// Throws for an array that has been moved from.
const std::shared_ptr<ArrayState>& checked(const std::shared_ptr<ArrayState>& state);

const std::shared_ptr<TemplateState>& template_of(const ArrayState& array);
const std::string& name_of(const ArrayState& array);
const SideWidths& shadow_of(const ArrayState& array);
const SideBoundaries& boundary_of(const ArrayState& array);
ErasedView view_of(const ArrayState& array);

Box select(const ArrayState& array, const Dims<Slice>& slices);
Box select(const ArrayState& array, const Dims<Index>& index);

void fill_section(const ArrayState& array, const Box& section, const void* value);
void assign_section(const ArrayState& array, const Box& section, const void* values, std::size_t count);
/// Collective. Throws, on every rank, unless each host has room for its ranks' copies of a large section.
void check_room_to_gather(const ArrayState& array, const Box& section);
void gather_section(const ArrayState& array, const Box& section, void* values);

}  // namespace detail
}  // namespace parterre
