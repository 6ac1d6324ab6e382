#include "tests/simulated/gpu.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <parterre/choices.hpp>

#include "gpu/discovery/backends.hpp"
#include "gpu/host/algorithms.hpp"
#include "gpu/host/external_compiler.hpp"
#include "gpu/vendor/library_kernels.hpp"
#include "tests/simulated/compiler.hpp"
#include "tests/simulated/exported_memory.hpp"
#include "util/numbers.hpp"

namespace simulated {
namespace {

using namespace parterre::detail;  // NOLINT(google-build-using-namespace)
using parterre::Dim3;

constexpr int poison = 0xFB;

void require(bool condition, const char* what) {
  if (!condition) fail(parterre::Error::Kind::failure, "simulated GPU: ", what);
}

bool within(const Dim3& size, const Dim3& most) {
  return size.x >= 1 && size.y >= 1 && size.z >= 1 && size.x <= most.x && size.y <= most.y && size.z <= most.z;
}

class LazyStream {
 public:
  void push(std::function<void()> work) { pending_.push_back(std::move(work)); }
  [[nodiscard]] std::size_t end() const { return done_ + pending_.size(); }

  void run_until(std::size_t position) {
    while (done_ < position) {
      const auto work = std::move(pending_.front());
      pending_.pop_front();
      ++done_;
      work();
    }
  }

  bool has_high_priority = false;

 private:
  std::deque<std::function<void()>> pending_;
  std::size_t done_ = 0;
};

struct Mark {
  std::shared_ptr<LazyStream> stream;
  std::size_t position = 0;

  void reach() const {
    if (stream) stream->run_until(position);
  }
};

struct Allocation {
  std::size_t bytes;
  MemoryKind kind;
  /// For memory that is exportable, or another process's.
  std::shared_ptr<ExportedBlock> shared{};
};

class SimulatedVendor final : public Vendor {
 public:
  SimulatedVendor() {
    settings.pci_bus_ids = {concat("sim:", getpid())};
    settings.limits.warp_size = environment("SIMULATED_WARP_SIZE") == "64" ? 64 : 32;
    settings.gpu_aware_mpi = environment("SIMULATED_GPU_AWARE_MPI") != "0";
  }

  [[nodiscard]] parterre::Backend backend() const override { return settings.backend; }
  [[nodiscard]] const LibraryKernels& kernels() const override { return kernels_; }
  RuntimeCompiler& compiler() override { return host_compiler(); }

  std::optional<parterre::Index> attribute(int /*device*/, parterre::DeviceAttribute attribute) override {
    if (attribute == parterre::DeviceAttribute::warp_size) return settings.limits.warp_size;
    if (attribute == parterre::DeviceAttribute::max_threads_per_block) return settings.limits.max_block_size;
    if (attribute == parterre::DeviceAttribute::core_clock) return 100'000'000;
    return std::nullopt;
  }

  GpuList list_devices() override {
    if (settings.unusable) return {{{}, "a planted fault; mend it"}, true};
    GpuList list{{{}, "the simulation has none"}};
    for (const std::string& id : settings.pci_bus_ids) {
      list.devices.push_back({.backend = backend(),
                              .number = static_cast<int>(list.devices.size()),
                              .name = "simulated GPU",
                              .is_gpu = true,
                              .pci_bus_id = id,
                              .memory_bytes = settings.memory_bytes,
                              .row_alignment = 128,
                              .limits = settings.limits,
                              .shared_bytes = settings.shared_bytes});
    }
    return list;
  }

  void select(int device) override {
    require(device >= 0, "no such device");
    counters.opened.insert(device);
  }

  void* allocate(std::size_t bytes, MemoryKind kind) override {
    require(bytes > 0, "an empty allocation");
    if (kind != MemoryKind::pinned && bytes > free_bytes()) return nullptr;
    if (kind == MemoryKind::exportable && bytes > settings.most_exportable_bytes) return nullptr;
    const auto shared = kind == MemoryKind::exportable ? std::make_shared<ExportedBlock>(bytes + guard_bytes) : nullptr;
    void* memory = shared ? shared->data() : nullptr;
    if (!shared && posix_memalign(&memory, allocation_alignment, bytes + guard_bytes) != 0) return nullptr;
    std::memset(memory, poison, bytes + guard_bytes);
    allocations_[static_cast<const char*>(memory)] = {bytes, kind, shared};
    ++counters.allocations;
    if (kind != MemoryKind::pinned) counters.device_bytes += bytes;
    return memory;
  }

  void release(void* memory, MemoryKind kind) override {
    const auto found = allocations_.find(static_cast<const char*>(memory));
    require(found != allocations_.end() && found->second.kind == kind, "memory was freed wrongly");
    const std::string_view guard(found->first + found->second.bytes, guard_bytes);
    require(guard.find_first_not_of(static_cast<char>(poison)) == std::string_view::npos, "a write past an allocation");
    require(!found->second.shared || found->second.shared->openings() == 1,
            "memory was freed that another process has open");
    if (kind != MemoryKind::pinned) counters.device_bytes -= found->second.bytes;
    allocations_.erase(found);
    if (kind != MemoryKind::exportable) std::free(memory);
  }

  ExportedMemory export_memory(void* memory) override {
    const Allocation& allocation = allocations_.at(static_cast<const char*>(memory));
    require(allocation.kind == MemoryKind::exportable, "this memory cannot be exported");
    require(settings.ipc != Settings::Ipc::forbidden, "IPC is forbidden");
    return allocation.shared->exported();
  }

  void enable_peer_access(const std::string& /*pci_bus_id*/) override {
    require(settings.ipc != Settings::Ipc::without_peer_access, "no peer access");
  }

  void* open_exported(const ExportedMemory& exported) override {
    const auto shared = settings.ipc == Settings::Ipc::loses_writes ? std::make_shared<ExportedBlock>(exported[2])
                                                                    : std::make_shared<ExportedBlock>(exported);
    allocations_[shared->data()] = {shared->size() - guard_bytes, MemoryKind::device, shared};
    ++counters.opened_handles;
    return shared->data();
  }

  void close_exported(void* memory) override {
    require(allocations_.erase(static_cast<const char*>(memory)) == 1, "memory was closed that is not open");
  }

  std::size_t free_bytes() override {
    return settings.memory_bytes - std::min(counters.device_bytes, settings.memory_bytes);
  }

  void* locate(void* memory) override { return is_on_device(memory, 1) ? memory : nullptr; }

  void pin(void* memory, std::size_t bytes) override {
    allocations_[static_cast<const char*>(memory)] = {bytes, MemoryKind::device};
  }

  void unpin(void* memory) override {
    require(allocations_.erase(static_cast<const char*>(memory)) == 1, "not pinned");
  }

  void push_range(const std::string& name) override { counters.ranges += name + '{'; }
  void pop_range() override { counters.ranges += '}'; }

  Stream create_stream(QueuePriority priority) override {
    ++counters.streams_and_events;
    auto stream = std::make_shared<LazyStream>();
    stream->has_high_priority = priority == QueuePriority::high;
    return streams_.emplace(stream.get(), stream).first->first;
  }

  void destroy_stream(Stream stream) override {
    --counters.streams_and_events;
    drain(stream);
    streams_.erase(stream);
  }

  Event create_event() override {
    ++counters.streams_and_events;
    return new Mark;
  }

  void destroy_event(Event event) override {
    --counters.streams_and_events;
    delete static_cast<Mark*>(event);
  }

  LoadedModule load_module(const std::string& binary) override { return load_host_module(binary).release(); }
  void unload_module(LoadedModule module) override { delete static_cast<Module*>(module); }

  const void* find_kernel(LoadedModule module, const std::string& name) override {
    return find_entry(*static_cast<Module*>(module), name);
  }

  void allow_shared_memory(const void* /*kernel*/, unsigned bytes) override {
    require(bytes <= settings.shared_bytes, "a kernel asks for more shared memory than there is");
  }

  void exclusive_scan(AlgorithmCall& call) override {
    if (!has_work_space(call)) return;
    streams_.at(call.stream)->push([=] { scan_on_host(call.data, call.count, call.type); });
  }

  // The result ends in the spare buffer, as it may with CUB.
  void sort_keys(AlgorithmCall& call) override {
    if (!has_work_space(call)) return;
    const auto bytes = static_cast<std::size_t>(call.count * traits_of(call.type).bytes);
    require(is_on_device(call.spare, bytes), "a sort without a spare buffer");
    streams_.at(call.stream)->push([=] {
      std::memcpy(call.spare, call.data, bytes);
      std::memset(call.data, poison, bytes);
      sort_on_host(call.spare, call.count, traits_of(call.type).bytes == 4 ? Number::u32 : Number::u64, false);
    });
    call.data = call.spare;
  }

  void sort_pairs(AlgorithmCall& call) override {
    if (!has_work_space(call)) return;
    const auto bytes = static_cast<std::size_t>(call.count * 8);
    require(is_on_device(call.spare, bytes) && is_on_device(call.spare_values, bytes), "a sort without spare buffers");
    streams_.at(call.stream)->push([=] {
      for (const auto& [to, from] : {std::pair(call.spare, call.data), std::pair(call.spare_values, call.values)}) {
        std::memcpy(to, from, bytes);
        std::memset(from, poison, bytes);
      }
      sort_pairs_on_host(call.spare, call.spare_values, call.count, call.key_bits);
    });
    call.data = call.spare;
    call.values = call.spare_values;
  }

  // The program itself, which has those of blas.cpp.
  [[nodiscard]] std::vector<std::string> blas_paths() const override { return {""}; }

  void enqueue(Stream stream, std::function<void()> work) { streams_.at(stream)->push(std::move(work)); }

  void copy(void* to, const void* from, std::size_t bytes, Stream stream) override {
    require(is_on_device(to, bytes) || is_on_device(from, bytes), "a copy outside device memory");
    streams_.at(stream)->push([=] { std::memcpy(to, from, bytes); });
    report(Call::Kind::copy, streams_.at(stream).get());
  }

  void zero(void* to, std::size_t bytes, Stream stream) override {
    require(is_on_device(to, bytes), "clearing outside device memory");
    streams_.at(stream)->push([=] { std::memset(to, 0, bytes); });
  }

  unsigned max_block_size(const void* /*kernel*/) override { return settings.max_kernel_block_size; }

  void launch(KernelHandle kernel, const parterre::LaunchShape& shape, std::span<const void* const> arguments,
              Stream stream) override {
    const parterre::LaunchLimits& limits = settings.limits;
    require(within(shape.grid, limits.max_grid), "the grid is empty or too large");
    require(within(shape.block, limits.max_block) &&
                shape.block.x * shape.block.y * shape.block.z <= settings.max_kernel_block_size,
            "the block is empty or too large");
    ++counters.launches;
    const int counted = kernel.loaded && !streams_.at(stream)->has_high_priority ? 1 : 0;
    unfinished_kernels_ += counted;
    streams_.at(stream)->push([this, counted, kernel, shape, width = limits.warp_size,
                               thread = (*static_cast<const Binder*>(kernel.entry))(arguments)] {
      warp_size = static_cast<int>(width);
      run_grid(shape, kernel.shared_bytes, thread);
      unfinished_kernels_ -= counted;
    });
    report(kernel.loaded ? Call::Kind::generated_kernel : Call::Kind::library_kernel, streams_.at(stream).get());
  }

  void record(Event event, Stream stream) override {
    *static_cast<Mark*>(event) = {streams_.at(stream), streams_.at(stream)->end()};
  }

  void stream_wait(Stream stream, Event event) override {
    streams_.at(stream)->push([mark = *static_cast<Mark*>(event)] { mark.reach(); });
  }

  void finish_event(Event event) override {
    require(!settings.faulted, "a planted fault");
    const Mark& mark = *static_cast<Mark*>(event);
    if (!settings.ignore_stream_waits) mark.reach();
    report(Call::Kind::wait_for_event, mark.stream.get());
  }

  void finish_stream(Stream stream) override {
    require(!settings.faulted, "a planted fault");
    if (!settings.ignore_stream_waits) drain(stream);
    report(Call::Kind::wait_for_queue, streams_.at(stream).get());
  }

  void finish_device() override {
    require(!settings.faulted, "a planted fault");
    for (const auto& entry : streams_) drain(entry.first);
    report(Call::Kind::wait_for_queue, nullptr);
  }

  [[nodiscard]] bool is_on_device(const void* address, std::size_t bytes) const {
    const auto* const first = static_cast<const char*>(address);
    auto found = allocations_.upper_bound(first);
    if (found == allocations_.begin()) return false;
    --found;
    return found->second.kind != MemoryKind::pinned && first + bytes <= found->first + found->second.bytes;
  }

  Settings settings;
  Counters counters;

 private:
  static constexpr std::size_t guard_bytes = 64;

  bool has_work_space(AlgorithmCall& call) {
    constexpr std::size_t work_bytes = 700;
    if (call.work == nullptr) {
      call.work_bytes = work_bytes;
      return false;
    }
    require(is_on_device(call.work, work_bytes), "too little work space");
    streams_.at(call.stream)->push([=] { std::memset(call.work, poison, work_bytes); });
    return true;
  }

  void report(Call::Kind kind, const LazyStream* stream) {
    if (kind == Call::Kind::wait_for_event || kind == Call::Kind::wait_for_queue) ++counters.waits;
    if (settings.on_call) settings.on_call({kind, stream != nullptr && stream->has_high_priority, unfinished_kernels_});
  }

  void drain(Stream stream) { streams_.at(stream)->run_until(streams_.at(stream)->end()); }

  LibraryKernels kernels_ = library_kernels();
  long unfinished_kernels_ = 0;
  std::map<const char*, Allocation> allocations_;
  std::map<Stream, std::shared_ptr<LazyStream>> streams_;
};

SimulatedVendor& install() {
  const auto vendor = std::make_shared<SimulatedVendor>();
  installed_vendor() = vendor;
  return *vendor;
}

SimulatedVendor& vendor = install();

}  // namespace

Settings& settings() { return vendor.settings; }
const Counters& counters() { return vendor.counters; }
void forget_opened_gpus() { vendor.counters.opened.clear(); }
void enqueue(void* stream, std::function<void()> work) { vendor.enqueue(stream, std::move(work)); }
bool is_device_memory(const void* address) { return vendor.is_on_device(address, 1); }

}  // namespace simulated

/// Takes the place of MPI's own answer.
extern "C" int MPIX_Query_cuda_support() {  // NOLINT(readability-identifier-naming)
  return simulated::settings().gpu_aware_mpi ? 1 : 0;
}

extern "C" int MPIX_Query_rocm_support() {  // NOLINT(readability-identifier-naming)
  return simulated::settings().rocm_aware_mpi ? 1 : 0;
}

/// Replaces the GPUs' memory types in the answer of the real UCX, where MPI has one.
extern "C" std::int8_t ucp_context_query(void* context, std::uint64_t* attributes) {
  const std::int8_t status =
      reinterpret_cast<decltype(ucp_context_query)*>(dlsym(RTLD_NEXT, "ucp_context_query"))(context, attributes);
  constexpr std::uint64_t asks_for_memory_types = 4;
  constexpr std::uint64_t host_memory = 1;
  if ((attributes[0] & asks_for_memory_types) != 0)
    attributes[3] = (attributes[3] & host_memory) | simulated::settings().ucx_memory_types;
  return status;
}
