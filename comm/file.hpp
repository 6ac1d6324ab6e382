#pragma once

#include <span>
#include <string>

#include "comm/communicator.hpp"

namespace parterre::detail {

/// A file that all ranks write through MPI-IO. It lies beside its path until it is whole, and then takes that name.
class NewFile {
 public:
  /// Collective. Throws, on every rank, if it cannot be created.
  NewFile(Communicator& communicator, std::string path);
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;
  /// Collective. Removes a file that was not committed.
  ~NewFile();

  /// A failure shows in commit().
  void write(Index offset, std::span<const std::byte> bytes);
  /// Collective. Throws, on every rank, if a write failed on any.
  void commit();

 private:
  [[noreturn]] void refuse(std::string_view cause) const;

  Communicator* communicator_;
  std::string path_;
  std::string target_;
  std::string draft_;
  MPI_File file_ = MPI_FILE_NULL;
  std::string failure_;
};

}  // namespace parterre::detail
