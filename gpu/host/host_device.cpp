#include "gpu/host/host_device.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

#include "gpu/host/algorithms.hpp"
#include "gpu/host/blas.hpp"
#include "gpu/host/copy.hpp"
#include "gpu/host/external_compiler.hpp"
#include "gpu/host/system.hpp"
#include "gpu/host/threads.hpp"

namespace parterre::detail {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;
// From here on malloc maps whole pages.
constexpr std::size_t least_staggered_bytes = std::size_t{128} << 10;

// Of a tile that is transposed. Rows whose distance is a power of two share a set of each cache, so a tile reads few of
// them.
constexpr Index read_run_bytes = 512;
constexpr Index written_run_bytes = 64;

struct HostCopyTable final : CopyTable {
  std::vector<RegionCopy> regions;
  std::vector<std::array<RegionCopy, 2>> pairs;

  void add(const RegionCopy& copy) {
    // The faces of one array are planned one soon after the other.
    constexpr std::size_t most_compared = 64;
    const auto recent = std::span(regions).last(std::min(regions.size(), most_compared));
    const auto partner =
        std::ranges::find_if(recent, [&](const RegionCopy& each) { return are_copied_together(each, copy); });
    if (partner == recent.end()) {
      regions.push_back(copy);
      return;
    }
    pairs.push_back({*partner, copy});
    regions.erase(regions.end() - (recent.end() - partner));
  }

  [[nodiscard]] std::size_t bytes() const override {
    return (regions.capacity() + 2 * pairs.capacity()) * sizeof(RegionCopy);
  }
};

/// The host does its work at once.
struct HostEvent final : DeviceEvent {
  void wait() override {}
};

class HostQueue final : public DeviceQueue {
 public:
  explicit HostQueue(int threads) : threads_(threads) {}

  void upload(DeviceBytes to, const void* from, std::size_t bytes) override {
    std::memcpy(address_of(to), from, bytes);
  }

  void download(void* to, DeviceBytes from, std::size_t bytes) override { std::memcpy(to, address_of(from), bytes); }

  void copy_bytes(DeviceBytes to, DeviceBytes from, std::size_t bytes) override {
    copy_on_host({.counts = {}, .item_bytes = static_cast<Index>(bytes), .from = {}, .to = {}}, address_of(from),
                 address_of(to), threads_);
  }

  // The first write places a page near its thread, and loops share an array out in the same way.
  void zero(DeviceBytes to, std::size_t bytes) override {
    share_out(static_cast<Index>(bytes), huge_page, threads_,
              [&](int /*share*/, Index first, Index last) { std::memset(address_of(to) + first, 0, last - first); });
  }

  void fill(MemoryHandle to, const Dims<Index>& counts, const StridedBytes& where,
            std::span<const std::byte> value) override {
    const RegionCopy repeat{counts, std::ssize(value), {.strides = Dims<Index>::filled(counts.size(), 0)}, where};
    copy_on_host(merge_runs(repeat), value.data(), address_of(DeviceBytes{to}), threads_);
  }

  void copy(const RegionCopy& region, MemoryHandle from, MemoryHandle to) override {
    copy_on_host(merge_runs(region), address_of(DeviceBytes{from}), address_of(DeviceBytes{to}), threads_);
  }

  void copy(const BoundCopy& one, const BoundCopy& other) override {
    for (const BoundCopy* each : {&one, &other}) copy(each->region, each->from, each->to);
  }

  void copy(const CopyTable& table, std::span<const MemoryHandle> buffers) override {
    const auto& own = static_cast<const HostCopyTable&>(table);
    for (const auto& [one, other] : own.pairs) copy_together_on_host(one, other, buffers, threads_);
    for (const RegionCopy& region : own.regions) {
      copy_on_host(region, address_of(DeviceBytes{buffers[region.from.buffer]}),
                   address_of(DeviceBytes{buffers[region.to.buffer]}), threads_);
    }
  }

  void exclusive_scan(DeviceBytes numbers, Index count, Number type) override {
    scan_on_host(address_of(numbers), count, type);
  }

  void sort(DeviceBytes numbers, Index count, Number type, bool descending) override {
    sort_on_host(address_of(numbers), count, type, descending);
  }

  void sort_pairs(MemoryHandle keys, MemoryHandle values, Index count, int key_bits) override {
    sort_pairs_on_host(keys, values, count, key_bits);
  }

  bool multiply_by_blas(const MatrixProduct& product) override { return multiply_by_host_blas(product); }

  /// The host's kernels are those of an external compiler, which run once.
  void launch(KernelHandle kernel, const LaunchShape& /*shape*/, std::span<const KernelArgument> arguments) override {
    std::vector<const void*> values;
    for (const KernelArgument& argument : arguments) values.push_back(argument.value);
    reinterpret_cast<HostEntry*>(const_cast<void*>(kernel.entry))(values.data());
  }

  void order_after(DeviceQueue& /*other*/) override {}
  void record(DeviceEvent& /*event*/) override {}
  void order_after(const DeviceEvent& /*event*/) override {}
  void finish() override {}
  [[nodiscard]] void* native() const override { return nullptr; }
  void adopt(void* /*native*/) override {}

 private:
  int threads_;
};

class HostDevice final : public Device {
 public:
  using Device::Device;

  void finish() override {}

  ExternalMemory wrap_memory(void* memory, std::size_t /*bytes*/) override { return {memory}; }
  std::size_t free_bytes() override { return available_memory_bytes(); }

  std::unique_ptr<DeviceEvent> make_event() override { return std::make_unique<HostEvent>(); }

  std::unique_ptr<DeviceQueue> make_queue(QueuePriority /*priority*/) override {
    return std::make_unique<HostQueue>(info().host_threads);
  }

  std::unique_ptr<CopyTable> make_copy_table(std::span<const RegionCopy> regions, DeviceQueue& /*queue*/) override {
    auto table = std::make_unique<HostCopyTable>();
    for (const RegionCopy& region : regions) {
      for (const RegionCopy& part : tiled(region, read_run_bytes, written_run_bytes)) table->add(part);
    }
    return table;
  }

 private:
  std::unique_ptr<Compiler> make_compiler(Framework framework, std::vector<std::string> command) override {
    return make_external_compiler(framework, std::move(command));
  }

  // Large blocks ask for huge pages. All but small ones start at different offsets within their pages: otherwise the
  // same cell of every array would compete for one set of each cache. The start of the block is kept just before the
  // handle.
  MemoryHandle allocate(std::size_t bytes, MemoryKind /*kind*/) override {
    const bool large = bytes >= 2 * huge_page;
    std::size_t offset = allocation_alignment;
    if (bytes >= least_staggered_bytes) offset *= 1 + (large ? 17 * (staggered_++ % 32) : staggered_++ % 16);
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

  std::size_t staggered_ = 0;
};

}  // namespace

DeviceInfo describe_host(int threads) {
  return {.name = cpu_name(), .memory_bytes = physical_memory_bytes(), .host_threads = threads};
}

std::optional<Index> host_attribute(const DeviceInfo& host, DeviceAttribute attribute) {
  switch (attribute) {
    case DeviceAttribute::multiprocessor_count: return host.host_threads;
    case DeviceAttribute::shared_memory_per_block: return max_shared_bytes;
    case DeviceAttribute::l2_cache_size: return l2_cache_bytes();
    case DeviceAttribute::max_threads_per_block: return host.limits.max_block_size;
    case DeviceAttribute::max_block_x: return host.limits.max_block.x;
    case DeviceAttribute::max_block_y: return host.limits.max_block.y;
    case DeviceAttribute::max_block_z: return host.limits.max_block.z;
    case DeviceAttribute::max_grid_x: return host.limits.max_grid.x;
    case DeviceAttribute::max_grid_y: return host.limits.max_grid.y;
    case DeviceAttribute::max_grid_z: return host.limits.max_grid.z;
    case DeviceAttribute::warp_size: return host.limits.warp_size;
    default: return std::nullopt;
  }
}

std::shared_ptr<Device> open_host_device(const DeviceInfo& host, std::shared_ptr<CompileCache> cache) {
  return std::make_shared<HostDevice>(host, std::move(cache));
}

}  // namespace parterre::detail
