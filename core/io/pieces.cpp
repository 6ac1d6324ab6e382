#include "core/io/pieces.hpp"

#include <parterre/message.hpp>

#include "comm/agreement.hpp"
#include "comm/job.hpp"
#include "core/move/gmove.hpp"
#include "templates/box.hpp"
#include "util/fingerprint.hpp"

namespace parterre::detail {
namespace {

/// One round: a part of the section, and how the same part of the file is dealt out.
struct FileRound {
  ErasedSection part;
  Distribution pieces;
  FilePiece own;
};

/// A piece has room for its cells as doubles too.
Index room_per_cell(const ArrayState& array) { return std::max<Index>(array.element.bytes, sizeof(double)); }

/// On at most `nodes` nodes. A dimension is cut only once those before it are cut into single chunks.
Distribution deal_chunks(const Dims<Index>& extents, const Dims<Index>& chunk, Index nodes) {
  Dims<Index> parts;
  std::vector<Format> formats;
  for (int d = 0; d < extents.size(); ++d) {
    const Index chunks = ceil_div(extents[d], chunk[d]);
    parts.push_back(std::min(chunks, nodes));
    formats.push_back(block(ceil_div(chunks, parts[d]) * chunk[d]));
    nodes /= parts[d];
  }
  return {extents, formats, parts};
}

void for_each_round(Group& group, const ErasedSection& section, const PieceOptions& options,
                    FunctionRef<void(const FileRound&)> visit) {
  if (cell_count(section.box) == 0) return;
  Dims<int> kept;
  for (int d = 0; d < section.box.size(); ++d) {
    if ((section.dropped >> d) % 2 == 0) kept.push_back(d);
  }
  if (kept.empty()) kept.push_back(0);
  if (options.is_reversed) std::ranges::reverse(kept);
  unsigned dropped = ~0U;
  Dims<Index> shape;
  Dims<Index> chunk;
  Dims<Index> chunks;
  for (const int d : kept) {
    dropped &= ~(1U << d);
    shape.push_back(section.box[d].count());
    chunk.push_back(options.chunk.empty() ? 1 : std::clamp<Index>(options.chunk[chunk.size()], 1, shape.back()));
    chunks.push_back(ceil_div(shape.back(), chunk.back()));
  }

  const Index nodes = options.is_serial ? 1 : group.members().size();
  const Index chunks_per_piece =
      std::max<Index>(options.bytes_per_piece / room_per_cell(*section.array) / product(chunk), 1);
  for_each_chunk(box_from_zero(chunks), nodes * chunks_per_piece, [&](Box cells) {
    ErasedSection part{section.array, section.box, dropped};
    for (int k = 0; k < cells.size(); ++k) {
      cells[k] = {cells[k].begin * chunk[k], std::min(cells[k].end * chunk[k], shape[k])};
      part.box[kept[k]] = subrange(section.box[kept[k]], cells[k].begin, cells[k].end);
    }
    Distribution pieces = deal_chunks(counts(cells), chunk, nodes);
    FilePiece own{pieces.owned_box(group.node()), 0, nullptr};
    for (int k = 0; k < cells.size(); ++k) {
      own.cells[k] = {own.cells[k].begin + cells[k].begin, own.cells[k].end + cells[k].begin};
      own.first = own.first * shape[k] + own.cells[k].begin;
    }
    visit({part, std::move(pieces), own});
  });
}

ErasedSection scratch_for(Group& group, const FileRound& round) {
  const ArrayState& array = *round.part.array;
  return make_scratch(array.owner->nodes.context, group, round.pieces, array.element);
}

FilePiece piece_in(Buffer& on_host, const FileRound& round) {
  const ArrayState& array = *round.part.array;
  on_host.reserve(*array.context().device, cell_count(round.own.cells) * room_per_cell(array), MemoryKind::pinned);
  return {round.own.cells, round.own.first, on_host.address()};
}

}  // namespace

Group& file_group(const char* call, const std::string& path, std::span<const NamedSection> arrays,
                  std::uint64_t options) {
  if (arrays.empty()) misuse(call, " got no array for \"", path, "\"; list at least one");
  const ErasedSection& first = arrays.front().cells;
  Group* group = &first.array->group();
  for (const NamedSection& each : arrays) {
    group = &first.array->context().union_of(*group, group_of_both(first, each.cells, call));
    options = fingerprint_of(options, hash_of(each.name), fingerprint(each.cells),
                             static_cast<std::uint64_t>(number_in(each.cells)));
  }
  group->check_member(call);
  group->agree(concat("file names, arrays or options of ", call), [&] { return mix(options, hash_of(path)); });
  return *group;
}

void take_pieces(Group& group, const ErasedSection& from, FunctionRef<void(const FilePiece&)> take,
                 const PieceOptions& options) {
  DeviceQueue& queue = *from.array->context().queue;
  Buffer on_host;
  or_abort([&] {
    for_each_round(group, from, options, [&](const FileRound& round) {
      const ErasedSection pieces = scratch_for(group, round);
      move_once(group, pieces, round.part, options.is_reversed);
      const Buffer& on_device = *pieces.array->storage;
      if (on_device.size() == 0) return;
      const FilePiece piece = piece_in(on_host, round);
      queue.download(piece.numbers, on_device.at(), on_device.size());
      queue.finish();
      take(piece);
    });
  });
}

void give_pieces(Group& group, const ErasedSection& to, FunctionRef<void(const FilePiece&)> fill,
                 const PieceOptions& options, bool stores) {
  DeviceQueue& queue = *to.array->context().queue;
  Buffer on_host;
  for_each_round(group, to, options, [&](const FileRound& round) {
    ErasedSection pieces;
    agree(group.communicator(), "files", [&] {
      pieces = scratch_for(group, round);
      const Buffer& on_device = *pieces.array->storage;
      if (on_device.size() == 0) return 0;
      fill(piece_in(on_host, round));
      if (!stores) return 0;
      queue.upload(on_device.at(), on_host.address(), on_device.size());
      queue.finish();
      return 0;
    });
    if (stores) move_once(group, round.part, pieces, options.is_reversed);
  });
}

std::string names_of(std::span<const NamedSection> arrays) {
  std::vector<const ArrayState*> states;
  for (const NamedSection& each : arrays) states.push_back(each.cells.array.get());
  return names_of(states);
}

}  // namespace parterre::detail
