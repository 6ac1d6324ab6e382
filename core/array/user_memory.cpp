#include <numeric>
#include <parterre/message.hpp>

#include "core/array/footprint.hpp"
#include "templates/box.hpp"
#include "templates/section.hpp"
#include "templates/sides.hpp"
#include "util/fingerprint.hpp"

namespace parterre::detail {
namespace {

/// Gives a layout without gaps the user's strides. It then ends with its last cell.
void restride(Layout& layout, const std::vector<Index>& strides, const std::string& label) {
  const int last = layout.acc.size() - 1;
  Dims<Index> stored;
  for (int d = 0; d <= last; ++d)
    stored.push_back((d == 0 ? layout.bytes / layout.element_bytes : layout.acc[d - 1]) / layout.acc[d]);
  bool is_nested = std::ssize(strides) == stored.size() && strides.back() == 1;
  for (int d = last - 1; is_nested && d >= 0; --d) {
    is_nested = strides[d] % strides[d + 1] == 0 && strides[d] / strides[d + 1] >= stored[d + 1] &&
                strides[d] <= max_cells / layout.element_bytes / stored[d];
  }
  if (!is_nested) {
    misuse("the strides ", join(strides, ", "), " cannot hold the ", join(stored, "x"), " cells and shadows of ", label,
           "; give one per dimension, each a multiple of the next that leaves room for a row, and 1 last");
  }
  layout.bytes = layout.element_bytes;
  for (int d = 0; d <= last; ++d) {
    layout.acc[d] = strides[d];
    layout.bytes += (stored[d] - 1) * strides[d] * layout.element_bytes;
  }
}

/// A GPU moves words of up to 16 bytes, and counts their alignment from a storage's start. This is how many elements
/// before `address` such a start lies.
Index lead_to_word(const void* address, const ArrayState& array) {
  const auto beyond = static_cast<Index>(reinterpret_cast<std::uintptr_t>(address) % max_word_bytes);
  for (Index lead = 0; lead < max_word_bytes; ++lead) {
    if (lead * array.element.bytes % max_word_bytes == beyond) return lead;
  }
  misuse("the memory of ", array.label, " is misaligned for a GPU; let it start on a multiple of ",
         std::gcd(array.element.bytes, max_word_bytes), " bytes");
}

void wrap_memory(ArrayState& array, const ErasedMemory& memory) {
  Device& device = *array.context().device;
  Layout& layout = array.layout;
  const Index needed = layout.bytes / layout.element_bytes;
  if (memory.size < needed) {
    misuse("the memory of ", array.label, " has ", counted(memory.size, "element"),
           ", but the rank's cells and shadows take ", needed,
           "; allocate local_extents() plus the shadows, and give that .size");
  }
  if (!device.has_addresses() && (memory.native == nullptr || memory.native_offset < 0)) {
    fail(Error::Kind::unsupported, "the opencl back end cannot reach ", array.label,
         " through a pointer; give a cl_mem as .native, or copy host values in with assign or a DeviceBuffer");
  }
  if (device.has_addresses() && memory.data == nullptr)
    misuse("the memory of ", array.label, " has no .data; give a pointer on every rank that stores cells");

  if (!device.has_addresses()) layout.lead = memory.native_offset;
  ExternalMemory external = device.wrap_memory(device.has_addresses() ? memory.data : memory.native,
                                               layout.bytes + layout.lead * layout.element_bytes);
  if (device.has_addresses() && !device.is_host()) {
    layout.lead = lead_to_word(external.handle, array);
    external.handle = static_cast<std::byte*>(external.handle) - layout.lead * layout.element_bytes;
  }
  layout.bytes += layout.lead * layout.element_bytes;
  array.storage = std::make_shared<Buffer>(device, std::move(external), layout.bytes);
}

}  // namespace

void place_in(ArrayState& array, const ErasedMemory& memory) {
  const int node = array.group().node();
  array.layout = make_layout(array.distribution(), node, array.shadow, array.element.bytes, 1);
  array.storage = std::make_shared<Buffer>();
  if (array.layout.bytes > 0) {
    if (!memory.strides.empty()) restride(array.layout, memory.strides, array.label);
    wrap_memory(array, memory);
  }
  array.fingerprint = fingerprint_of(array.distribution().fingerprint(), array.group().members().fingerprint(),
                                     array.shadow, array.element.bytes, 2);
  array.strides_fingerprint = fingerprint_of(node, array.layout.acc, array.layout.lead);
}

void compare_user_memory(ArrayState& array) {
  struct Findings {
    std::uint64_t strides;
    std::uint64_t overlaps;
  };
  Findings all{array.strides_fingerprint.value_or(0), 0};
  const Footprint own = stored_footprint(array);
  array.context().one_sided.for_each_array([&](const ArrayState& other) {
    if (&other != &array && overlap(own, stored_footprint(other))) ++all.overlaps;
  });
  array.group().all_reduce(bytes_of(all), [](void* earlier, const void* later) {
    static_cast<Findings*>(earlier)->strides += static_cast<const Findings*>(later)->strides;
    static_cast<Findings*>(earlier)->overlaps += static_cast<const Findings*>(later)->overlaps;
  });
  array.strides_fingerprint = all.strides;
  array.may_overlap = all.overlaps > 0;
}

bool may_share_cells(const ArrayState& one, const ArrayState& other) {
  const auto may_lie_in = [](const ArrayState& wrapped, const ArrayState& array) {
    const bool is_work_array = array.id == ArrayId{};
    const bool is_known = &wrapped.group() == &array.group() || &wrapped.group() == wrapped.context().everyone;
    return wrapped.strides_fingerprint && !is_work_array && (wrapped.may_overlap || !is_known);
  };
  return is_same_or_component(one, other) || may_lie_in(one, other) || may_lie_in(other, one);
}

ErasedLocalCells local_cells_of(const ArrayState& array) {
  const int dimensions = array.shadow.size();
  for (int d = 0; d < dimensions; ++d) {
    if (array.distribution().axis(d).is_cyclic() && is_full(array.shadow[d])) {
      misuse("local() cannot describe ", array.label, ", whose cells in dimension ", d,
             " lie apart within a full shadow; use view()");
    }
  }
  const auto zeros = Dims<Index>::filled(dimensions, 0);
  ErasedLocalCells cells{nullptr, local_extents_of(*array.owner), array.layout.acc, zeros, array.storage->handle()};
  if (product(cells.extents) == 0) return cells;
  cells.first = to_global_index(*array.owner, zeros);
  const Index offset =
      place(array.layout, to_patch(resolve_index(cells.first, array.distribution().bounds(), ""))).offset;
  cells.native_offset = offset / array.element.bytes;
  if (array.storage->address() != nullptr) cells.data = array.storage->address() + offset;
  return cells;
}

}  // namespace parterre::detail
