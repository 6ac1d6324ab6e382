#include <parterre/core/array_argument.hpp>

#include <set>
#include "comm/job.hpp"
#include "core/array/array_state.hpp"
#include "core/array/boundary.hpp"
#include "core/array/host_memory.hpp"
#include "core/check/array_watch.hpp"
#include "gpu/host/system.hpp"
#include "templates/alignment.hpp"
#include "templates/section.hpp"
#include "templates/sides.hpp"
#include "util/fingerprint.hpp"

namespace parterre::detail {
namespace {

/// `bytes_on(node)` is what each member that shares this host needs.
void check_host_room(const ArrayState& array, FunctionRef<double(int)> bytes_on) {
  double bytes = 0;
  Index ranks = 0;
  for (const int rank : array.context().host_ranks) {
    const int node = array.group().members().node_of(rank);
    if (node == no_node) continue;
    bytes += bytes_on(node);
    ++ranks;
  }
  auto shortage = host_shortage(bytes);
  if (shortage && array.context().work_pool->release()) shortage = host_shortage(bytes);
  if (shortage) {
    fail(Error::Kind::out_of_memory, "it takes ", describe_bytes(bytes), " for the ", counted(ranks, "rank"), " on ",
         *shortage);
  }
}

Layout layout_of(const ArrayState& array, int node, Index alignment) {
  return make_layout(array.distribution(), node, array.shadow, array.element.bytes, alignment);
}

/// A work array is unpadded, and its memory is the pool's. A stacked state is laid out as copies of `component`.
void allocate(ArrayState& array, bool is_work_array, const ArrayState* component = nullptr) {
  Device& device = *array.context().device;
  const Index alignment = is_work_array ? 1 : device.info().row_alignment;
  const auto layout_on = [&](int node) {
    if (component == nullptr) return layout_of(array, node, alignment);
    return stacked_layout(layout_of(*component, node, alignment), extents_of(*array.owner).back(), alignment);
  };
  try {
    array.layout = layout_on(array.group().node());
    if (!device.info().is_gpu && array.group().has_this_rank()) {
      check_host_room(array, [&](int node) { return static_cast<double>(layout_on(node).bytes); });
    }
    const std::size_t bytes = array.layout.bytes;
    array.storage =
        std::make_shared<Buffer>(is_work_array ? array.context().work_pool->take(bytes) : Buffer(device, bytes));
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::out_of_memory) throw;
    fail(error.kind(), array.label, " (", join(extents_of(*array.owner), "x"), " elements of ",
         counted(array.element.bytes, "byte"), ") is too big: ", error.what(), "; use a smaller size or more ",
         device.info().is_gpu ? "GPUs" : "hosts");
  }
  array.fingerprint = fingerprint_of(array.distribution().fingerprint(), array.group().members().fingerprint(),
                                     array.shadow, array.element.bytes, alignment == 1 ? 1 : 0);
  if (component != nullptr) array.fingerprint = fingerprint_of(array.fingerprint, -1);
}

SideWidths checked_shadow(const ArrayState& array, const Widths& option) {
  const SideWidths shadow =
      checked_widths(option, SideWidths::filled(array.distribution().dimensions(), 0), 0, ".shadow", array.label);
  for (int d = 0; d < shadow.size(); ++d) {
    if (array.distribution().axis(d).is_cyclic() && shadow[d] != 0 && !is_full(shadow[d])) {
      misuse(array.label, " has a finite shadow in dimension ", d,
             ", which is cyclic; use 0 or pt::full_shadow there, or a contiguous format such as block()");
    }
  }
  return shadow;
}

ErasedSpan stored_cells(const ArrayState& array) {
  const Layout& layout = array.layout;
  return {array.storage, layout.element_bytes, layout.lead, layout.stored_elements()};
}

void check_stored_contiguously(const ArrayState& array, std::string_view user, std::string_view fix) {
  for (int d = 0; d < array.shadow.size(); ++d) {
    if (array.distribution().axis(d).is_cyclic() && !is_full(array.shadow[d])) {
      misuse(user, " cannot index ", array.label, ", because its dimension ", d, " is cyclic; ", fix);
    }
  }
}

std::string label_for(const std::string& name) {
  return name.empty() ? "an unnamed array" : concat("array \"", name, '"');
}

std::shared_ptr<ArrayState> share(ArrayState array) {
  return {new ArrayState(std::move(array)), [](ArrayState* state) {
            if (state->watch) or_abort([&] { state->watch->check_other_code(); });
            state->context().one_sided.forget(state->id);
            delete state;
          }};
}

void distribute_as(ArrayState& array, Distribution own) {
  if (own.fingerprint() == array.distribution().fingerprint()) return;
  array.owner = std::make_shared<TemplateState>(TemplateState{array.owner->nodes, std::move(own)});
}

/// Aligns an array with its template, and gives it its shadow and boundaries. Throws on bad options.
Halo apply_options(ArrayState& array, int dimensions, const ArrayOptions& options) {
  distribute_as(array, align_with(array.distribution(),
                                  {dimensions, options.extents, options.align, options.lower_bounds}, array.label));
  array.shadow = checked_shadow(array, options.shadow);
  array.boundary = per_dimension(options.boundary, SideBoundaries::filled(dimensions, {}), ".boundary", array.label);
  return {array.shadow, checked_kinds(array, array.boundary)};
}

/// Appends a collapsed dimension without a shadow.
void add_component_axis(ArrayState& array, Index components) {
  constexpr Index max_components = Index{1} << 16;
  if (components < 1 || components > max_components) {
    misuse(array.label, " cannot have ", components, " components; give 1 to ", max_components,
           ", or use an Array with a collapsed dimension");
  }
  const Distribution& grid = array.distribution();
  Dims<Index> extents = grid.extents();
  extents.push_back(components);
  check_extents(extents, "array");
  std::vector<Axis> axes;
  axes.reserve(extents.size());
  for (int d = 0; d < grid.dimensions(); ++d) axes.push_back(grid.axis(d));
  axes.emplace_back(Range{0, components});
  distribute_as(array, {std::move(axes), grid.replicas()});
  array.shadow.push_back(0);
  array.boundary.push_back({});
}

/// `model` has all that the components have in common.
std::shared_ptr<ArrayState> make_component(const ArrayState& model, const ArrayState& stacked, Index index) {
  auto component = share(model);
  if (!model.name.empty()) component->name = concat(model.name, '[', index, ']');
  component->label = concat("component ", index, " of ", model.label);
  component->layout = component_layout(model.layout, stacked.layout, index);
  component->storage = stacked.storage;
  component->fingerprint = fingerprint_of(stacked.fingerprint, index);
  component->is_component = true;
  if (const auto& checker = model.context().checker) component->watch = checker->make_watch(*component);
  return component;
}

}  // namespace

std::shared_ptr<ArrayState> make_array(std::shared_ptr<TemplateState> grid, int dimensions, const ElementType& element,
                                       const ArrayOptions& options, const ErasedMemory* memory) {
  auto array = share({std::move(grid), element, options.name, label_for(options.name)});
  Context& context = array->context();
  array->group().agree("arguments to Array", [&] {
    const Halo halo = apply_options(*array, dimensions, options);
    memory != nullptr ? place_in(*array, *memory) : allocate(*array, false);
    if (context.checker) array->watch = context.checker->make_watch(*array);
    return mix(array->fingerprint, fingerprint(halo));
  });
  array->id = context.one_sided.register_array(array);
  if (memory != nullptr) {
    compare_user_memory(*array);
  } else if (array->layout.bytes > 0) {
    or_abort([&] { context.queue->zero(array->storage->at(), array->layout.bytes); });
  }
  return array;
}

std::shared_ptr<ArrayState> make_component_array(std::shared_ptr<TemplateState> grid, int dimensions, Index components,
                                                 const ElementType& element, const ArrayOptions& options) {
  ArrayState model{std::move(grid), element, options.name, label_for(options.name)};
  Context& context = model.context();
  std::shared_ptr<ArrayState> stacked;
  model.group().agree("arguments to ComponentArray", [&] {
    const Halo halo = apply_options(model, dimensions, options);
    stacked = share(model);
    add_component_axis(*stacked, components);
    allocate(*stacked, false, &model);
    model.layout = layout_of(model, model.group().node(), context.device->info().row_alignment);
    for (Index k = 0; k < components; ++k) stacked->components.push_back(make_component(model, *stacked, k));
    return mix(stacked->fingerprint, fingerprint(halo));
  });
  stacked->id = context.one_sided.register_array(stacked);
  for (const auto& component : stacked->components) component->id = context.one_sided.register_array(component);
  if (stacked->layout.bytes > 0) or_abort([&] { context.queue->zero(stacked->storage->at(), stacked->layout.bytes); });
  return stacked;
}

ErasedSection make_scratch(const std::shared_ptr<Context>& context, Group& group, Distribution distribution,
                           const ElementType& element) {
  const Box bounds = distribution.bounds();
  auto owner = std::make_shared<TemplateState>(
      TemplateState{{context, &group, {group.members().size()}}, std::move(distribution)});
  auto array = std::make_shared<ArrayState>(
      ArrayState{std::move(owner), element, "", "a work array", SideWidths::filled(bounds.size(), 0)});
  allocate(*array, true);
  return {std::move(array), bounds};
}

Distribution replicated_on(Index nodes, const Dims<Index>& extents) {
  const Box bounds = box_from_zero(extents);
  return {std::vector<Axis>(bounds.begin(), bounds.end()), {{Partition(balanced(), nodes, nodes, 0), 0, 1}}};
}

Distribution spread_over(Index nodes, const Dims<Index>& extents) {
  Dims<Index> grid;
  for (const Index extent : extents) {
    grid.push_back(std::min(nodes, extent));
    nodes /= grid.back();
  }
  return {extents, {}, grid};
}

const std::shared_ptr<ArrayState>& checked(const std::shared_ptr<ArrayState>& state) {
  if (!state) misuse("an array was used after it was moved from; use the array that it was moved to");
  return state;  // NOLINT(bugprone-return-const-ref-from-parameter): callers pass a member
}

const std::shared_ptr<TemplateState>& template_of(const ArrayState& array) { return array.owner; }
const std::string& name_of(const ArrayState& array) { return array.name; }
const SideWidths& shadow_of(const ArrayState& array) { return array.shadow; }
const SideBoundaries& boundary_of(const ArrayState& array) { return array.boundary; }
const SlotMap* slot_maps_of(const ArrayState& array) { return array.layout.slots.begin(); }

ErasedView slot_view_of(const ArrayState& array) {
  return {address_of(stored_cells(array)), array.layout.gtol, array.layout.acc,
          array.watch ? or_abort([&] { return array.watch->guard(); }) : nullptr};
}

ErasedView view_of(const ArrayState& array) {
  check_stored_contiguously(array, "view()", "use general_view()");
  return slot_view_of(array);
}

ArgumentData describe_array(const ArrayState& array, Number type) {
  check_stored_contiguously(array, "a Kernel or diff", "gmove it to an array with a contiguous format");
  const Layout& layout = array.layout;
  const Distribution& distribution = array.distribution();
  const int node = array.group().node();
  Box owned = Box::filled(distribution.dimensions(), {});
  for (int d = 0; d < owned.size() && distribution.takes_part(node); ++d) {
    const Axis& axis = distribution.axis(d);
    owned[d] = axis.is_cyclic() ? axis.bounds() : axis.owned(axis.part_of(node));
  }
  if (cell_count(owned) == 0) owned = Box::filled(owned.size(), {});
  ArgumentData data{.kind = ArgumentData::Kind::array, .type = type, .device = stored_cells(array)};
  data.shape = {distribution.extents(), owned, layout.gtol, layout.acc, {}, &array.group(), array.fingerprint};
  Index outer = data.device.size;
  for (int d = 0; d < layout.acc.size(); outer = layout.acc[d++]) {
    data.shape.stored.push_back(data.device.size > 0 ? ceil_div(outer, layout.acc[d]) : 0);
  }
  return data;
}

ErasedSection select(const std::shared_ptr<ArrayState>& array, const Dims<Slice>& slices) {
  ErasedSection section{checked(array), resolve_section(slices, array->distribution().bounds(), array->label)};
  for (int d = 0; d < slices.size(); ++d) section.dropped |= slices[d].is_single() ? 1U << d : 0;
  return section;
}

ErasedSection select(const std::shared_ptr<ArrayState>& array, const Dims<Index>& index) {
  return {checked(array), resolve_index(index, array->distribution().bounds(), array->label), ~0U};
}

Dims<Index> shape_of(const ErasedSection& section) {
  Dims<Index> shape;
  for (int d = 0; d < section.box.size(); ++d) {
    if ((section.dropped >> d) % 2 == 0) shape.push_back(section.box[d].count());
  }
  return shape;
}

std::string describe_shape(const Dims<Index>& shape) { return shape.empty() ? "a single element" : join(shape, "x"); }

std::uint64_t fingerprint(const ErasedSection& section) {
  return fingerprint_of(section.array->fingerprint, section.box, section.dropped);
}

std::string names_of(std::span<const ArrayState* const> arrays) {
  constexpr std::size_t most = 4;
  std::set<std::string> names;
  for (const ArrayState* array : arrays)
    names.insert(array->name.empty() ? join(array->distribution().extents(), "x") : array->name);
  if (names.size() <= most) return join(names, ", ");
  return concat(join(std::vector(names.begin(), std::next(names.begin(), most - 1)), ", "), " and ",
                names.size() - most + 1, " more");
}

void fill_patch(const ArrayState& array, const Patch& cells, const void* value) {
  const Placed placed = place(array.layout, cells);
  const std::span bytes(static_cast<const std::byte*>(value), array.element.bytes);
  const auto fill = [&](const Dims<Index>& counts, const StridedBytes& where) {
    array.context().queue->fill(array.storage->handle(), counts, where, bytes);
  };
  if (array.components.empty() && cell_count(first_box(cells)) == cell_count(cells)) {  // without allocating
    fill(counts(cells), {0, placed.offset, placed.strides});
    return;
  }
  for (const RegionCopy& copy : make_copies(cells, array.element.bytes, placed, placed)) fill(copy.counts, copy.to);
}

void fill_section(const ErasedSection& section, const void* value) {
  const ArrayState& array = *section.array;
  or_abort([&] {
    for (const Patch& patch : array.distribution().owned_patches(array.group().node(), section.box))
      fill_patch(array, patch, value);
  });
}

void set_cell(const ErasedSection& cell, const void* value) {
  cell.array->group().announce([&] { return "set of " + identify(cell); });
  fill_section(cell, value);
}

void allocate_unpacked(const ErasedSection& section, std::size_t count, FunctionRef<void()> allocate) {
  or_abort([&] {
    allocate_on_host(
        static_cast<double>(count), allocate, [&] { return "the bools to assign to " + section.array->label; },
        "assign smaller sections, one after another");
  });
}

void allocate_host_copy(const ErasedSection& section, const char* call, FunctionRef<void()> allocate) {
  const ArrayState& array = *section.array;
  array.group().check_member(call);
  array.group().announce([&] { return concat(call, " of ", identify(section)); });
  const double bytes = static_cast<double>(cell_count(section.box)) * static_cast<double>(array.element.bytes);
  const auto make = [&] {
    allocate_on_host(
        bytes, allocate, [&] { return concat("a copy of ", array.label, " in ", call); }, "take a smaller section");
  };
  if (bytes < bytes_worth_checking) {
    or_abort(make);
    return;
  }
  // No rank fills its copy before all have asked how much their host has.
  array.group().agree(concat("arguments to ", call), [&] {
    try {
      check_host_room(array, [&](int /*node*/) { return bytes; });
    } catch (const Error& error) {
      fail(error.kind(), call, " cannot give every rank a copy of ", array.label, ": ", error.what(),
           "; take a smaller section");
    }
    return cell_count(section.box);
  });
  array.group().agree(concat("arguments to ", call), [&] {
    make();
    return 0;
  });
}

}  // namespace parterre::detail
