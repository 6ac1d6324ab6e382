#pragma once

#include <parterre/core/array_state.hpp>

#include "core/array/template_state.hpp"
#include "templates/layout.hpp"

namespace parterre::detail {

struct ArrayState {
  /// The array's own index space.
  std::shared_ptr<TemplateState> owner;
  ElementType element;
  std::string name{};
  /// How messages refer to the array.
  std::string label{};
  SideWidths shadow{};
  SideBoundaries boundary{};
  Layout layout{};
  std::shared_ptr<const Buffer> storage{};
  /// The same on all ranks, and for arrays that are laid out alike.
  std::uint64_t fingerprint = 0;
  /// For an array in the user's memory: of the layouts on all members, which other ranks do not know.
  std::optional<std::uint64_t> strides_fingerprint{};
  /// Whether its memory overlapped another array's on any member when it was wrapped, or it may have traded storage
  /// with such an array since. Other ranks do not know.
  bool may_overlap = false;
  ArrayId id{};
  /// Null outside the checking mode.
  std::shared_ptr<ArrayWatch> watch{};
  /// Only in the stacked state of a ComponentArray, whose last dimension is the component. That state has no watch.
  std::vector<std::shared_ptr<ArrayState>> components{};
  /// Whether this is one of those, and so shares its storage with the others and with the stacked state.
  bool is_component = false;
  // What stencils have needed so far: the real and imaginary parts of complex cells, and spare copies.
  std::vector<std::shared_ptr<ArrayState>> parts{};
  std::vector<std::shared_ptr<ArrayState>> spares{};

  /// For plans. The same on all members, and for arrays whose cells lie at the same offsets.
  [[nodiscard]] std::uint64_t layout_fingerprint() const { return fingerprint + strides_fingerprint.value_or(0); }

  [[nodiscard]] Context& context() const { return owner->context(); }
  [[nodiscard]] Group& group() const { return owner->group(); }
  [[nodiscard]] const Distribution& distribution() const { return owner->distribution; }
};

/// Unpadded storage from the work pool, with any contents, for the library's own use. The distribution may use only the
/// first of the group's nodes. Not collective.
ErasedSection make_scratch(const std::shared_ptr<Context>& context, Group& group, Distribution distribution,
                           const ElementType& element);

/// `extents`, whole on each of `nodes` nodes.
Distribution replicated_on(Index nodes, const Dims<Index>& extents);

/// `extents` in blocks, on over half of `nodes` nodes if there are enough cells. A dimension is cut only once those
/// before it are cut into single indices.
Distribution spread_over(Index nodes, const Dims<Index>& extents);

/// The part of a stacked section in each of its components. Any other section as it is.
std::vector<ErasedSection> split_components(const ErasedSection& section);

/// Whether they are one array, or a ComponentArray and one of its components.
inline bool is_same_or_component(const ArrayState& one, const ArrayState& other) {
  return &one == &other || (one.storage == other.storage && one.is_component != other.is_component);
}

/// Whether a cell may belong to both. The same on the members of either.
bool may_share_cells(const ArrayState& one, const ArrayState& other);

/// The extents of the dimensions that are not dropped.
Dims<Index> shape_of(const ErasedSection& section);
/// "4x3", or "a single element".
std::string describe_shape(const Dims<Index>& shape);
std::uint64_t fingerprint(const ErasedSection& section);

/// For the profile: in alphabetical order, so that a swap changes nothing. An unnamed array shows its extents.
std::string names_of(std::span<const ArrayState* const> arrays);
inline std::string names_of(const ArrayState& array) { return names_of(std::array{&array}); }

/// Lays an array out in the user's memory. Not collective, and may throw on some ranks only.
void place_in(ArrayState& array, const ErasedMemory& memory);

/// Collective, for an array that has been placed there. Tells all members what only some know of it.
void compare_user_memory(ArrayState& array);

/// Sets stored cells, in order with the queue.
void fill_patch(const ArrayState& array, const Patch& cells, const void* value);

}  // namespace parterre::detail
