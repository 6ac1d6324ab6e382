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
template <class Symbol>
Symbol* find_in_mpi(const char* name) {
  return reinterpret_cast<Symbol*>(dlsym(RTLD_DEFAULT, name));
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

/// Whether MPI's messages go through UCX. That it is loaded says nothing: Open MPI may have chosen another layer.
bool sends_through_ucx() {
  // The start of Open MPI's mca_base_component_t, for the layer that carries its messages.
  struct Component {
    int mca_version[3];
    char project[16];
    int project_version[3];
    char type[32];
    int type_version[3];
    char name[64];
  };
  if (const auto* const layer = find_in_mpi<const Component>("mca_pml_base_selected_component")) {
    return std::string_view(layer->name) == "ucx";
  }
  std::string version(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  MPI_Get_library_version(version.data(), &length);
  return version.find("ch4:ucx") != std::string::npos;
}

/// A bit for each ucs_memory_type_t that UCX takes, as it is built and configured; 0 if it does not tell.
std::uint64_t ucx_memory_types() {
  // The starts of ucp_params_t and ucp_context_attr_t. UCX touches only the fields that the masks name.
  struct Parameters {
    std::uint64_t mask = 1;
    std::uint64_t features = 1;  // tagged messages
    std::uint64_t others[30] = {};
  };
  struct Attributes {
    std::uint64_t mask = 4;
    std::size_t request_size = 0;
    int thread_mode = 0;
    std::uint64_t memory_types = 0;
  };
  auto* const version = find_in_mpi<void(unsigned*, unsigned*, unsigned*)>("ucp_get_version");
  auto* const open =
      find_in_mpi<std::int8_t(unsigned, unsigned, const Parameters*, const void*, void**)>("ucp_init_version");
  auto* const query = find_in_mpi<std::int8_t(void*, Attributes*)>("ucp_context_query");
  auto* const close = find_in_mpi<void(void*)>("ucp_cleanup");
  if (version == nullptr || open == nullptr || query == nullptr || close == nullptr) return 0;

  unsigned major = 0;
  unsigned minor = 0;
  unsigned patch = 0;
  version(&major, &minor, &patch);
  const Parameters parameters;
  void* context = nullptr;
  if (open(major, minor, &parameters, nullptr, &context) != 0) return 0;
  Attributes attributes;
  query(context, &attributes);
  close(context);
  return attributes.memory_types;
}

/// MPI answers for its own build, and not for the UCX beneath it, which takes memory that it does not know for the
/// host's and crashes.
bool ucx_refuses(Backend backend) {
  constexpr int ucx_cuda = 1;
  constexpr int ucx_rocm = 3;
  const std::uint64_t types = sends_through_ucx() ? ucx_memory_types() : 0;
  return types != 0 && (types >> (backend == Backend::cuda ? ucx_cuda : ucx_rocm) & 1) == 0;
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
  if (requested == Transport::staged) return {requested, reason, true};
  if (backend == Backend::host) {
    if (requested == Transport::direct) return {requested, reason, true};
    return {Transport::direct, "any MPI can read the host back end's memory"};
  }
  if (backend == Backend::opencl) {
    if (requested != Transport::direct) return {Transport::staged, "no MPI can read an OpenCL buffer"};
    fail(Error::Kind::unsupported,
         "the direct transport cannot serve the opencl back end, as no MPI can read an OpenCL "
         "buffer; use PARTERRE_TRANSPORT=staged, or leave the transport to be chosen");
  }

  const bool claimed = awareness == Awareness::ask ? mpi_confirms(backend) : awareness == Awareness::yes;
  const bool refused = claimed && awareness == Awareness::ask && ucx_refuses(backend);
  const int unaware_rank = first_rank_where(communicator, !claimed || refused);
  if (unaware_rank == communicator.size()) {
    if (requested == Transport::direct) return {requested, reason, true};
    return {Transport::direct, awareness == Awareness::ask ? "MPI confirms that it is GPU-aware"
                                                           : "PARTERRE_GPU_AWARE_MPI says that MPI is GPU-aware"};
  }
  const std::string_view name = backend == Backend::cuda ? "cuda" : "rocm";
  const std::string lack =
      first_rank_where(communicator, refused) == unaware_rank
          ? concat("the UCX beneath MPI on rank ", unaware_rank, " does not accept ", name,
                   " memory (it needs a build with ", name, ", and ", name, "_copy in UCX_TLS if that is set)")
          : concat("MPI on rank ", unaware_rank, " is not known to accept ", to_string(backend), " memory");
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
