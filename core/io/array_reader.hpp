// Reads one dataset, or one frame of it, into a section.
#pragma once

#include <map>

#include "comm/file.hpp"
#include "core/io/conversion.hpp"
#include "core/io/pieces.hpp"

namespace parterre::detail {

/// A file that one rank has open, by itself and with the libraries that it has needed so far.
struct OpenFile {
  explicit OpenFile(const std::string& given) : path(given), bytes(given) {}

  std::string path;
  InputFile bytes;
  std::map<FileFormat, DatasetOpener> libraries;
};

/// Errors give their cause without the path.
class ArrayReader {
 public:
  /// Not collective. Throws, alike on all ranks, unless the shapes and types fit. `options` must outlive this.
  ArrayReader(Dataset dataset, const ErasedSection& cells, const LoadOptions& options, Index file_bytes);

  /// Whether reading may show a fault other than a wrong checksum.
  [[nodiscard]] bool may_be_refused() const { return dataset_.is_encoded || conversion_.depends_on_values(); }
  [[nodiscard]] bool verifies() const { return verifies_; }
  [[nodiscard]] Index stored_bytes() const { return cell_count(cells_.box) * dataset_.number.bytes; }
  /// By this rank, so far.
  [[nodiscard]] Index bytes_read() const { return bytes_read_; }

  /// Collective. Reads and checks every number, and with `stores` puts them into the cells. Verifies the checksum the
  /// first time.
  void read(Group& group, OpenFile& file, bool stores);

 private:
  void choose_frame();
  void match_shapes();
  void check_types() const;
  [[nodiscard]] FileBox box_of(const FilePiece& piece) const;
  [[nodiscard]] BoxReader open_reader(OpenFile& file) const;
  // These give their part of the checksum, or 0 if nothing is verified.
  std::uint32_t read_runs(const InputFile& file, const FileBox& box, std::byte* numbers) const;
  std::uint32_t read_scattered(const BoxReader& read_box, const FileBox& box, std::byte* numbers) const;
  std::uint32_t checksum_of_run(Index first, Index count, const std::byte* numbers) const;
  [[nodiscard]] Index stored_checksum(const InputFile& file) const;
  [[noreturn]] void refuse(const Misfit& misfit, const FileBox& box) const;
  [[nodiscard]] std::string subject() const;

  Dataset dataset_;
  /// Without its dimensions of length 1.
  ErasedSection cells_;
  const LoadOptions* options_;
  Conversion conversion_;
  std::vector<Index> stored_shape_;
  /// What is read of the stored shape.
  FileBox chosen_;
  /// The stored dimensions that are those of the cells, in the file's order.
  std::vector<int> axes_;
  bool verifies_ = false;
  Index bytes_read_ = 0;
};

}  // namespace parterre::detail
