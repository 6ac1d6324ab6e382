#include "gpu/host/host_device.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <parterre/message.hpp>

#include "gpu/host/copy.hpp"
#include "gpu/host/system.hpp"
#include "gpu/host/threads.hpp"

namespace parterre::detail {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;

std::byte* address_of(DeviceBytes bytes) { return static_cast<std::byte*>(bytes.handle) + bytes.offset; }

struct HostCopyTable final : CopyTable {
  std::vector<RegionCopy> regions;
};

class HostQueue final : public Queue {
 public:
  explicit HostQueue(int threads) : threads_(threads) {}

  void upload(DeviceBytes to, const void* from, std::size_t bytes) override {
    std::memcpy(address_of(to), from, bytes);
  }

  void download(void* to, DeviceBytes from, std::size_t bytes) override { std::memcpy(to, address_of(from), bytes); }

  // The first write places a page near its thread, and loops share an array out in the same way.
  void zero(DeviceBytes to, std::size_t bytes) override {
    share_out(static_cast<Index>(bytes), huge_page, threads_,
              [&](int /*share*/, Index first, Index last) { std::memset(address_of(to) + first, 0, last - first); });
  }

  void fill(MemoryHandle to, const Dims<Index>& counts, const StridedBytes& where,
            std::span<const std::byte> value) override {
    const RegionCopy repeat{counts, std::ssize(value), {.strides = Dims<Index>::filled(counts.size(), 0)}, where};
    copy_on_host(merge_runs(repeat), value.data(), address_of({to}), threads_);
  }

  void copy(const RegionCopy& region, MemoryHandle from, MemoryHandle to) override {
    copy_on_host(merge_runs(region), address_of({from}), address_of({to}), threads_);
  }

  void copy(const CopyTable& table, std::span<const MemoryHandle> buffers) override {
    for (const RegionCopy& region : static_cast<const HostCopyTable&>(table).regions) {
      copy_on_host(region, address_of({buffers[region.from.buffer]}), address_of({buffers[region.to.buffer]}),
                   threads_);
    }
  }

  void launch(const void* /*kernel*/, const LaunchShape& /*shape*/,
              std::span<const void* const> /*arguments*/) override {
    fail(Error::Kind::unsupported, "the host back end cannot launch a GPU kernel; use forall, or a GPU back end");
  }

  void order_after(Queue& /*other*/) override {}
  void finish() override {}
  [[nodiscard]] void* native() const override { return nullptr; }

 private:
  int threads_;
};

class HostDevice final : public Device {
 public:
  explicit HostDevice(int threads)
      : Device({.name = cpu_name(), .memory_bytes = physical_memory_bytes(), .host_threads = threads}) {}

  std::size_t free_bytes() override { return available_memory_bytes(); }

  std::unique_ptr<Queue> make_queue() override { return std::make_unique<HostQueue>(info().host_threads); }

  std::unique_ptr<CopyTable> make_copy_table(std::span<const RegionCopy> regions, Queue& /*queue*/) override {
    auto table = std::make_unique<HostCopyTable>();
    for (const RegionCopy& region : regions) table->regions.push_back(merge_runs(region));
    return table;
  }

 private:
  // Large blocks ask for huge pages, and each starts at another offset within its page: otherwise the same cell of
  // every array would compete for one set of each cache. The start of the block is kept just before the handle.
  MemoryHandle allocate(std::size_t bytes, MemoryKind /*kind*/) override {
    const bool large = bytes >= 2 * huge_page;
    const std::size_t offset = allocation_alignment * (large ? 1 + 17 * (large_blocks_++ % 32) : 1);
    void* block = nullptr;
    if (posix_memalign(&block, large ? huge_page : allocation_alignment, offset + bytes) != 0) return nullptr;
    if (large) madvise(block, (offset + bytes) / huge_page * huge_page, MADV_HUGEPAGE);
    auto* const handle = static_cast<void**>(block) + offset / sizeof(void*);
    handle[-1] = block;
    return static_cast<MemoryHandle>(handle);
  }

  void release(MemoryHandle handle, MemoryKind /*kind*/) noexcept override {
    std::free(static_cast<void**>(handle)[-1]);
  }

  std::size_t large_blocks_ = 0;
};

}  // namespace

std::shared_ptr<Device> open_host_device(int threads) { return std::make_shared<HostDevice>(threads); }

}  // namespace parterre::detail
