#include "gpu/device.hpp"

#include <algorithm>
#include <parterre/message.hpp>
#include <utility>

namespace parterre::detail {

Buffer::Buffer(Device& device, std::size_t bytes, MemoryKind kind) : bytes_(bytes), kind_(kind) {
  if (bytes == 0) return;
  handle_ = device.allocate(bytes, kind);
  if (handle_ == nullptr) {
    const std::string size = describe_bytes(static_cast<double>(bytes));
    if (kind == MemoryKind::pinned)
      fail(Error::Kind::out_of_memory, "cannot allocate ", size, " of pinned host memory");
    fail(Error::Kind::out_of_memory, "cannot allocate ", size, " on ", device.info().name, ", which has ",
         describe_bytes(static_cast<double>(device.free_bytes())), " free");
  }
  device_ = device.shared_from_this();
  device.use_.bytes += bytes;
  device.use_.peak_bytes = std::max(device.use_.peak_bytes, device.use_.bytes);
}

Buffer::~Buffer() {
  if (handle_ == nullptr) return;
  device_->release(handle_, kind_);
  device_->use_.bytes -= bytes_;
}

void Buffer::reserve(Device& device, std::size_t bytes, MemoryKind kind) {
  if (bytes <= bytes_) return;
  *this = {};  // so that the old and the new memory are never held together
  *this = Buffer(device, bytes, kind);
}

void Buffer::swap(Buffer& other) noexcept {
  std::swap(device_, other.device_);
  std::swap(handle_, other.handle_);
  std::swap(bytes_, other.bytes_);
  std::swap(kind_, other.kind_);
}

}  // namespace parterre::detail
