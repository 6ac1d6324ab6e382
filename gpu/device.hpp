// The interface that every back end implements. Failures throw Error.
#pragma once

#include <cstddef>
#include <memory>
#include <parterre/gpu/backend.hpp>
#include <parterre/gpu/launch.hpp>
#include <span>
#include <string>
#include <vector>

#include "gpu/region.hpp"

namespace parterre::detail {

struct DeviceInfo {
  Backend backend = Backend::host;
  int number = 0;
  std::string name{};
  /// "0000:3b:00.0"; empty for the host.
  std::string pci_bus_id{};
  std::size_t memory_bytes = 0;
  /// What the rows of an array should be aligned to, in bytes.
  Index row_alignment = 64;
  /// CPU threads that a loop uses; 0 on a GPU.
  int host_threads = 0;
  LaunchLimits limits{};
};

/// Every allocation starts on a multiple of this.
inline constexpr std::size_t allocation_alignment = 256;

enum class MemoryKind : std::uint8_t { device, pinned };

/// An allocation. For device memory it need not be an address, so it travels with an offset.
using MemoryHandle = void*;

struct DeviceBytes {
  MemoryHandle handle = nullptr;
  std::size_t offset = 0;
};

/// Many region copies, prepared once and kept where the device reads them.
class CopyTable {
 public:
  virtual ~CopyTable() = default;
};

/// Runs work in order. Calls may return before their work is done, so memory must stay alive until finish().
class Queue {
 public:
  virtual ~Queue() = default;

  virtual void upload(DeviceBytes to, const void* from, std::size_t bytes) = 0;
  virtual void download(void* to, DeviceBytes from, std::size_t bytes) = 0;
  virtual void zero(DeviceBytes to, std::size_t bytes) = 0;

  /// Gives every item the bytes of `value`, which is read before the call returns.
  virtual void fill(MemoryHandle to, const Dims<Index>& counts, const StridedBytes& where,
                    std::span<const std::byte> value) = 0;
  virtual void copy(const RegionCopy& region, MemoryHandle from, MemoryHandle to) = 0;
  /// Runs the table's copies in any order, so none may write what another reads.
  virtual void copy(const CopyTable& table, std::span<const MemoryHandle> buffers) = 0;

  /// Launches a kernel from the device compiler. The arguments are read before the call returns.
  virtual void launch(const void* kernel, const LaunchShape& shape, std::span<const void* const> arguments) = 0;

  /// Later work on this queue waits for the work that `other` holds now. The host does not wait.
  virtual void order_after(Queue& other) = 0;
  virtual void finish() = 0;

  /// The vendor's stream; null on the host.
  [[nodiscard]] virtual void* native() const = 0;
};

class Device : public std::enable_shared_from_this<Device> {
 public:
  explicit Device(DeviceInfo info) : info_(std::move(info)) {}
  virtual ~Device() = default;

  [[nodiscard]] const DeviceInfo& info() const { return info_; }
  [[nodiscard]] bool is_host() const { return info_.backend == Backend::host; }
  [[nodiscard]] MemoryUse memory_use() const { return use_; }

  [[nodiscard]] virtual std::size_t free_bytes() = 0;
  /// Below the device's limit for a kernel that needs many registers.
  [[nodiscard]] virtual unsigned max_block_size(const void* /*kernel*/) { return info_.limits.max_block_size; }
  virtual std::unique_ptr<Queue> make_queue() = 0;
  /// The table is ready for any queue when this returns.
  virtual std::unique_ptr<CopyTable> make_copy_table(std::span<const RegionCopy> regions, Queue& queue) = 0;

 private:
  friend class Buffer;

  /// Null when memory is short.
  virtual MemoryHandle allocate(std::size_t bytes, MemoryKind kind) = 0;
  /// Waits for queued work, which may still use the memory.
  virtual void release(MemoryHandle handle, MemoryKind kind) noexcept = 0;

  DeviceInfo info_;
  MemoryUse use_;
};

/// Owns an allocation, and keeps its device alive.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Device& device, std::size_t bytes, MemoryKind kind = MemoryKind::device);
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
  /// For pinned memory, and for device memory on the back ends where that has addresses.
  [[nodiscard]] std::byte* address() const { return static_cast<std::byte*>(handle_); }

 private:
  void swap(Buffer& other) noexcept;

  std::shared_ptr<Device> device_;
  MemoryHandle handle_ = nullptr;
  std::size_t bytes_ = 0;
  MemoryKind kind_ = MemoryKind::device;
};

}  // namespace parterre::detail
