// The interface that every back end implements. Failures throw Error.
#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <memory>
#include <parterre/gpu/config.hpp>
#include <parterre/gpu/devices.hpp>
#include <parterre/gpu/launch.hpp>
#include <span>
#include <string>
#include <vector>

#include <functional>
#include "gpu/compile/cache.hpp"
#include "gpu/copy/region.hpp"

namespace parterre::detail {

class WorkPool;

struct DeviceInfo {
  Backend backend = Backend::host;
  int number = 0;
  std::string name{};
  bool is_gpu = false;
  bool has_doubles = true;
  /// "0000:3b:00.0"; empty if there is none, or it is not known.
  std::string pci_bus_id{};
  /// What a run-time compiler builds for, such as "sm_90".
  std::string architecture{};
  std::size_t memory_bytes = 0;
  /// 0 if only the free memory limits an allocation.
  std::size_t max_allocation_bytes = 0;
  /// What the rows of an array should be aligned to, in bytes.
  Index row_alignment = 64;
  /// CPU threads that a loop uses; 0 on the other back ends.
  int host_threads = 0;
  LaunchLimits limits{};
  Index multiprocessors = 1;
  /// The most that one block can have, if it asks with allow_shared_memory(). A multiprocessor has about as much.
  Index shared_bytes = max_shared_bytes;
};

/// The devices of one back end that a process sees, or why there are none.
struct DeviceList {
  std::vector<DeviceInfo> devices;
  std::string why_none;
};

/// Every allocation starts on a multiple of this.
inline constexpr std::size_t allocation_alignment = 256;

/// `exportable` is device memory that other processes can open. Only CUDA and HIP have it.
enum class MemoryKind : std::uint8_t { device, pinned, exportable };

/// What another process of the host needs to open an allocation.
using ExportedMemory = std::array<std::uint64_t, 8>;

/// An allocation. For device memory it need not be an address, so it travels with an offset. A kernel takes it as it
/// would a pointer.
using MemoryHandle = void*;

struct DeviceBytes {
  MemoryHandle handle = nullptr;
  std::size_t offset = 0;
};

/// On a back end with addresses.
inline std::byte* address_of(DeviceBytes bytes) { return static_cast<std::byte*>(bytes.handle) + bytes.offset; }

/// Memory that a device can reach, and that is the user's or a WorkPool's.
struct ExternalMemory {
  MemoryHandle handle = nullptr;
  /// Unpins the memory, or returns it to its pool. For the user's memory it first waits for queued work. May be empty.
  std::function<void()> end{};
};

/// A region copy, and the memory that it runs between.
struct BoundCopy {
  RegionCopy region;
  MemoryHandle from = nullptr;
  MemoryHandle to = nullptr;
};

/// A value that a launch copies. Only OpenCL needs its size.
struct KernelArgument {
  const void* value = nullptr;
  std::size_t bytes = 0;
};

template <class T>
KernelArgument by_value(const T& value) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a pointer argument takes the size of a pointer
  return {static_cast<const void*>(&value), sizeof(T)};
}

/// Many region copies, prepared once and kept where the device reads them.
class CopyTable {
 public:
  virtual ~CopyTable() = default;

  [[nodiscard]] virtual std::size_t bytes() const = 0;
};

/// c += a b, for dense row-major matrices of numbers: a is rows x depth, and b is depth x columns. None is empty.
struct MatrixProduct {
  Number type;
  Index rows;
  Index columns;
  Index depth;
  MemoryHandle c;
  MemoryHandle a;
  MemoryHandle b;
};

/// A point in a queue's work. One that was never recorded has been reached.
class DeviceEvent {
 public:
  virtual ~DeviceEvent() = default;

  /// The host waits until the queue has reached it.
  virtual void wait() = 0;
};

/// When a device has room for another block, it takes one from a queue of high priority first.
enum class QueuePriority : std::uint8_t { normal, high };

/// Runs work in order. Calls may return before their work is done, so memory must stay alive until finish().
class DeviceQueue {
 public:
  virtual ~DeviceQueue() = default;

  virtual void upload(DeviceBytes to, const void* from, std::size_t bytes) = 0;
  virtual void download(void* to, DeviceBytes from, std::size_t bytes) = 0;
  virtual void copy_bytes(DeviceBytes to, DeviceBytes from, std::size_t bytes) = 0;
  virtual void zero(DeviceBytes to, std::size_t bytes) = 0;

  /// Gives every item the bytes of `value`, which is read before the call returns.
  virtual void fill(MemoryHandle to, const Dims<Index>& counts, const StridedBytes& where,
                    std::span<const std::byte> value) = 0;
  virtual void copy(const RegionCopy& region, MemoryHandle from, MemoryHandle to) = 0;
  /// In one launch, and in any order.
  virtual void copy(const BoundCopy& one, const BoundCopy& other) = 0;
  /// Runs the table's copies in any order, so none may write what another reads.
  virtual void copy(const CopyTable& table, std::span<const MemoryHandle> buffers) = 0;

  // In place, on at least one number of 32 or 64 bits.
  virtual void exclusive_scan(DeviceBytes numbers, Index count, Number type) = 0;
  virtual void sort(DeviceBytes numbers, Index count, Number type, bool descending) = 0;
  /// Sorts at least one 64-bit key below 2^key_bits, stably and in place, and moves a 64-bit value with each.
  virtual void sort_pairs(MemoryHandle keys, MemoryHandle values, Index count, int key_bits) = 0;

  /// False if no BLAS for the device and the type was found.
  virtual bool multiply_by_blas(const MatrixProduct& /*product*/) { return false; }

  /// The arguments are read before the call returns.
  virtual void launch(KernelHandle kernel, const LaunchShape& shape, std::span<const KernelArgument> arguments) = 0;

  template <class... Values>
  void launch_with(KernelHandle kernel, const LaunchShape& shape, const Values&... values) {
    const KernelArgument arguments[] = {by_value(values)...};
    launch(kernel, shape, arguments);
  }

  /// Later work on this queue waits for the work that `other` holds now. The host does not wait.
  virtual void order_after(DeviceQueue& other) = 0;
  /// Moves `event`, which is of this device, to the end of the work that this queue holds now.
  virtual void record(DeviceEvent& event) = 0;
  /// Later work on this queue waits for the point at which `event` is now. The host does not wait.
  virtual void order_after(const DeviceEvent& event) = 0;
  virtual void finish() = 0;

  /// The vendor's stream or command queue; null on the host.
  [[nodiscard]] virtual void* native() const = 0;
  /// Waits, and goes on with one of the user's.
  virtual void adopt(void* native) = 0;
};

class Device : public std::enable_shared_from_this<Device> {
 public:
  Device(DeviceInfo info, std::shared_ptr<CompileCache> cache) : info_(std::move(info)), cache_(std::move(cache)) {}
  virtual ~Device() = default;

  [[nodiscard]] const DeviceInfo& info() const { return info_; }
  [[nodiscard]] bool is_host() const { return info_.backend == Backend::host; }
  /// Whether a handle of device memory is an address.
  [[nodiscard]] bool has_addresses() const { return info_.backend != Backend::opencl; }
  [[nodiscard]] MemoryUse memory_use() const { return use_; }
  /// Adds to memory_use(), or takes from it.
  void count_use(Index bytes);
  [[nodiscard]] CompileCache& cache() const { return *cache_; }
  /// Null unless a runtime has attached one. It is emptied before an allocation fails.
  [[nodiscard]] std::shared_ptr<WorkPool> work_pool() const { return work_pool_.lock(); }

  /// Throws if `type` needs doubles, and the device has none. `user` names what needs them.
  void check_supports(Number type, std::string_view user) const;

  /// The code of `source`, built once per device. `command` is as in FrameworkChoice. A collective call builds with its
  /// Group first, so that not every rank compiles.
  Module& build(Framework framework, const std::string& command, const Source& source);
  /// Where build() keeps that code; null until it is built.
  std::unique_ptr<Module>& module_slot(Framework framework, const std::string& command, const Source& source);
  std::unique_ptr<Compiler> compiler_for(Framework framework, const std::string& command);

  [[nodiscard]] virtual std::size_t free_bytes() = 0;
  /// Below the device's limit for a kernel that needs many registers.
  [[nodiscard]] virtual unsigned max_block_size(const void* /*kernel*/) { return info_.limits.max_block_size; }
  /// The kernel, with launches that give it `bytes` for its PT_DYNAMIC_SHARED.
  [[nodiscard]] virtual KernelHandle allow_shared_memory(KernelHandle kernel, Index /*bytes*/) { return kernel; }
  std::unique_ptr<DeviceQueue> make_queue() { return make_queue(QueuePriority::normal); }
  virtual std::unique_ptr<DeviceQueue> make_queue(QueuePriority priority) = 0;
  virtual std::unique_ptr<DeviceEvent> make_event() = 0;
  /// The table is ready for any queue when this returns. Its memory may come from the WorkPool of `queue`, so order its
  /// uses on other queues before that queue's work by the time it ends.
  virtual std::unique_ptr<CopyTable> make_copy_table(std::span<const RegionCopy> regions, DeviceQueue& queue) = 0;
  /// `memory` is an address, or on a back end without any, a handle. Throws if the device cannot reach `bytes` of it.
  virtual ExternalMemory wrap_memory(void* memory, std::size_t bytes) = 0;
  /// For memory of the kind `exportable`. Free it only after every other process has closed it.
  virtual ExportedMemory export_memory(MemoryHandle memory);
  /// Opens what another process has exported from the GPU at `pci_bus_id`. Closing it waits for queued work.
  virtual ExternalMemory import_memory(const ExportedMemory& exported, const std::string& pci_bus_id);

  /// Builds the copy kernels now, where that is otherwise left to their first use.
  virtual void prepare() {}
  /// Waits for all queues.
  virtual void finish() = 0;

 private:
  friend class Buffer;
  friend class WorkPool;

  virtual std::unique_ptr<Compiler> make_compiler(Framework framework, std::vector<std::string> command) = 0;

  /// Null when memory is short.
  virtual MemoryHandle allocate(std::size_t bytes, MemoryKind kind) = 0;
  /// Waits for queued work, which may still use the memory.
  virtual void release(MemoryHandle handle, MemoryKind kind) noexcept = 0;

  DeviceInfo info_;
  MemoryUse use_;
  std::weak_ptr<WorkPool> work_pool_;
  std::shared_ptr<CompileCache> cache_;
  std::map<std::string, std::unique_ptr<Module>> modules_;
};

/// Owns an allocation, and keeps its device alive.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Device& device, std::size_t bytes, MemoryKind kind = MemoryKind::device);
  Buffer(Device& device, ExternalMemory external, std::size_t bytes);
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer other) noexcept {
    swap(other);
    return *this;
  }
  ~Buffer();

  /// Makes room for `bytes`. Growing loses the contents.
  void reserve(Device& device, std::size_t bytes, MemoryKind kind = MemoryKind::device);

  [[nodiscard]] MemoryHandle handle() const { return handle_; }
  [[nodiscard]] std::size_t size() const { return bytes_; }
  [[nodiscard]] DeviceBytes at(std::size_t offset = 0) const { return {handle_, offset}; }
  /// Null for device memory on a back end without addresses.
  [[nodiscard]] std::byte* address() const;
  /// Null if the buffer is empty.
  [[nodiscard]] Device* device() const { return device_.get(); }

 private:
  void swap(Buffer& other) noexcept;

  std::shared_ptr<Device> device_;
  MemoryHandle handle_ = nullptr;
  std::size_t bytes_ = 0;
  MemoryKind kind_ = MemoryKind::device;
  /// Null for memory of its own.
  std::unique_ptr<ExternalMemory> external_;
};

/// Waits for the queue.
Buffer uploaded(Device& device, DeviceQueue& queue, std::span<const std::byte> bytes);

}  // namespace parterre::detail
