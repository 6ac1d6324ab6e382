// Preloaded, this makes MPI flip one bit of every long message that it sends from host memory.
#include <mpi.h>

#include <map>

namespace {

char* byte_to_damage(const void* buffer, int count) {
  return count > 100000 ? static_cast<char*>(const_cast<void*>(buffer)) + count / 2 : nullptr;
}

/// For each persistent send. Never destroyed, because exit handlers free requests.
std::map<MPI_Request, char*>& bytes_to_damage() {
  static auto* const bytes = new std::map<MPI_Request, char*>;
  return *bytes;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" int MPI_Isend(const void* buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm communicator,
                         MPI_Request* request) {
  if (char* const byte = byte_to_damage(buffer, count)) *byte ^= 1;
  return PMPI_Isend(buffer, count, type, peer, tag, communicator, request);
}

extern "C" int MPI_Send_init(const void* buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm communicator,
                             MPI_Request* request) {
  const int status = PMPI_Send_init(buffer, count, type, peer, tag, communicator, request);
  bytes_to_damage()[*request] = byte_to_damage(buffer, count);
  return status;
}

extern "C" int MPI_Start(MPI_Request* request) {
  if (char* const byte = bytes_to_damage()[*request]) *byte ^= 1;
  return PMPI_Start(request);
}

extern "C" int MPI_Request_free(MPI_Request* request) {
  bytes_to_damage().erase(*request);
  return PMPI_Request_free(request);
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
