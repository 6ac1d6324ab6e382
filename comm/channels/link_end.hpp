// A link carries messages between two ranks of a host, in shared memory or by IPC. The receiver allocates an inbox, and
// the sender packs straight into it. A message that finds no room there takes a detour through MPI. The sender decides
// that alone, so it never has to wait, and a shortage of memory is never an error.
#pragma once

#include <mpi.h>

#include <memory>
#include <string>
#include <vector>

#include "comm/channels/shared_segment.hpp"

namespace parterre::detail {

/// What both directions of a link know of it.
struct LinkEnd {
  std::shared_ptr<Device> device;
  /// Has the mailboxes, and on the host back end the inboxes too.
  std::shared_ptr<SharedSegment> file;
  /// In the runtime.
  int peer;
  /// The PCI address of the peer's GPU.
  std::string peer_gpu;
  // For detours.
  MPI_Comm communicator;
  std::size_t max_message_bytes;
  bool is_staged;

  // These throw if they cannot.
  Buffer allocate_inbox(std::size_t bytes, ExportedMemory& exported) const;
  [[nodiscard]] Buffer open_inbox(const Mailbox::Inbox& inbox) const;
};

/// The buffers and requests of a message that goes by MPI.
struct Detour {
  Buffer on_device;
  Buffer on_host;
  std::vector<MPI_Request> requests;

  void post(const LinkEnd& end, std::size_t bytes, bool is_send);
};

/// Hands a detour out again once its user has dropped it and its requests have completed.
class Detours {
 public:
  std::shared_ptr<Detour> take(const LinkEnd& end, std::size_t bytes);
  /// Whether all requests have completed.
  [[nodiscard]] bool are_over() const;

 private:
  std::vector<std::shared_ptr<Detour>> all_;
};

}  // namespace parterre::detail
