#include "comm/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <parterre/choices.hpp>
#include <random>
#include <sstream>

#include "comm/agreement.hpp"
#include "gpu/compile/files.hpp"
#include "util/fingerprint.hpp"

namespace parterre::detail {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_access_bytes = std::size_t{1} << 30;
constexpr int max_links = 40;

std::string describe_status(int status) {
  std::string text(MPI_MAX_ERROR_STRING, '\0');
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  text.resize(length);
  return text;
}

/// ROMIO reads what comes before a colon as a file system's type, and Open MPI copies a name into 256 bytes.
bool troubles_mpi(const std::string& path) { return path.find(':') != std::string::npos || path.size() > 200; }

/// A name that MPI can take for an absolute path. It may lead through `folder`.
std::string name_for_mpi(const std::string& path, Descriptor& folder) {
  const std::size_t slash = path.rfind('/');
  if (troubles_mpi(path) && folder.number < 0) folder.number = open(path.substr(0, slash).c_str(), O_PATH | O_CLOEXEC);
  return folder.number < 0 ? path : concat("/proc/self/fd/", folder.number, path.substr(slash));
}

/// MPI-IO hints, from words such as "striping_factor=8".
class Hints {
 public:
  explicit Hints(const std::string& text) {
    std::vector<std::pair<std::string, std::string>> hints;
    std::istringstream words(text);
    for (std::string word; words >> word;) {
      const std::size_t sign = word.find('=');
      if (std::ranges::count(word, '=') != 1 || sign == 0 || sign + 1 == word.size() || sign >= MPI_MAX_INFO_KEY ||
          word.size() - sign > MPI_MAX_INFO_VAL) {
        misuse("PARTERRE_IO_HINTS has \"", word,
               "\"; use name=value, such as striping_factor=8, with spaces between hints, names below ",
               MPI_MAX_INFO_KEY, " characters and values below ", MPI_MAX_INFO_VAL);
      }
      hints.emplace_back(word.substr(0, sign), word.substr(sign + 1));
    }
    if (!hints.empty()) MPI_Info_create(&info_);
    for (const auto& [name, value] : hints) MPI_Info_set(info_, name.c_str(), value.c_str());
  }
  Hints(const Hints&) = delete;
  Hints& operator=(const Hints&) = delete;
  ~Hints() {
    if (info_ != MPI_INFO_NULL) MPI_Info_free(&info_);
  }

  [[nodiscard]] MPI_Info info() const { return info_; }

 private:
  MPI_Info info_ = MPI_INFO_NULL;
};

/// Has MPI create an empty file, as Lustre fixes the stripes then. Without MPI_MODE_EXCL, because Open MPI sets stripes
/// by creating the file before it opens it.
int create_with_hints(const std::string& path, MPI_Info hints) {
  Descriptor folder;
  MPI_File file = MPI_FILE_NULL;
  const int status =
      MPI_File_open(MPI_COMM_SELF, name_for_mpi(path, folder).c_str(), MPI_MODE_CREATE | MPI_MODE_WRONLY, hints, &file);
  return status == MPI_SUCCESS ? MPI_File_close(&file) : status;
}

/// The file that a path names, through symbolic links, whether or not it exists.
fs::path follow_links(const std::string& path) {
  std::error_code ignored;
  fs::path target = fs::absolute(path, ignored);
  for (int hops = 0; fs::is_symlink(target, ignored); ++hops) {
    if (hops == max_links) refuse_to_write(path, error_text(ELOOP));
    target = target.parent_path() / fs::read_symlink(target, ignored);
  }
  return target;
}

}  // namespace

Descriptor::~Descriptor() {
  if (number >= 0) ::close(number);
}

void refuse_to_write(const std::string& path, std::string_view cause) {
  fail(Error::Kind::failure, "cannot write \"", path, "\": ", cause,
       "; choose a file in a folder that every rank can write to, and that has room");
}

OutputFile::OutputFile(std::string path, const std::string& location)
    : path_(std::move(path)), file_(open(location.c_str(), O_WRONLY | O_CLOEXEC)) {
  if (file_.number < 0) refuse_to_write(path_, error_text(errno));
}

void OutputFile::check_room(Index bytes) const {
  const Index size = lseek(file_.number, 0, SEEK_END);
  if (bytes <= size) return;
  // Where a file system cannot reserve room, a lack of it shows in the writes.
  const int lack = fallocate(file_.number, 0, size, bytes - size) != 0 ? errno : 0;
  truncate(size);
  if (lack == ENOSPC || lack == EDQUOT || lack == EFBIG)
    refuse_to_write(path_, concat(error_text(lack), " (it takes ", describe_bytes(static_cast<double>(bytes)), ")"));
}

void OutputFile::write(Index offset, std::string_view bytes) const {
  for (Index at = 0; at < std::ssize(bytes);) {
    const ssize_t written = pwrite(file_.number, &bytes[at], bytes.size() - at, offset + at);
    if (written < 0 && errno != EINTR) refuse_to_write(path_, error_text(errno));
    at += std::max<ssize_t>(written, 0);
  }
}

void OutputFile::truncate(Index bytes) const {
  if (ftruncate(file_.number, bytes) != 0) refuse_to_write(path_, error_text(errno));
}

void OutputFile::sync() const {
  if (fsync(file_.number) != 0 && errno != EINVAL) refuse_to_write(path_, error_text(errno));
}

TemporaryFile::TemporaryFile(std::string path, Index bytes, std::optional<MPI_Info> hints) : path_(std::move(path)) {
  const fs::path target = follow_links(path_);
  struct stat old{};
  const bool replaces = stat(target.c_str(), &old) == 0;
  if (!target.has_filename() || (replaces && !S_ISREG(old.st_mode))) refuse_to_write(path_, "it is no regular file");
  // A rename asks only the folder for permission.
  if (replaces && access(target.c_str(), W_OK) != 0) refuse_to_write(path_, error_text(errno));
  target_ = target;

  // The folder's name follows from the target's, so leftovers are found without a search. The file's is random, so that
  // one of two writers fails, instead of renaming the other's file.
  const fs::path folder =
      target.parent_path() / concat(".parterre-", getuid(), '-', std::hex, hash_of(target.filename().string()));
  std::error_code ignored;
  fs::remove_all(folder, ignored);
  if (mkdir(folder.c_str(), 0700) != 0) refuse_to_write(path_, error_text(errno));
  folder_.path = folder;
  location_ = folder / concat(std::hex, std::random_device()(), ".part");
  if (hints) {
    if (const int status = create_with_hints(location_, *hints); status != MPI_SUCCESS)
      refuse_to_write(path_, describe_status(status));
  } else if (Descriptor(creat(location_.c_str(), 0666)).number < 0) {
    refuse_to_write(path_, error_text(errno));
  }
  open().check_room(bytes);
}

TemporaryFile::HiddenFolder::~HiddenFolder() {
  std::error_code ignored;
  if (!path.empty()) fs::remove_all(path, ignored);
}

void TemporaryFile::copy_existing(const std::string& location) const {
  std::error_code error;
  if (fs::exists(target_, error)) fs::copy_file(target_, location, fs::copy_options::overwrite_existing, error);
  if (error) refuse_to_write(path_, error.message());
}

void TemporaryFile::commit() const {
  const OutputFile file = open();
  if (struct stat old{}; stat(target_.c_str(), &old) == 0) chmod(location_.c_str(), old.st_mode);
  file.sync();
  if (rename(location_.c_str(), target_.c_str()) != 0) refuse_to_write(path_, error_text(errno));
  std::error_code ignored;
  fs::remove_all(folder_.path, ignored);
  // This makes the new name last, where the file system can.
  const Descriptor folder(::open(fs::path(target_).parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (folder.number >= 0) fsync(folder.number);
}

SharedFile::SharedFile(Communicator& communicator, std::string path, FunctionRef<std::string(MPI_Info)> locate)
    : communicator_(&communicator), path_(std::move(path)) {
  // MPI wants the same hints on every rank.
  const Hints hints(
      ask_first_rank(communicator, [] { return std::string(environment("PARTERRE_IO_HINTS").value_or("")); }));
  const std::string location = ask_first_rank(communicator, [&] { return locate(hints.info()); });
  // Some MPI libraries hang when a file opens on some ranks only.
  agree(communicator, "files", [&] {
    if (access(location.c_str(), W_OK) != 0) refuse_to_write(path_, error_text(errno));
    return 0;
  });
  const std::string name = name_for_mpi(location, folder_);
  const int status = MPI_File_open(communicator.native(), name.c_str(), MPI_MODE_WRONLY, hints.info(), &file_);
  agree(communicator, "files", [&] {
    if (status != MPI_SUCCESS) refuse_to_write(path_, describe_status(status));
    return 0;
  });
}

SharedFile::~SharedFile() {
  if (file_ != MPI_FILE_NULL) MPI_File_close(&file_);
}

void SharedFile::write(Index offset, std::span<const std::byte> bytes) {
  for (std::size_t at = 0; at < bytes.size() && failure_.empty(); at += max_access_bytes) {
    const auto count = static_cast<int>(std::min(max_access_bytes, bytes.size() - at));
    MPI_Status done{};
    const int status = MPI_File_write_at(file_, offset + static_cast<Index>(at), &bytes[at], count, MPI_BYTE, &done);
    int written = 0;
    if (status == MPI_SUCCESS) MPI_Get_count(&done, MPI_BYTE, &written);
    bytes_written_ += written;
    if (written != count)
      failure_ = status == MPI_SUCCESS ? "the file system took only a part" : describe_status(status);
  }
}

void SharedFile::close() {
  for (const int status : {MPI_File_sync(file_), MPI_File_close(&file_)}) {
    if (status != MPI_SUCCESS && failure_.empty()) failure_ = describe_status(status);
  }
  agree(*communicator_, "files", [&] {
    if (!failure_.empty()) refuse_to_write(path_, failure_);
    return 0;
  });
}

// Without O_NONBLOCK, a named pipe would wait for a writer.
InputFile::InputFile(const std::string& path) : file_(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)) {
  struct stat about{};
  if (file_.number < 0 || fstat(file_.number, &about) != 0)
    fail(Error::Kind::failure, error_text(errno), "; give the path of a file that every rank can read");
  if (!S_ISREG(about.st_mode)) misuse("it is no regular file; give the path of one");
  size_ = about.st_size;
}

void InputFile::read(Index offset, std::span<std::byte> bytes) const {
  for (Index at = 0; at < std::ssize(bytes);) {
    const ssize_t count = pread(file_.number, &bytes[at], bytes.size() - at, offset + at);
    if (count == 0) fail(Error::Kind::failure, "it ended early; let its writer finish first");
    if (count < 0 && errno != EINTR) fail(Error::Kind::failure, error_text(errno));
    at += std::max<ssize_t>(count, 0);
  }
}

std::string InputFile::text(Index offset, Index count) const {
  std::string bytes(std::clamp<Index>(size_ - offset, 0, count), '\0');
  read(offset, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

}  // namespace parterre::detail
