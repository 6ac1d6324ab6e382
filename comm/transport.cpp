#include "comm/transport.hpp"

#include <dlfcn.h>

#include <limits>
#include <parterre/choices.hpp>

#include "comm/agreement.hpp"

namespace parterre {
namespace {

constexpr std::array<std::string_view, 3> transport_names{"auto", "direct", "staged"};

}  // namespace

std::string_view to_string(Transport transport) { return transport_names.at(static_cast<std::size_t>(transport)); }

namespace detail {
namespace {

enum class Awareness : std::uint8_t { ask, yes, no };
constexpr std::array<std::string_view, 3> awareness_names{"auto", "yes", "no"};

/// Looked up at run time, because the MPI library may be another build than the one that Parterre was linked with.
template <class Function>
Function* find_in_mpi(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

/// For cuda or hip.
bool mpi_confirms(Backend backend) {
  const bool cuda = backend == Backend::cuda;
  if (auto* const open_mpi = find_in_mpi<int()>(cuda ? "MPIX_Query_cuda_support" : "MPIX_Query_rocm_support")) {
    return open_mpi() != 0;
  }
  if (auto* const mpich = find_in_mpi<int(int, int*)>("MPIX_GPU_query_support")) {
    constexpr int mpich_cuda = 0;
    constexpr int mpich_hip = 2;
    int supported = 0;
    return mpich(cuda ? mpich_cuda : mpich_hip, &supported) == MPI_SUCCESS && supported != 0;
  }
  return false;
}

std::size_t message_cap(std::size_t requested) {
  constexpr std::size_t most = std::numeric_limits<int>::max();
  std::size_t cap = default_max_message_bytes;
  if (const auto text = environment("PARTERRE_MAX_MESSAGE_BYTES")) {
    cap = parse_integer<std::size_t>(*text).value_or(0);
    if (cap < 1 || cap > most) {
      misuse("PARTERRE_MAX_MESSAGE_BYTES is \"", *text, "\"; use a whole number from 1 to ", most);
    }
  }
  if (requested > most) misuse("max_message_bytes is ", requested, "; use at most ", most);
  return requested > 0 ? requested : cap;
}

}  // namespace

TransportChoice choose_transport(Communicator& communicator, Backend backend, Transport requested) {
  std::string reason = "requested by the program";
  Awareness awareness = Awareness::ask;
  agree(communicator, "transport (PARTERRE_TRANSPORT)", [&] {
    awareness = parse_choice<Awareness>(environment("PARTERRE_GPU_AWARE_MPI").value_or("auto"), awareness_names,
                                        "PARTERRE_GPU_AWARE_MPI");
    const auto named = parse_choice<Transport>(environment("PARTERRE_TRANSPORT").value_or("auto"), transport_names,
                                               "PARTERRE_TRANSPORT");
    if (requested == Transport::automatic) {
      requested = named;
      reason = "set by PARTERRE_TRANSPORT";
    }
    return static_cast<std::uint64_t>(requested);
  });
  if (requested == Transport::staged) return {requested, reason};
  if (backend == Backend::host) {
    return {Transport::direct, requested == Transport::direct ? reason : "any MPI can read the host back end's memory"};
  }
  if (backend == Backend::opencl) {
    if (requested != Transport::direct) return {Transport::staged, "no MPI can read an OpenCL buffer"};
    fail(Error::Kind::unsupported,
         "the direct transport cannot serve the opencl back end, as no MPI can read an OpenCL "
         "buffer; use PARTERRE_TRANSPORT=staged, or leave the transport to be chosen");
  }

  const bool aware = awareness == Awareness::ask ? mpi_confirms(backend) : awareness == Awareness::yes;
  const int unaware_rank = first_rank_where(communicator, !aware);
  if (unaware_rank == communicator.size()) {
    if (requested == Transport::direct) return {requested, reason};
    return {Transport::direct, awareness == Awareness::ask ? "MPI confirms that it is GPU-aware"
                                                           : "PARTERRE_GPU_AWARE_MPI says that MPI is GPU-aware"};
  }
  const std::string lack =
      concat("MPI on rank ", unaware_rank, " is not known to accept ", to_string(backend), " memory");
  if (requested == Transport::direct) {
    fail(
        Error::Kind::unsupported, "the direct transport needs a GPU-aware MPI, but ", lack,
        "; use PARTERRE_TRANSPORT=staged or a GPU-aware MPI, or set PARTERRE_GPU_AWARE_MPI=yes if you know that it is");
  }
  return {Transport::staged, lack};
}

void choose_message_cap(Communicator& communicator, std::size_t requested) {
  std::size_t cap = 0;
  agree(communicator, "message cap (PARTERRE_MAX_MESSAGE_BYTES)", [&] { return cap = message_cap(requested); });
  communicator.set_max_message_bytes(cap);
}

}  // namespace detail
}  // namespace parterre
