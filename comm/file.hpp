// Files, through MPI-IO.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "comm/communicator.hpp"

namespace parterre::detail {

[[noreturn]] void refuse_to_write(const std::string& path, std::string_view cause);

/// A file that lies beside its path until it is whole, and then takes that name. Not collective.
class Draft {
 public:
  /// Removes the drafts that killed jobs have left for this path. Throws if there is no room for `bytes`.
  Draft(std::string path, Index bytes);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  /// Removes a draft that was not committed.
  ~Draft();

  /// Absolute.
  [[nodiscard]] const std::string& location() const { return location_; }

  /// Starts from the bytes that the path has now, if there is a file.
  void copy_existing() const;
  /// At the start of the file.
  void write(std::string_view bytes) const;
  void commit();

 private:
  std::string path_;
  std::string target_;
  std::string location_;
  int descriptor_ = -1;
};

/// A Draft that all ranks write.
class NewFile {
 public:
  /// Collective. Rank 0 first calls `prepare`. Throws, on every rank, if the file cannot be created.
  NewFile(Communicator& communicator, std::string path, Index bytes, FunctionRef<void(const Draft&)> prepare);
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;
  /// Collective.
  ~NewFile();

  /// A failure shows in commit().
  void write(Index offset, std::span<const std::byte> bytes);

  /// Collective. Throws, on every rank, if a write failed on any.
  void commit();

 private:
  Communicator* communicator_;
  std::string path_;
  std::optional<Draft> draft_;
  MPI_File file_ = MPI_FILE_NULL;
  std::string failure_;
};

/// A regular file that one rank reads. Failures throw an Error that has the cause, but not the path.
class InputFile {
 public:
  explicit InputFile(const std::string& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  [[nodiscard]] Index size() const { return size_; }

  void read(Index offset, std::span<std::byte> bytes) const;
  /// Fewer bytes where the file ends.
  [[nodiscard]] std::string text(Index offset, Index count) const;

 private:
  MPI_File file_ = MPI_FILE_NULL;
  Index size_ = 0;
};

}  // namespace parterre::detail
