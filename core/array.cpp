#include <parterre/core/array_argument.hpp>

#include "comm/agreement.hpp"
#include "comm/job.hpp"
#include "core/array_state.hpp"
#include "gpu/host/system.hpp"
#include "templates/section.hpp"
#include "templates/sides.hpp"

namespace parterre::detail {
namespace {

void check_host_room(double bytes, std::size_t ranks) {
  if (const auto shortage = host_shortage(bytes)) {
    fail(Error::Kind::out_of_memory, "it takes ", describe_bytes(bytes), " for the ",
         counted(static_cast<Index>(ranks), "rank"), " on ", *shortage);
  }
}

Layout layout_on(int rank, const ArrayState& array, Index element_bytes) {
  return make_layout(array.owner->distribution.owned_box(rank), array.shadow, element_bytes,
                     array.context().device->info().row_alignment);
}

void allocate(ArrayState& array, Index element_bytes) {
  Context& context = array.context();
  try {
    array.layout = layout_on(context.communicator.rank(), array, element_bytes);
    if (!context.device->info().is_gpu) {
      double bytes = 0;
      for (const int rank : context.host_ranks)
        bytes += static_cast<double>(layout_on(rank, array, element_bytes).bytes);
      check_host_room(bytes, context.host_ranks.size());
    }
    array.storage = std::make_shared<Buffer>(*context.device, array.layout.bytes);
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::out_of_memory) throw;
    fail(error.kind(), array.label, " (", join(extents_of(*array.owner), "x"), " elements of ",
         counted(element_bytes, "byte"), ") is too big: ", error.what(), "; use a smaller size or more ",
         context.device->info().is_gpu ? "GPUs" : "hosts");
  }
}

ErasedSpan stored_cells(const ArrayState& array) {
  const Layout& layout = array.layout;
  return {array.storage, layout.element_bytes, layout.lead, layout.bytes / layout.element_bytes - layout.lead};
}

Share share_of(const ArrayState& array) { return {&array.owner->distribution, &array.layout, array.storage->handle()}; }

}  // namespace

std::shared_ptr<ArrayState> make_array(std::shared_ptr<TemplateState> owner, std::size_t element_bytes,
                                       const ArrayOptions& options) {
  auto array = std::make_shared<ArrayState>(
      ArrayState{std::move(owner), options.name,
                 options.name.empty() ? "an unnamed array" : concat("array \"", options.name, '"')});
  Context& context = array->context();
  agree(context.communicator, "arguments to Array", [&] {
    const int dimensions = array->owner->distribution.dimensions();
    array->shadow = checked_widths(options.shadow, SideWidths::filled(dimensions, 0), 0, ".shadow", array->label);
    array->boundary =
        per_dimension(options.boundary, SideBoundaries::filled(dimensions, {}), ".boundary", array->label);
    allocate(*array, static_cast<Index>(element_bytes));
    return mix(mix(array->owner->distribution.fingerprint(), element_bytes),
               fingerprint(Halo{array->shadow, array->boundary}));
  });
  if (array->layout.bytes > 0) or_abort([&] { context.queue->zero(array->storage->at(), array->layout.bytes); });
  return array;
}

const std::shared_ptr<ArrayState>& checked(const std::shared_ptr<ArrayState>& state) {
  if (!state) misuse("an array was used after it was moved from; use the array that it was moved to");
  return state;  // NOLINT(bugprone-return-const-ref-from-parameter): callers pass a member
}

const std::shared_ptr<TemplateState>& template_of(const ArrayState& array) { return array.owner; }
const std::string& name_of(const ArrayState& array) { return array.name; }
const SideWidths& shadow_of(const ArrayState& array) { return array.shadow; }
const SideBoundaries& boundary_of(const ArrayState& array) { return array.boundary; }

ErasedView view_of(const ArrayState& array) {
  const Layout& layout = array.layout;
  return {address_of(stored_cells(array)), layout.gtol, layout.acc};
}

ArgumentData describe_array(const ArrayState& array, Number type) {
  const Layout& layout = array.layout;
  ArgumentData data{.kind = ArgumentData::Kind::array, .type = type, .device = stored_cells(array)};
  data.shape = {extents_of(*array.owner), array.owner->owned, layout.gtol, layout.acc, {}, &array.context().team};
  Index outer = data.device.size;
  for (int d = 0; d < layout.acc.size(); outer = layout.acc[d++]) {
    data.shape.stored.push_back(data.device.size > 0 ? outer / layout.acc[d] : 0);
  }
  return data;
}

Box select(const ArrayState& array, const Dims<Slice>& slices) {
  return resolve_section(slices, extents_of(*array.owner), array.label);
}

Box select(const ArrayState& array, const Dims<Index>& index) {
  return resolve_index(index, extents_of(*array.owner), array.label);
}

void fill_section(const ArrayState& array, const Box& section, const void* value) {
  for (const Box& piece : local_pieces(section, array.owner->owned)) {
    const Placed placed = place(array.layout, piece);
    const std::span bytes(static_cast<const std::byte*>(value), array.layout.element_bytes);
    or_abort([&] {
      array.context().queue->fill(array.storage->handle(), counts(piece), {0, placed.offset, placed.strides}, bytes);
    });
  }
}

void assign_section(const ArrayState& array, const Box& section, const void* values, std::size_t count) {
  // A common slip is to fill the values on one rank only, so the ranks compare notes before any cell changes.
  agree(array.context().communicator, "arguments to assign", [&] {
    if (static_cast<Index>(count) != cell_count(section)) {
      misuse("assign got ", counted(static_cast<Index>(count), "value"), " for the ", join(counts(section), "x"),
             " cells of ", array.label, "; pass all ", cell_count(section), " on every rank, in row-major order");
    }
    return count;
  });
  or_abort(
      [&] { array.context().host_mover->scatter(share_of(array), section, static_cast<const std::byte*>(values)); });
}

void check_room_to_gather(const ArrayState& array, const Box& section) {
  Context& context = array.context();
  const double bytes = static_cast<double>(cell_count(section)) * static_cast<double>(array.layout.element_bytes);
  if (bytes < bytes_worth_checking) return;
  agree(context.communicator, "arguments to to_vector", [&] {
    try {
      check_host_room(bytes * static_cast<double>(context.host_ranks.size()), context.host_ranks.size());
    } catch (const Error& error) {
      fail(error.kind(), "to_vector cannot give every rank a copy of ", array.label, ": ", error.what(),
           "; take a smaller section");
    }
    return cell_count(section);
  });
}

void gather_section(const ArrayState& array, const Box& section, void* values) {
  array.context().communicator.check_open();
  or_abort([&] { array.context().host_mover->gather(share_of(array), section, static_cast<std::byte*>(values)); });
}

}  // namespace parterre::detail
