// The values at given places. The owner of a cell gives its bytes and all others give zeros, so a bitwise OR joins
// them.
#include <cstring>
#include <parterre/message.hpp>

#include "comm/job.hpp"
#include "core/axes/axis_outputs.hpp"
#include "templates/box.hpp"
#include "util/fingerprint.hpp"

namespace parterre::detail {
namespace {

/// This rank's cells for its outputs, in whole words. Sets entry k of `outside` if the k-th indices lie outside.
Column pick_own(const IntrinsicCall& call, const ItemRunner& items, const AxisOutputs& outputs,
                const ErasedSection& from, const Dims<int>& removed, std::span<const ErasedSection> indices,
                const Column& outside) {
  const SectionShare& share = outputs.share();
  const Column places = call.zeros(outputs.count());
  if (!share.is_empty())
    items.run(PT_ITEM_KERNEL(pt_place_outputs), places.count, places.data<pt_long>(), outputs.cells(false).axes(true),
              share.first);
  for (int k = 0; k < removed.size(); ++k) {
    const int d = removed[k];
    const Column followed = outputs.collect(indices[k]);
    items.run(PT_ITEM_KERNEL(pt_follow_index), places.count, places.data<pt_long>(), followed.data<pt_long>(),
              from.box[d].begin, from.box[d].step, from.box[d].count(), share.skipped[d], share.counts[d],
              share.strides[d], outside.data<pt_long>(), k);
  }
  Column words = call.zeros(ceil_div<Index>(outputs.count() * from.array->element.bytes, sizeof(Index)));
  const Column picked{words.memory, outputs.count(), from.array->element.bytes};
  if (!share.is_empty()) {
    items.run(PT_ITEM_KERNEL(pt_take_placed), places.count, picked.data(), static_cast<const char*>(share.memory),
              places.data<pt_long>(), picked.words(), picked.word_bytes());
  }
  return words;
}

}  // namespace

void pick_into(const ErasedSection& to, const ErasedSection& from, std::span<const ErasedSection> indices,
               const AxisOptions& options) {
  std::vector<ErasedSection> operands{to, from};
  operands.insert(operands.end(), indices.begin(), indices.end());
  AxisChoice choice;
  const IntrinsicCall call("pick_into", operands, [&] {
    choice = choose_axes("pick_into", to, from, options);
    if (std::ssize(indices) != choice.removed.size()) {
      misuse("pick_into removes ", counted(choice.removed.size(), "dimension"), " of ", from.array->label, ", but got ",
             counted(std::ssize(indices), "array"), " of indices; tie one for each");
    }
    for (const ErasedSection& each : indices) check_same_shape("pick_into", to, each, "indices");
    return fingerprint_of(choice.kept);
  });
  if (!call.has_this_rank() || cell_count(to.box) == 0) return;
  const ItemRunner items = axis_items(call);
  const AxisOutputs outputs = or_abort([&] { return AxisOutputs(call, from, choice); });
  std::vector<Index> outside(indices.size());
  Column words = or_abort([&] {
    const Column flags = call.zeros(std::ssize(outside));
    Column own = pick_own(call, items, outputs, from, choice.removed, indices, flags);
    call.read(outside.data(), flags, 0, flags.count);
    return own;
  });
  call.group().communicator().sum(outside);
  for (int k = 0; k < choice.removed.size(); ++k) {
    if (outside[k] == 0) continue;
    misuse("pick_into got an index in ", indices[k].array->label, " that is not among those of ", from.array->label,
           " in dimension ", choice.removed[k], "; use the indices ", to_string(from.box[choice.removed[k]]));
  }
  or_abort([&] {
    outputs.begin_exchange();
    outputs.share_with_partners(words, [&](Column& own, Column& others, bool /*others_are_earlier*/) {
      items.run(PT_ITEM_KERNEL(pt_merge_bits), own.count, own.data<pt_ulong>(), others.data<pt_ulong>());
    });
    outputs.deliver(to, {words.memory, outputs.count(), from.array->element.bytes});
  });
}

void values_at(std::span<const ErasedSection> cells, std::span<void* const> values) {
  const ArrayState& first = *cells.front().array;
  Group& group = first.group();
  std::size_t total = 0;
  for (const ErasedSection& cell : cells) {
    if (&cell.array->group() != &group) {
      misuse("values_at got ", first.label, " and ", cell.array->label,
             ", which lie on different nodes; read each with its get()");
    }
    total += cell.array->element.bytes;
  }
  group.check_member("values_at");
  group.announce([&] {
    std::string text = "values_at of";
    for (const ErasedSection& cell : cells) text += ' ' + identify(cell);
    return text;
  });
  const ProfileScope scope(first.context(), "values_at", [&] { return names_of(first); });
  or_abort([&] {
    std::vector<std::byte> all(total);
    std::byte* next = all.data();
    for (const ErasedSection& cell : cells) {
      const ArrayState& array = *cell.array;
      Dims<Index> index;
      for (const Range& range : cell.box) index.push_back(range.begin);
      if (array.distribution().owner(index) == group.node()) {
        first.context().queue->download(next, array.storage->at(place(array.layout, to_patch(cell.box)).offset),
                                        array.element.bytes);
      }
      next += array.element.bytes;
    }
    first.context().queue->finish();
    group.all_reduce(all, [&](void* earlier, const void* later) {
      for (std::size_t k = 0; k < total; ++k)
        static_cast<std::byte*>(earlier)[k] |= static_cast<const std::byte*>(later)[k];
    });
    next = all.data();
    for (std::size_t k = 0; k < cells.size(); next += cells[k++].array->element.bytes)
      std::memcpy(values[k], next, cells[k].array->element.bytes);
  });
}

}  // namespace parterre::detail
