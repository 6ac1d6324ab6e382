#include "comm/channels/shared_segment.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <parterre/message.hpp>
#include <system_error>

#include "util/numbers.hpp"

namespace parterre::detail {
namespace {

/// The mailboxes follow it.
struct alignas(Mailbox) SharedSegmentHead {
  /// Of all blocks that there have been. A freed block leaves a hole, which takes no memory.
  Mailbox::Counter block_bytes;
};

std::size_t in_whole_pages(std::size_t bytes) {
  return round_up(bytes, static_cast<std::size_t>(sysconf(_SC_PAGESIZE)));
}

[[noreturn]] void fail_to_share(const char* action, int error) {
  fail(Error::Kind::unsupported, "cannot ", action,
       " shared memory in /dev/shm: ", std::generic_category().message(error));
}

}  // namespace

std::string SharedSegment::new_name() {
  return concat("/dev/shm/parterre-", getpid(), '-', std::chrono::steady_clock::now().time_since_epoch().count());
}

void SharedSegment::remove_name(const std::string& name) { unlink(name.c_str()); }

SharedSegment::SharedSegment(const std::string& name, int ranks, bool creates, std::size_t limit_bytes)
    : descriptor_(
          open(name.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW | (creates ? O_CREAT | O_EXCL : 0), S_IRUSR | S_IWUSR)),
      ranks_(ranks),
      room_bytes_(limit_bytes) {
  if (descriptor_ < 0) fail_to_share(creates ? "create" : "open", errno);
  const std::size_t bytes = in_whole_pages(sizeof(SharedSegmentHead) + sizeof(Mailbox) * ranks * ranks);
  try {
    if (creates) reserve(0, bytes);
    head_ = {map(0, bytes, 0), bytes};
  } catch (const Error&) {
    close(descriptor_);
    if (creates) remove_name(name);
    throw;
  }
}

SharedSegment::~SharedSegment() {
  munmap(head_.data(), head_.size());
  close(descriptor_);
}

Mailbox& SharedSegment::mailbox(int from, int to) const {
  return reinterpret_cast<Mailbox*>(head_.data() + sizeof(SharedSegmentHead))[to * ranks_ + from];
}

// MPI's own files there are sparse, and it crashes if it finds no room to fill them. So half of a small /dev/shm stays
// free.
void SharedSegment::reserve(std::size_t offset, std::size_t bytes) const {
  struct statvfs space{};
  if (fstatvfs(descriptor_, &space) == 0 && space.f_blocks > 0) {
    const std::size_t free_bytes = space.f_bavail * space.f_frsize;
    const std::size_t spared = std::min<std::size_t>(space.f_blocks * space.f_frsize / 2, std::size_t{1} << 30);
    if (free_bytes < spared + bytes)
      fail(Error::Kind::out_of_memory, "/dev/shm has only ", describe_bytes(static_cast<double>(free_bytes)), " free");
  }
  // A longer file would raise SIGXFSZ.
  rlimit longest{};
  if (getrlimit(RLIMIT_FSIZE, &longest) == 0 && offset + bytes > longest.rlim_cur) fail_to_share("reserve", EFBIG);
  int error = EINTR;
  while (error == EINTR) error = posix_fallocate(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(bytes));
  if (error != 0) fail_to_share("reserve", error);
}

void SharedSegment::free(std::size_t offset, std::size_t bytes) const {
  fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
            static_cast<off_t>(bytes));
}

std::byte* SharedSegment::map(std::size_t offset, std::size_t bytes, int flags) const {
  void* const memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | flags, descriptor_, static_cast<off_t>(offset));
  if (memory == MAP_FAILED) fail_to_share("map", errno);
  return static_cast<std::byte*>(memory);
}

Buffer SharedSegment::add_block(Device& device, std::size_t bytes, ExportedMemory& exported) {
  bytes = in_whole_pages(bytes);
  if (bytes > room_bytes_) fail(Error::Kind::out_of_memory, "PARTERRE_SHARED_MEMORY_BYTES allows no more");
  const std::size_t offset =
      head_.size() + reinterpret_cast<SharedSegmentHead*>(head_.data())->block_bytes.fetch_add(bytes);
  reserve(offset, bytes);
  std::byte* memory = nullptr;
  try {
    memory = map(offset, bytes, MAP_POPULATE);
  } catch (const Error&) {
    free(offset, bytes);
    throw;
  }
  exported = {offset};
  room_bytes_ -= bytes;
  device.count_use(static_cast<Index>(bytes));
  const auto end = [file = shared_from_this(), owner = &device, memory, offset, bytes] {
    munmap(memory, bytes);
    file->free(offset, bytes);
    file->room_bytes_ += bytes;
    owner->count_use(-static_cast<Index>(bytes));
  };
  return {device, ExternalMemory{memory, end}, bytes};
}

Buffer SharedSegment::open_block(Device& device, std::size_t bytes, const ExportedMemory& exported) const {
  std::byte* const memory = map(exported.front(), bytes, MAP_POPULATE);
  return {device, ExternalMemory{memory, [memory, bytes] { munmap(memory, bytes); }}, bytes};
}

}  // namespace parterre::detail
