// Writes an array in rounds. In each, the next stretch of the file moves to the ranks, a contiguous piece to each.
#include <parterre/core/files.hpp>

#include "comm/file.hpp"
#include "comm/job.hpp"
#include "core/gmove.hpp"
#include "core/io/npy.hpp"
#include "templates/box.hpp"

namespace parterre::detail {
namespace {

constexpr Index saved_bytes_per_round = Index{8} << 20;

/// On at most `nodes` nodes, each of which gets consecutive cells of the row-major order.
Distribution in_row_major_pieces(const Dims<Index>& extents, Index nodes) {
  Dims<Index> parts;
  for (const Index extent : extents) {
    parts.push_back(std::min(extent, nodes));
    nodes = extent <= nodes ? nodes / extent : 1;
  }
  const Format format = balanced();
  return {extents, {&format, 1}, parts};
}

}  // namespace

void save(const std::string& path, const ErasedSection& section) {
  const ArrayState& array = *section.array;
  Context& context = array.context();
  Group& group = array.group();
  group.check_member("save");
  group.agree("arguments to save", [&] { return fingerprint(section); });
  NewFile file(group.communicator(), path);
  const std::string header = npy_header(array.element.number.value_or(Number::u8), shape_of(section));
  if (group.leads()) file.write(0, std::as_bytes(std::span(header)));

  const Index nodes = group.members().size();
  Index written = 0;
  Buffer on_host;
  const auto write_round = [&](const Box& cells) {
    const ErasedSection pieces =
        make_scratch(array.owner->nodes.context, group, in_row_major_pieces(counts(cells), nodes), array.element);
    move_once(group, pieces, {section.array, cells});
    const Buffer& piece = *pieces.array->storage;
    if (piece.size() > 0) {
      on_host.reserve(*context.device, piece.size(), MemoryKind::pinned);
      context.queue->download(on_host.address(), piece.at(), piece.size());
      context.queue->finish();
      const Box owned = pieces.array->distribution().owned_box(group.node());
      file.write(std::ssize(header) + written + place_within(to_patch(owned), pieces.box, array.element.bytes).offset,
                 {on_host.address(), piece.size()});
    }
    written += cell_count(cells) * array.element.bytes;
  };
  or_abort([&] { for_each_chunk(section.box, nodes * (saved_bytes_per_round / array.element.bytes), write_round); });
  file.commit();
}

}  // namespace parterre::detail
