// Files that ranks read, and write together.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "comm/communicator.hpp"

namespace parterre::detail {

[[noreturn]] void refuse_to_write(const std::string& path, std::string_view cause);

/// Closes a file descriptor.
struct Descriptor {
  explicit Descriptor(int opened = -1) : number(opened) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  int number;
};

/// A file that one rank writes in place. Failures throw, and name `path`.
class OutputFile {
 public:
  /// Opens the file at `location`, which exists.
  OutputFile(std::string path, const std::string& location);

  /// Throws if there is no room for the file to grow to `bytes`. Its size stays.
  void check_room(Index bytes) const;
  void write(Index offset, std::string_view bytes) const;
  void truncate(Index bytes) const;
  /// Returns once the disk has what was written.
  void sync() const;

 private:
  std::string path_;
  Descriptor file_;
};

/// A file that lies in a hidden folder beside its path until it is whole, and then takes that name. Not collective.
class TemporaryFile {
 public:
  /// Removes what a killed job has left for this path. Throws if there is no room for `bytes`. With `hints`, even null
  /// ones, MPI creates the file, and applies those and its own settings.
  TemporaryFile(std::string path, Index bytes, std::optional<MPI_Info> hints = std::nullopt);

  /// Absolute. Other files may be put beside it, and are removed with it.
  [[nodiscard]] const std::string& location() const { return location_; }
  [[nodiscard]] OutputFile open() const { return {path_, location_}; }

  /// Copies the file that the path has now, if there is one, to `location`.
  void copy_existing(const std::string& location) const;
  void commit() const;

 private:
  /// Removes a folder, with what it holds.
  struct HiddenFolder {
    HiddenFolder() = default;
    HiddenFolder(const HiddenFolder&) = delete;
    HiddenFolder& operator=(const HiddenFolder&) = delete;
    ~HiddenFolder();

    std::string path;
  };

  std::string path_;
  std::string target_;
  HiddenFolder folder_;
  std::string location_;
};

/// A file that all ranks write in place, through MPI-IO, with the hints of rank 0's PARTERRE_IO_HINTS.
class SharedFile {
 public:
  /// Collective. Rank 0 first calls `locate` with the hints, which gives the absolute path of a file that exists.
  /// Throws, on every rank, if it cannot be opened.
  SharedFile(Communicator& communicator, std::string path, FunctionRef<std::string(MPI_Info)> locate);
  SharedFile(const SharedFile&) = delete;
  SharedFile& operator=(const SharedFile&) = delete;
  /// Collective.
  ~SharedFile();

  /// A failure shows in close().
  void write(Index offset, std::span<const std::byte> bytes);
  /// By this rank.
  [[nodiscard]] Index bytes_written() const { return bytes_written_; }

  /// Collective. Returns once the disk has what was written. Throws, on every rank, if a write failed on any.
  void close();

 private:
  Communicator* communicator_;
  std::string path_;
  /// Through which MPI reaches a file whose path it cannot take.
  Descriptor folder_;
  MPI_File file_ = MPI_FILE_NULL;
  std::string failure_;
  Index bytes_written_ = 0;
};

/// A regular file that one rank reads. Failures throw an Error that has the cause, but not the path.
/// It does without MPI-IO, as Open MPI creates and locks a file beside each one that it opens.
class InputFile {
 public:
  explicit InputFile(const std::string& path);

  [[nodiscard]] Index size() const { return size_; }

  void read(Index offset, std::span<std::byte> bytes) const;
  /// Fewer bytes where the file ends.
  [[nodiscard]] std::string text(Index offset, Index count) const;

 private:
  Descriptor file_;
  Index size_ = 0;
};

}  // namespace parterre::detail
