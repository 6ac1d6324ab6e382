#pragma once

#include <mpi.h>

#include <cstddef>
#include <span>
#include <vector>

namespace parterre::detail {

/// One MPI message of a transfer.
struct MpiMessage {
  std::span<std::byte> bytes;
  int peer;
  bool is_send;
};

/// Starts it with an ordinary request.
MPI_Request post_message(const MpiMessage& message, int tag, MPI_Comm communicator);

/// The requests of a transfer's messages, which MPI prepares once. They serve one run at a time.
class PersistentRequests {
 public:
  PersistentRequests() = default;
  PersistentRequests(PersistentRequests&&) noexcept = default;
  PersistentRequests& operator=(PersistentRequests&& other) noexcept {
    prepared_.swap(other.prepared_);
    return *this;
  }
  ~PersistentRequests();

  /// False if another run has them.
  bool try_take(std::size_t messages);
  void give_back() { is_taken_ = false; }

  /// Starts the message with this number, which only ever changes its address. The request stays this object's.
  MPI_Request start(std::size_t number, const MpiMessage& message, int tag, MPI_Comm communicator);

 private:
  struct Prepared {
    const std::byte* address = nullptr;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  std::vector<Prepared> prepared_;
  bool is_taken_ = false;
};

}  // namespace parterre::detail
