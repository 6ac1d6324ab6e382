#include "tests/simulated/exported_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <parterre/message.hpp>

namespace simulated {
namespace {

// It holds the count.
constexpr std::size_t head_bytes = parterre::detail::allocation_alignment;

std::atomic<int>& count_in(void* mapping) { return *static_cast<std::atomic<int>*>(mapping); }

}  // namespace

ExportedBlock::ExportedBlock(std::size_t bytes)
    : bytes_(bytes), descriptor_(memfd_create("simulated GPU", MFD_CLOEXEC)) {
  if (ftruncate(descriptor_, static_cast<off_t>(head_bytes + bytes)) != 0) descriptor_ = -1;
  map();
}

ExportedBlock::ExportedBlock(const parterre::detail::ExportedMemory& exported)
    : bytes_(exported[2]),
      descriptor_(
          open(parterre::detail::concat("/proc/", exported[0], "/fd/", exported[1]).c_str(), O_RDWR | O_CLOEXEC)) {
  map();
}

void ExportedBlock::map() {
  void* const mapping = mmap(nullptr, head_bytes + bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, 0);
  if (mapping == MAP_FAILED)
    parterre::detail::fail(parterre::Error::Kind::failure, "simulated GPU: cannot map exported memory");
  mapping_ = static_cast<char*>(mapping);
  ++count_in(mapping_);
}

ExportedBlock::~ExportedBlock() {
  --count_in(mapping_);
  munmap(mapping_, head_bytes + bytes_);
  close(descriptor_);
}

char* ExportedBlock::data() const { return mapping_ + head_bytes; }
int ExportedBlock::openings() const { return count_in(mapping_); }

parterre::detail::ExportedMemory ExportedBlock::exported() const {
  return {static_cast<std::uint64_t>(getpid()), static_cast<std::uint64_t>(descriptor_), bytes_};
}

}  // namespace simulated
