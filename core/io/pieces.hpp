// Moves a section to or from the hosts in rounds. In each, the ranks get one piece each of the next part of a file.
#pragma once

#include <parterre/core/files.hpp>

#include "core/array/array_state.hpp"

namespace parterre::detail {

/// One rank's cells in one round.
struct FilePiece {
  /// Counted from 0 within the file's shape.
  Box cells;
  /// The position of the first one in the file's order.
  Index first;
  /// The cells in row-major order, with room for as many doubles.
  std::byte* numbers;
};

struct PieceOptions {
  /// The file has the section's dimensions in reverse.
  bool is_reversed = false;
  /// Pieces consist of whole boxes of this shape. Without it, the cells of each follow one another in the file.
  std::vector<Index> chunk{};
  /// Gives all pieces to node 0.
  bool is_serial = false;
  Index bytes_per_piece = Index{8} << 20;
};

/// The nodes of all the arrays, which must include this rank. Collective: checks that the ranks have the same path,
/// arrays and `options`, which is a fingerprint.
Group& file_group(const char* call, const std::string& path, std::span<const NamedSection> arrays,
                  std::uint64_t options);

// Collective over `group`.

/// A failure ends the job.
void take_pieces(Group& group, const ErasedSection& from, FunctionRef<void(const FilePiece&)> take,
                 const PieceOptions& options = {});

/// An Error of `fill` reaches every rank, before that round changes a cell. Unless this `stores`, none does.
void give_pieces(Group& group, const ErasedSection& to, FunctionRef<void(const FilePiece&)> fill,
                 const PieceOptions& options, bool stores);

/// The number type of cells that are known to have one.
inline Number number_in(const ErasedSection& cells) { return cells.array->element.number.value_or(Number::u8); }

inline Index bytes_in(const ErasedSection& cells) { return cell_count(cells.box) * cells.array->element.bytes; }

/// Of SavedArrays or LoadedArrays.
template <class Named>
std::vector<NamedSection> erase_all(const std::vector<Named>& arrays) {
  std::vector<NamedSection> all;
  all.reserve(arrays.size());
  for (const Named& array : arrays) all.push_back(erased(array));
  return all;
}

/// For the profile.
std::string names_of(std::span<const NamedSection> arrays);

}  // namespace parterre::detail
