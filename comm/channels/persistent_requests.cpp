#include "comm/channels/persistent_requests.hpp"

#include <utility>

#include "comm/job.hpp"

namespace parterre::detail {

MPI_Request post_message(const MpiMessage& message, int tag, MPI_Comm communicator) {
  const auto count = static_cast<int>(message.bytes.size());
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(message.is_send
                ? MPI_Isend(message.bytes.data(), count, MPI_BYTE, message.peer, tag, communicator, &request)
                : MPI_Irecv(message.bytes.data(), count, MPI_BYTE, message.peer, tag, communicator, &request),
            "post a message");
  return request;
}

PersistentRequests::~PersistentRequests() {
  for (Prepared& prepared : prepared_) {
    if (prepared.request != MPI_REQUEST_NULL && mpi_running()) MPI_Request_free(&prepared.request);
  }
}

bool PersistentRequests::try_take(std::size_t messages) {
  prepared_.resize(messages);
  return !std::exchange(is_taken_, true);
}

MPI_Request PersistentRequests::start(std::size_t number, const MpiMessage& message, int tag, MPI_Comm communicator) {
  auto& [address, request] = prepared_[number];
  if (std::exchange(address, message.bytes.data()) != message.bytes.data()) {
    if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
    const auto count = static_cast<int>(message.bytes.size());
    check_mpi(message.is_send
                  ? MPI_Send_init(message.bytes.data(), count, MPI_BYTE, message.peer, tag, communicator, &request)
                  : MPI_Recv_init(message.bytes.data(), count, MPI_BYTE, message.peer, tag, communicator, &request),
              "prepare a message");
  }
  // MPI_Startall may start them in any order.
  check_mpi(MPI_Start(&request), "post a message");
  return request;
}

}  // namespace parterre::detail
