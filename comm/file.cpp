#include "comm/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <parterre/message.hpp>
#include <random>

#include "comm/agreement.hpp"
#include "gpu/compile/files.hpp"

namespace parterre::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_write_bytes = std::size_t{1} << 30;

std::string describe_status(int status) {
  std::string text(MPI_MAX_ERROR_STRING, '\0');
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  text.resize(length);
  return text;
}

}  // namespace

void NewFile::refuse(std::string_view cause) const {
  fail(Error::Kind::failure, "cannot write \"", path_, "\": ", cause,
       "; choose a file in a folder that every rank can write to, and that has room");
}

NewFile::NewFile(Communicator& communicator, std::string path) : communicator_(&communicator), path_(std::move(path)) {
  std::error_code ignored;
  try {
    agree(communicator, "file names", [&] {
      if (communicator.rank() > 0) return hash_of(path_);
      // Through a symbolic link, to the file that it names.
      const fs::path target = fs::exists(path_, ignored) ? fs::canonical(path_, ignored) : fs::absolute(path_, ignored);
      if (!target.has_filename() || (fs::exists(target, ignored) && !fs::is_regular_file(target, ignored)))
        refuse("it is no regular file");
      const std::string draft = target.parent_path() /
                                concat(".parterre-", std::hex, std::random_device()(), std::random_device()(), ".part");
      const int created = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
      if (created < 0) refuse(error_text(errno));
      close(created);
      target_ = target;
      draft_ = draft;
      return hash_of(path_);
    });
    communicator.broadcast(draft_, 0);
    // Some MPI libraries hang when a file opens on some ranks only.
    agree(communicator, "file names", [&] {
      if (access(draft_.c_str(), W_OK) != 0) refuse(error_text(errno));
      return 0;
    });
    const int status = MPI_File_open(communicator.native(), draft_.c_str(), MPI_MODE_WRONLY, MPI_INFO_NULL, &file_);
    agree(communicator, "file names", [&] {
      if (status != MPI_SUCCESS) refuse(describe_status(status));
      return 0;
    });
  } catch (const Error&) {
    if (!target_.empty()) fs::remove(draft_, ignored);
    throw;
  }
}

NewFile::~NewFile() {
  if (file_ != MPI_FILE_NULL) MPI_File_close(&file_);
  std::error_code ignored;
  if (!target_.empty()) fs::remove(draft_, ignored);
}

void NewFile::write(Index offset, std::span<const std::byte> bytes) {
  for (std::size_t at = 0; at < bytes.size() && failure_.empty(); at += max_write_bytes) {
    const auto count = static_cast<int>(std::min(max_write_bytes, bytes.size() - at));
    MPI_Status done{};
    const int status = MPI_File_write_at(file_, offset + static_cast<Index>(at), &bytes[at], count, MPI_BYTE, &done);
    int written = 0;
    if (status == MPI_SUCCESS) MPI_Get_count(&done, MPI_BYTE, &written);
    if (written != count)
      failure_ = status == MPI_SUCCESS ? "the file system took only a part" : describe_status(status);
  }
}

void NewFile::commit() {
  for (const int status : {MPI_File_sync(file_), MPI_File_close(&file_)}) {
    if (status != MPI_SUCCESS && failure_.empty()) failure_ = describe_status(status);
  }
  agree(*communicator_, "file names", [&] {
    if (!failure_.empty()) refuse(failure_);
    return 0;
  });
  agree(*communicator_, "file names", [&] {
    if (target_.empty()) return 0;
    if (struct stat old{}; stat(target_.c_str(), &old) == 0) chmod(draft_.c_str(), old.st_mode);
    if (rename(draft_.c_str(), target_.c_str()) != 0) refuse(error_text(errno));
    return 0;
  });
}

}  // namespace parterre::detail
