// Moves sections to and from host memory that every rank holds whole, in row-major order. Large ones go in chunks, so
// that the extra memory is small.
#include <algorithm>
#include <cstring>
#include <parterre/message.hpp>

#include "comm/job.hpp"
#include "core/move/gmove.hpp"
#include "core/profile/scope.hpp"
#include "gpu/host/copy.hpp"
#include "templates/box.hpp"

namespace parterre::detail {
namespace {

constexpr Index chunk_bytes = Index{4} << 20;

Index cells_per_chunk(const ArrayState& array) { return std::max<Index>(chunk_bytes / array.element.bytes, 1); }

/// Stores this rank's cells of a chunk.
void store_chunk(const ErasedSection& section, const Box& chunk, const std::byte* values) {
  const ArrayState& array = *section.array;
  Context& context = array.context();
  Buffer& on_host = context.chunk_on_host;
  Buffer& on_device = context.chunk_on_device;
  const Index element_bytes = array.element.bytes;
  for (const Patch& patch : array.distribution().owned_patches(array.group().node(), chunk)) {
    const std::size_t bytes = cell_count(patch) * element_bytes;
    context.queue->finish();  // the previous patch has left the host buffer
    on_host.reserve(*context.device, bytes, MemoryKind::pinned);
    on_device.reserve(*context.device, bytes);
    const Placed packed = place_packed(patch, element_bytes, 0);
    for (const RegionCopy& copy :
         make_copies(patch, element_bytes, place_within(patch, section.box, element_bytes), packed)) {
      copy_on_host(merge_runs(copy), values, on_host.address(), 1);
    }
    context.queue->upload(on_device.at(), on_host.address(), bytes);
    for (const RegionCopy& copy : make_copies(patch, element_bytes, packed, place(array.layout, patch))) {
      context.queue->copy(copy, on_device.handle(), array.storage->handle());
    }
  }
}

}  // namespace

void assign_section(const ErasedSection& section, const void* values, std::size_t count) {
  const ArrayState& array = *section.array;
  array.group().announce([&] { return "assign to " + identify(section); });
  const ProfileScope scope(array.context(), "assign", [&] { return names_of(array); });
  // A common slip is to fill the values on one rank only, so the ranks compare notes before any cell changes.
  array.group().agree("arguments to assign", [&] {
    if (static_cast<Index>(count) != cell_count(section.box)) {
      misuse("assign got ", counted(static_cast<Index>(count), "value"), " for the ", join(counts(section.box), "x"),
             " cells of ", array.label, "; pass all ", cell_count(section.box), " on every rank, in row-major order");
    }
    return count;
  });
  or_abort([&] {
    for_each_chunk(section.box, cells_per_chunk(array),
                   [&](const Box& chunk) { store_chunk(section, chunk, static_cast<const std::byte*>(values)); });
  });
}

Exchange start_gather(const ErasedSection& section, const HostSpan& values, Completion completion) {
  if (values.size == 0) return {};
  const ArrayState& array = *section.array;
  return or_abort([&] {
    const ErasedSection copy =
        make_scratch(array.owner->nodes.context, array.group(),
                     replicated_on(array.group().members().size(), counts(section.box)), array.element);
    return start_move(
        array.group(), copy, section, pair_dimensions(copy, {section.array, section.box}, "a move"), Delivery::in_order,
        [values, queue = array.context().queue, storage = copy.array->storage](PendingExchange& /*done*/) {
          auto* const bytes = static_cast<std::byte*>(values.data);
          queue->download(bytes, storage->at(), storage->size());
          queue->finish();
          // A single cell fills the container.
          for (std::size_t at = storage->size(); at < static_cast<std::size_t>(values.size * values.element_bytes);
               at += storage->size()) {
            std::memcpy(bytes + at, bytes, storage->size());
          }
        },
        completion);
  });
}

void gather_section(const ErasedSection& section, void* values, std::size_t count) {
  const Index element_bytes = section.array->element.bytes;
  auto* next = static_cast<std::byte*>(values);
  const ProfileScope scope(section.array->context(), "to_vector", [&] { return names_of(*section.array); });
  or_abort([&] { section.array->context().queue->finish(); });
  for_each_chunk(section.box, cells_per_chunk(*section.array), [&](const Box& chunk) {
    const Index size = cell_count(section.box) == 1 ? static_cast<Index>(count) : cell_count(chunk);
    start_gather({section.array, chunk}, {next, element_bytes, size}, Completion::at_once).wait();
    next += size * element_bytes;
  });
}

// One cell needs no plan.
void get_cell(const ErasedSection& cell, void* value) {
  const ArrayState& array = *cell.array;
  Group& group = array.group();
  group.check_member("get");
  group.announce([&] { return "get of " + identify(cell); });
  const ProfileScope scope(array.context(), "get", [&] { return names_of(array); });
  Dims<Index> index;
  for (const Range& range : cell.box) index.push_back(range.begin);
  const int owner = array.distribution().owner(index);
  or_abort([&] {
    DeviceQueue& queue = *array.context().queue;
    if (owner == group.node())
      queue.download(value, array.storage->at(place(array.layout, to_patch(cell.box)).offset), array.element.bytes);
    queue.finish();
    group.communicator().broadcast({static_cast<std::byte*>(value), static_cast<std::size_t>(array.element.bytes)},
                                   owner);
  });
}

}  // namespace parterre::detail
