// An array with its element type and its number of dimensions erased.
#pragma once

#include <cstddef>
#include <memory>
#include <parterre/core/section.hpp>
#include <parterre/core/user_memory.hpp>
#include <parterre/function_ref.hpp>
#include <parterre/templates/align.hpp>
#include <parterre/templates/sides.hpp>
#include <parterre/templates/slot_map.hpp>
#include <string>
#include <vector>

namespace parterre {

/// The shape, alignment, shadow and boundaries of an Array.
struct ArrayOptions {
  /// For messages, the profile and HDF5.
  std::string name{};
  /// One for each dimension. By default the array ends where its template does.
  std::vector<Index> extents{};
  /// One entry for all dimensions, or one for each. A template dimension that none names replicates the array.
  std::vector<Align> align{};
  /// The width of the halo, or full_shadow. The default is 0.
  Widths shadow{};
  /// What lies beyond the global ends. The default is none.
  Boundaries boundary{};
  /// The first index. The default is that of the template's dimension, or 0 for a collapsed one.
  std::vector<Index> lower_bounds{};
};

namespace detail {

struct ArrayState;
struct ViewGuard;

struct ErasedView {
  void* data;
  Dims<Index> gtol;
  Dims<Index> acc;
  ViewGuard* guard;
};

struct ElementType {
  Index bytes;
  std::optional<Number> number;
};

template <class T>
inline constexpr ElementType element_type{sizeof(T), number_if_any<T>()};

struct ErasedSection {
  std::shared_ptr<ArrayState> array;
  Box box;
  /// Bit d is set if a single index drops dimension d from the shape.
  unsigned dropped = 0;
};

std::shared_ptr<ArrayState> make_array(std::shared_ptr<TemplateState> grid, int dimensions, const ElementType& element,
                                       const ArrayOptions& options, const ErasedMemory* memory = nullptr);

/// Gives the stacked state. `dimensions` does not count the components.
std::shared_ptr<ArrayState> make_component_array(std::shared_ptr<TemplateState> grid, int dimensions, Index components,
                                                 const ElementType& element, const ArrayOptions& options);
const std::vector<std::shared_ptr<ArrayState>>& components_of(const ArrayState& stacked);
/// Throws if there is no such component.
const ArrayState& component_of(const ArrayState& stacked, Index component);
/// Throws unless the Array that stands for a component, whose state is `found`, still has that component's.
void check_in_place(const ArrayState& component, const ArrayState* found);

/// Throws for an array that has been moved from.
const std::shared_ptr<ArrayState>& checked(const std::shared_ptr<ArrayState>& state);

const std::shared_ptr<TemplateState>& template_of(const ArrayState& array);
const std::string& name_of(const ArrayState& array);
const SideWidths& shadow_of(const ArrayState& array);
const SideBoundaries& boundary_of(const ArrayState& array);
/// Throws if a dimension is cyclic.
ErasedView view_of(const ArrayState& array);
/// In terms of slots.
ErasedView slot_view_of(const ArrayState& array);
const SlotMap* slot_maps_of(const ArrayState& array);

ErasedSection select(const std::shared_ptr<ArrayState>& array, const Dims<Slice>& slices);
ErasedSection select(const std::shared_ptr<ArrayState>& array, const Dims<Index>& index);

void fill_section(const ErasedSection& section, const void* value);
void assign_section(const ErasedSection& section, const void* values, std::size_t count);
/// Collective. Calls `allocate`, which makes room for a copy of the section. If a host lacks that for a large section,
/// every rank throws; for a small one the job ends.
void allocate_host_copy(const ErasedSection& section, const char* call, FunctionRef<void()> allocate);
/// Calls `allocate`, which makes room for `count` bools. If that fails, the job ends.
void allocate_unpacked(const ErasedSection& section, std::size_t count, FunctionRef<void()> allocate);
void gather_section(const ErasedSection& section, void* values, std::size_t count);
void get_cell(const ErasedSection& cell, void* value);
void set_cell(const ErasedSection& cell, const void* value);

}  // namespace detail
}  // namespace parterre
