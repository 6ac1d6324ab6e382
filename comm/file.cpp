#include "comm/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <parterre/message.hpp>
#include <random>

#include "comm/agreement.hpp"
#include "gpu/compile/files.hpp"

namespace parterre::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_access_bytes = std::size_t{1} << 30;

std::string describe_status(int status) {
  std::string text(MPI_MAX_ERROR_STRING, '\0');
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  text.resize(length);
  return text;
}

/// ROMIO reads what comes before a colon as a file system's type, and Open MPI copies a name into 256 bytes.
bool troubles_mpi(const std::string& path) { return path.find(':') != std::string::npos || path.size() > 200; }

/// Such a path is opened through a descriptor of `start`, which is the file or its folder.
int open_for_mpi(MPI_Comm among, const std::string& path, const std::string& start, int mode, MPI_File& file) {
  const int descriptor = troubles_mpi(path) ? open(start.c_str(), O_PATH | O_CLOEXEC) : -1;
  const std::string name = descriptor < 0 ? path : concat("/proc/self/fd/", descriptor, path.substr(start.size()));
  const int status = MPI_File_open(among, name.c_str(), mode, MPI_INFO_NULL, &file);
  if (descriptor >= 0) close(descriptor);
  return status;
}

/// Calls `access(offset, bytes, count, status)` piece by piece. Gives the cause of a failure, or nothing.
template <class Byte, class Access>
std::string access_whole(Index offset, std::span<Byte> bytes, const char* if_short, const Access& access) {
  for (std::size_t at = 0; at < bytes.size(); at += max_access_bytes) {
    const auto count = static_cast<int>(std::min(max_access_bytes, bytes.size() - at));
    MPI_Status done{};
    const int status = access(offset + static_cast<Index>(at), &bytes[at], count, &done);
    if (status != MPI_SUCCESS) return describe_status(status);
    int moved = 0;
    MPI_Get_count(&done, MPI_BYTE, &moved);
    if (moved != count) return if_short;
  }
  return {};
}

}  // namespace

void refuse_to_write(const std::string& path, std::string_view cause) {
  fail(Error::Kind::failure, "cannot write \"", path, "\": ", cause,
       "; choose a file in a folder that every rank can write to, and that has room");
}

Draft::Draft(std::string path, Index bytes) : path_(std::move(path)) {
  std::error_code ignored;
  // Through a symbolic link, to the file that it names.
  const fs::path target = fs::exists(path_, ignored) ? fs::canonical(path_, ignored) : fs::absolute(path_, ignored);
  if (!target.has_filename() || (fs::exists(target, ignored) && !fs::is_regular_file(target, ignored)))
    refuse_to_write(path_, "it is no regular file");
  target_ = target;
  const std::string prefix = concat(".parterre-", std::hex, hash_of(target.filename().string()), '-');
  for (fs::directory_iterator entry(target.parent_path(), ignored), end; entry != end; entry.increment(ignored)) {
    if (entry->path().filename().string().starts_with(prefix)) unlink(entry->path().c_str());
  }
  location_ = target.parent_path() / concat(prefix, std::hex, std::random_device()(), ".part");
  descriptor_ = open(location_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0) refuse_to_write(path_, error_text(errno));
  // Where a file system cannot reserve room, a lack of it shows in the writes.
  const int lack = bytes > 0 && fallocate(descriptor_, 0, 0, bytes) != 0 ? errno : 0;
  if (ftruncate(descriptor_, 0) == 0 && lack != ENOSPC && lack != EDQUOT && lack != EFBIG) return;
  const std::string cause = error_text(lack != 0 ? lack : errno);
  close(descriptor_);
  unlink(location_.c_str());
  refuse_to_write(path_, concat(cause, " (it takes ", describe_bytes(static_cast<double>(bytes)), ")"));
}

Draft::~Draft() {
  close(descriptor_);
  if (!location_.empty()) unlink(location_.c_str());
}

void Draft::copy_existing() const {
  std::error_code error;
  if (fs::exists(target_, error)) fs::copy_file(target_, location_, fs::copy_options::overwrite_existing, error);
  if (error) refuse_to_write(path_, error.message());
}

void Draft::write(std::string_view bytes) const {
  for (std::size_t at = 0; at < bytes.size();) {
    const ssize_t written = pwrite(descriptor_, &bytes[at], bytes.size() - at, static_cast<off_t>(at));
    if (written < 0 && errno != EINTR) refuse_to_write(path_, error_text(errno));
    at += std::max<ssize_t>(written, 0);
  }
}

void Draft::commit() {
  if (struct stat old{}; stat(target_.c_str(), &old) == 0) fchmod(descriptor_, old.st_mode);
  if ((fsync(descriptor_) != 0 && errno != EINVAL) || rename(location_.c_str(), target_.c_str()) != 0)
    refuse_to_write(path_, error_text(errno));
  location_.clear();
}

NewFile::NewFile(Communicator& communicator, std::string path, Index bytes, FunctionRef<void(const Draft&)> prepare)
    : communicator_(&communicator), path_(std::move(path)) {
  const std::string location = ask_first_rank(communicator, [&] {
    prepare(draft_.emplace(path_, bytes));
    return draft_->location();
  });
  // Some MPI libraries hang when a file opens on some ranks only.
  agree(communicator, "files", [&] {
    if (access(location.c_str(), W_OK) != 0) refuse_to_write(path_, error_text(errno));
    return 0;
  });
  const int status =
      open_for_mpi(communicator.native(), location, location.substr(0, location.rfind('/')), MPI_MODE_WRONLY, file_);
  agree(communicator, "files", [&] {
    if (status != MPI_SUCCESS) refuse_to_write(path_, describe_status(status));
    return 0;
  });
}

NewFile::~NewFile() {
  if (file_ != MPI_FILE_NULL) MPI_File_close(&file_);
}

void NewFile::write(Index offset, std::span<const std::byte> bytes) {
  if (!failure_.empty()) return;
  failure_ = access_whole(offset, bytes, "the file system took only a part",
                          [&](Index at, const std::byte* piece, int count, MPI_Status* done) {
                            return MPI_File_write_at(file_, at, piece, count, MPI_BYTE, done);
                          });
}

void NewFile::commit() {
  for (const int status : {MPI_File_sync(file_), MPI_File_close(&file_)}) {
    if (status != MPI_SUCCESS && failure_.empty()) failure_ = describe_status(status);
  }
  agree(*communicator_, "files", [&] {
    if (!failure_.empty()) refuse_to_write(path_, failure_);
    return 0;
  });
  ask_first_rank(*communicator_, [&] {
    if (draft_) draft_->commit();
    return std::string();
  });
}

InputFile::InputFile(const std::string& path) {
  struct stat about{};
  if (stat(path.c_str(), &about) != 0 || access(path.c_str(), R_OK) != 0)
    fail(Error::Kind::failure, error_text(errno), "; give the path of a file that every rank can read");
  if (!S_ISREG(about.st_mode)) misuse("it is no regular file; give the path of one");
  size_ = about.st_size;
  const int status = open_for_mpi(MPI_COMM_SELF, path, path, MPI_MODE_RDONLY, file_);
  if (status != MPI_SUCCESS) fail(Error::Kind::failure, describe_status(status));
}

InputFile::~InputFile() { MPI_File_close(&file_); }

void InputFile::read(Index offset, std::span<std::byte> bytes) const {
  const std::string failure = access_whole(offset, bytes, "it ended early; let its writer finish first",
                                           [&](Index at, std::byte* piece, int count, MPI_Status* done) {
                                             return MPI_File_read_at(file_, at, piece, count, MPI_BYTE, done);
                                           });
  if (!failure.empty()) fail(Error::Kind::failure, failure);
}

std::string InputFile::text(Index offset, Index count) const {
  std::string bytes(std::clamp<Index>(size_ - offset, 0, count), '\0');
  read(offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

}  // namespace parterre::detail
