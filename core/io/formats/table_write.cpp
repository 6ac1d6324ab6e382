#include <charconv>
#include <cstring>
#include <fstream>
#include <parterre/message.hpp>

#include "comm/agreement.hpp"
#include "comm/file.hpp"
#include "core/io/conversion.hpp"
#include "core/io/formats/table.hpp"
#include "core/io/pieces.hpp"
#include "gpu/compile/files.hpp"

namespace parterre::detail {
namespace {

/// Writes the shortest texts that give the same numbers back. `ends_row()` is called once for each.
template <class T>
void write_numbers(std::ostream& file, const std::byte* numbers, Index count, FunctionRef<bool()> ends_row) {
  std::array<char, 32> text{};
  for (Index k = 0; k < count; ++k) {
    T value{};
    std::memcpy(&value, numbers + k * sizeof value, sizeof value);
    char* const end = std::to_chars(text.data(), text.data() + text.size() - 1, value).ptr;
    *end = ends_row() ? '\n' : ',';
    file.write(text.data(), end + 1 - text.data());
  }
}

}  // namespace

void save_table(Group& group, const std::string& path, const ErasedSection& cells) {
  const FileNumber number = file_number(number_in(cells));
  if (number.kind == 'c') misuse("cannot write \"", path, "\": CSV has no complex numbers; use the extension .npy");
  const Dims<Index> shape = shape_of(cells);
  std::optional<TemporaryFile> temporary;
  std::ofstream file;
  ask_first_rank(group.communicator(), [&] {
    file.open(temporary.emplace(path, 0).location(), std::ios::binary);
    if (shape.size() > 2) file << shape_comment << join(shape, "x") << '\n';
    return std::string();
  });

  Index written = 0;
  int failure = 0;
  const auto ends_row = [&] { return shape.size() < 2 || ++written % shape.back() == 0; };
  const auto write = [&](const FilePiece& piece) {
    const Index count = cell_count(piece.cells);
    if (number.kind == 'f') {
      (number.bytes == 4 ? write_numbers<float> : write_numbers<double>)(file, piece.numbers, count, ends_row);
    } else if (number_in(cells) == Number::u64) {
      write_numbers<std::uint64_t>(file, piece.numbers, count, ends_row);
    } else {
      convert_in_place(piece.numbers, count, {number, Number::i64});
      write_numbers<Index>(file, piece.numbers, count, ends_row);
    }
    if (!file.flush() && failure == 0) failure = errno;
  };
  take_pieces(group, cells, write, {.is_serial = true});
  ask_first_rank(group.communicator(), [&] {
    file.close();
    if (!file) refuse_to_write(path, error_text(failure != 0 ? failure : errno));
    if (temporary) temporary->commit();
    return std::string();
  });
}

}  // namespace parterre::detail
