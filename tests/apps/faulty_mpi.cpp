// Preloaded, this makes MPI flip one bit of every long message that it sends from host memory.
#include <mpi.h>

// NOLINTNEXTLINE(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" int MPI_Isend(const void* buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm communicator,
                         MPI_Request* request) {
  if (count > 100000) static_cast<char*>(const_cast<void*>(buffer))[count / 2] ^= 1;
  return PMPI_Isend(buffer, count, type, peer, tag, communicator, request);
}
