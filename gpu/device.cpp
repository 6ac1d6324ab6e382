#include "gpu/device.hpp"

#include <algorithm>
#include <parterre/message.hpp>
#include <utility>

#include "gpu/compile/command.hpp"
#include "gpu/work_pool.hpp"

namespace parterre::detail {

void Device::check_supports(Number type, std::string_view user) const {
  if (info_.has_doubles || (type != Number::f64 && type != Number::complex64)) return;
  fail(Error::Kind::unsupported, user, " needs doubles, but ", info_.name,
       " has none (no cl_khr_fp64); use float, another device, or the host back end");
}

void Device::count_use(Index bytes) {
  use_.bytes += bytes;
  use_.peak_bytes = std::max(use_.peak_bytes, use_.bytes);
}

ExportedMemory Device::export_memory(MemoryHandle /*memory*/) {
  fail(Error::Kind::unsupported, "the ", to_string(info_.backend), " back end cannot share memory between processes");
}

ExternalMemory Device::import_memory(const ExportedMemory& /*exported*/, const std::string& /*pci_bus_id*/) {
  fail(Error::Kind::unsupported, "the ", to_string(info_.backend), " back end cannot share memory between processes");
}

Module& Device::build(Framework framework, const std::string& command, const Source& source) {
  auto& module = module_slot(framework, command, source);
  if (!module) module = cache_->obtain(*compiler_for(framework, command), source).module;
  return *module;
}

std::unique_ptr<Module>& Device::module_slot(Framework framework, const std::string& command, const Source& source) {
  return modules_[concat(to_string(framework), ' ', command.size(), ' ', command, source.text)];
}

std::unique_ptr<Compiler> Device::compiler_for(Framework framework, const std::string& command) {
  return make_compiler(framework, split_command(command));
}

Buffer::Buffer(Device& device, std::size_t bytes, MemoryKind kind) : bytes_(bytes), kind_(kind) {
  if (bytes == 0) return;
  handle_ = device.allocate(bytes, kind);
  if (handle_ == nullptr) {
    if (const auto pool = device.work_pool(); pool && pool->release()) handle_ = device.allocate(bytes, kind);
  }
  if (handle_ == nullptr) {
    const std::string size = describe_bytes(static_cast<double>(bytes));
    if (kind == MemoryKind::pinned)
      fail(Error::Kind::out_of_memory, "cannot allocate ", size, " of pinned host memory");
    const std::size_t most = device.info().max_allocation_bytes;
    fail(Error::Kind::out_of_memory, "cannot allocate ", size, " on ", device.info().name, ", which has ",
         describe_bytes(static_cast<double>(device.free_bytes())), " free",
         most > 0 && bytes > most ? concat(" and allows ", describe_bytes(static_cast<double>(most)), " in one piece")
                                  : "");
  }
  device_ = device.shared_from_this();
  device.count_use(static_cast<Index>(bytes));
}

Buffer::Buffer(Device& device, ExternalMemory external, std::size_t bytes)
    : device_(device.shared_from_this()),
      handle_(external.handle),
      bytes_(bytes),
      external_(std::make_unique<ExternalMemory>(std::move(external))) {}

Buffer::~Buffer() {
  if (external_ && external_->end) external_->end();
  if (external_ || handle_ == nullptr) return;
  device_->release(handle_, kind_);
  device_->count_use(-static_cast<Index>(bytes_));
}

void Buffer::reserve(Device& device, std::size_t bytes, MemoryKind kind) {
  if (bytes <= bytes_) return;
  *this = {};  // so that the old and the new memory are never held together
  *this = Buffer(device, bytes, kind);
}

std::byte* Buffer::address() const {
  const bool opaque = handle_ != nullptr && kind_ == MemoryKind::device && !device_->has_addresses();
  return opaque ? nullptr : static_cast<std::byte*>(handle_);
}

void Buffer::swap(Buffer& other) noexcept {
  std::swap(device_, other.device_);
  std::swap(handle_, other.handle_);
  std::swap(bytes_, other.bytes_);
  std::swap(kind_, other.kind_);
  std::swap(external_, other.external_);
}

Buffer uploaded(Device& device, DeviceQueue& queue, std::span<const std::byte> bytes) {
  Buffer buffer(device, bytes.size());
  if (!bytes.empty()) queue.upload(buffer.at(), bytes.data(), bytes.size());
  queue.finish();
  return buffer;
}

}  // namespace parterre::detail
