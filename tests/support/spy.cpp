#include "tests/support/spy.hpp"

#include <mpi.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <map>
#include <new>

namespace support {

// Per thread, so that the helper threads of MPI and of drivers neither race nor count.
Spy& spy() {
  static thread_local union Immortal {
    Spy value{};
    Immortal() {}
    ~Immortal() {}
  } state;
  return state.value;
}

int count_partners(const std::function<void()>& work) {
  spy().partners = 0;
  work();
  return std::popcount(spy().partners);
}

}  // namespace support

using support::spy;

namespace {

void note_partner(int rank) {
  if (rank >= 0 && rank < 64) spy().partners |= std::uint64_t{1} << rank;
}

struct SpiedMessage {
  const void* buffer;
  int count;
  int peer;
  int tag;
  bool is_send;
};

void note_message(const SpiedMessage& message) {
  note_partner(message.peer);
  if (spy().on_buffer) spy().on_buffer(message.buffer);
  if (!message.is_send) return;
  ++spy().sends;
  spy().longest_send = std::max(spy().longest_send, message.count);
  spy().highest_tag = std::max(spy().highest_tag, message.tag);
}

/// Never destroyed, because exit handlers free requests.
std::map<MPI_Request, SpiedMessage>& persistent_messages() {
  static auto* const messages = new std::map<MPI_Request, SpiedMessage>;
  return *messages;
}

int note_persistent(int status, MPI_Request request, const SpiedMessage& message) {
  ++spy().prepared_messages;
  persistent_messages()[request] = message;
  return status;
}

}  // namespace

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  if (bytes > spy().max_heap_block) return nullptr;
  void* const block = std::malloc(std::max<std::size_t>(bytes, 1));
  if (block == nullptr) return nullptr;
  ++spy().heap_allocations;
  ++spy().live_heap_blocks;
  return block;
}

void* operator new(std::size_t bytes) {
  void* const block = operator new(bytes, std::nothrow);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void operator delete(void* block) noexcept {
  if (block != nullptr) --spy().live_heap_blocks;
  std::free(block);
}

void operator delete(void* block, std::size_t /*bytes*/) noexcept { operator delete(block); }

// NOLINTBEGIN(readability-identifier-naming)
int MPI_Isend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request* request) {
  note_message({buf, count, dest, tag, true});
  return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Issend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
               MPI_Request* request) {
  note_partner(dest);
  return PMPI_Issend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Ialltoall(const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf, int recvcount,
                  MPI_Datatype recvtype, MPI_Comm comm, MPI_Request* request) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  for (int rank = 0; rank < size; ++rank) note_partner(rank);
  return PMPI_Ialltoall(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, request);
}

int MPI_Irecv(void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm, MPI_Request* request) {
  note_message({buf, count, source, tag, false});
  return PMPI_Irecv(buf, count, datatype, source, tag, comm, request);
}

int MPI_Send_init(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
                  MPI_Request* request) {
  const int status = PMPI_Send_init(buf, count, datatype, dest, tag, comm, request);
  return note_persistent(status, *request, {buf, count, dest, tag, true});
}

int MPI_Recv_init(void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
                  MPI_Request* request) {
  const int status = PMPI_Recv_init(buf, count, datatype, source, tag, comm, request);
  return note_persistent(status, *request, {buf, count, source, tag, false});
}

int MPI_Start(MPI_Request* request) {
  note_message(persistent_messages().at(*request));
  return PMPI_Start(request);
}

int MPI_Request_free(MPI_Request* request) {
  persistent_messages().erase(*request);
  return PMPI_Request_free(request);
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm* newcomm) {
  ++spy().live_communicators;
  return PMPI_Comm_dup(comm, newcomm);
}

int MPI_Comm_create_group(MPI_Comm comm, MPI_Group group, int tag, MPI_Comm* newcomm) {
  ++spy().live_communicators;
  return PMPI_Comm_create_group(comm, group, tag, newcomm);
}

int MPI_Comm_split_type(MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm* newcomm) {
  ++spy().live_communicators;
  if (spy().pretended_host >= 0) return PMPI_Comm_split(comm, spy().pretended_host, key, newcomm);
  return PMPI_Comm_split_type(comm, split_type, key, info, newcomm);
}

int MPI_Comm_free(MPI_Comm* comm) {
  --spy().live_communicators;
  return PMPI_Comm_free(comm);
}
// NOLINTEND(readability-identifier-naming)
