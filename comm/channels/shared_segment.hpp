#pragma once

#include <memory>
#include <span>
#include <string>

#include "comm/channels/mailbox.hpp"

namespace parterre::detail {

/// The shared memory of a runtime's ranks on one host: a file in /dev/shm with a mailbox for each ordered pair, and
/// then blocks that ranks add. It has a name only until all have opened it, so it ends with them, however they end.
/// Memory is reserved before it is used, so a full /dev/shm gives an Error and no SIGBUS.
class SharedSegment : public std::enable_shared_from_this<SharedSegment> {
 public:
  static std::string new_name();
  static void remove_name(const std::string& name);

  /// The first of the `ranks` creates it. This rank's blocks may take `limit_bytes` together.
  SharedSegment(const std::string& name, int ranks, bool creates, std::size_t limit_bytes);
  SharedSegment(const SharedSegment&) = delete;
  SharedSegment& operator=(const SharedSegment&) = delete;
  ~SharedSegment();

  /// By the ranks' numbers on the host.
  [[nodiscard]] Mailbox& mailbox(int from, int to) const;

  /// A block that counts as memory of the host's `device`, and that is freed with its Buffer.
  Buffer add_block(Device& device, std::size_t bytes, ExportedMemory& exported);
  /// Another rank's block.
  Buffer open_block(Device& device, std::size_t bytes, const ExportedMemory& exported) const;

 private:
  void reserve(std::size_t offset, std::size_t bytes) const;
  void free(std::size_t offset, std::size_t bytes) const;
  [[nodiscard]] std::byte* map(std::size_t offset, std::size_t bytes, int flags) const;

  int descriptor_;
  int ranks_;
  std::size_t room_bytes_;
  std::span<std::byte> head_;
};

}  // namespace parterre::detail
