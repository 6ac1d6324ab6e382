#include "core/runtime/placement.hpp"

#include <algorithm>
#include <cstdio>
#include <parterre/choices.hpp>
#include <set>

#include "comm/agreement.hpp"
#include "comm/job.hpp"
#include "gpu/discovery/assignment.hpp"
#include "gpu/discovery/backends.hpp"
#include "gpu/host/host_device.hpp"
#include "gpu/host/system.hpp"
#include "gpu/host/threads.hpp"
#include "util/record.hpp"

namespace parterre {

template <class Visit>
void for_each_field(PeerChannel& each, Visit& visit) {
  visit(each.peers, each.channel, each.reason);
}

template <class Visit>
void for_each_field(Placement& p, Visit& visit) {
  visit(p.rank, p.host, p.cpus, p.backend, p.backend_reason, p.device_name, p.device_number, p.pci_bus_id,
        p.device_memory_bytes, p.host_threads, p.device_reason, p.transport, p.transport_reason, p.channels);
}

namespace detail {

template <class Visit>
void for_each_field(VisibleGpu& gpu, Visit& visit) {
  visit(gpu.pci_bus_id, gpu.near);
}

template <class Visit>
void for_each_field(RankSite& site, Visit& visit) {
  visit(site.cpus, site.gpus, site.local_rank, site.rank, site.chosen_gpu);
}

namespace {

constexpr int unknown_local_rank = -1;

RankSite describe_rank(const std::vector<DeviceInfo>& gpus) {
  const Topology topology(gpus.size() > 1);
  RankSite site{.cpus = topology.binding(), .local_rank = launcher_local_rank().value_or(unknown_local_rank)};
  for (const DeviceInfo& gpu : gpus) {
    const std::string identity = gpu.pci_bus_id.empty() ? concat("number ", gpu.number) : gpu.pci_bus_id;
    site.gpus.push_back({identity, overlap(topology.cpus_near(gpu.pci_bus_id), site.cpus)});
  }
  return site;
}

void take_cpu(DevicePlacement& placed, const std::vector<RankSite>& sites, std::size_t me) {
  const auto requested = requested_thread_count();
  const int threads = requested.value_or(fair_thread_count(sites, me));
  placed.device = describe_host(threads);
  placed.placement.device_reason = concat(
      counted(threads, "thread"),
      requested ? ", set by OMP_NUM_THREADS"
                : concat(", this rank's share of the ", counted(std::ssize(sites[me].cpus), "CPU"), " it is bound to"));
}

/// Returns the warning that this rank should print, if any: one per host.
std::string take_gpu(DevicePlacement& placed, const std::vector<DeviceInfo>& gpus, const std::vector<RankSite>& sites,
                     std::size_t me) {
  std::vector<int> assigned = assign_gpus(sites);
  for (std::size_t k = 0; k < sites.size(); ++k) {
    if (sites[k].chosen_gpu >= 0) assigned[k] = sites[k].chosen_gpu;
  }
  const auto sharers_of = [&](std::size_t one) {
    std::vector<int> ranks;
    for (std::size_t k = 0; k < sites.size(); ++k) {
      if (sites[k].gpus[assigned[k]].pci_bus_id == sites[one].gpus[assigned[one]].pci_bus_id) {
        ranks.push_back(sites[k].rank);
      }
    }
    return ranks;
  };
  placed.device = gpus[assigned[me]];

  std::string& reason = placed.placement.device_reason;
  const std::string_view noun = placed.device.is_gpu ? "GPU" : "device";
  reason =
      gpus.size() == 1
          ? concat("the only ", noun, " that this rank sees")
          : concat("one of ", gpus.size(), ' ', noun, "s, for local rank ", sites[me].local_rank, ", ",
                   sites[me].gpus[assigned[me]].near ? "near its CPUs" : "not near its CPUs, as no near one is free");
  if (sites[me].chosen_gpu >= 0) reason = "requested by the program";
  if (const auto ranks = sharers_of(me); ranks.size() > 1) reason += concat("; shared by ranks ", join(ranks, ", "));

  for (std::size_t k = 0; k < sites.size() && me == 0 && placed.device.is_gpu; ++k) {
    if (const auto ranks = sharers_of(k); ranks.size() > 1) {
      return concat("ranks ", join(ranks, ", "), " on ", host_name(), " share the GPU at ",
                    sites[k].gpus[assigned[k]].pci_bus_id, " and will take turns; for speed, launch one rank per GPU");
    }
  }
  return {};
}

}  // namespace

void preselect_gpu(Backend requested, std::optional<int> chosen) noexcept {
  try {
    const BackendChoice choice = choose_backend(requested);
    if (choice.devices.empty() || choice.backend == Backend::opencl) return;
    // Any other choice depends on the CPUs and GPUs of the host's other ranks.
    if (chosen || choice.devices.size() == 1) installed_vendor()->select(choice.devices.at(chosen.value_or(0)).number);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
  }
}

DevicePlacement place_rank(Communicator& communicator, Backend requested, std::optional<int> chosen) {
  BackendChoice choice;
  RankSite site;
  agree(communicator, "back ends (does each host have a working GPU? PARTERRE_BACKEND sets one)", [&] {
    choice = choose_backend(requested);
    site = describe_rank(choice.devices);
    site.rank = communicator.rank();
    site.chosen_gpu = chosen.value_or(-1);
    const auto devices = std::max<Index>(std::ssize(choice.devices), 1);
    if (chosen && (*chosen < 0 || *chosen >= devices))
      misuse(".accelerator.device is ", *chosen, "; use a device that the rank sees, from 0 to ", devices - 1);
    return static_cast<std::uint64_t>(choice.backend);
  });

  DevicePlacement placed;
  auto sites = from_texts<RankSite>(communicator.all_gather_on_host(to_text(site)));
  std::set<int> cpus;
  for (RankSite& each : sites) {
    cpus.insert(each.cpus.begin(), each.cpus.end());
    if (each.local_rank == unknown_local_rank) each.local_rank = static_cast<int>(placed.host_ranks.size());
    placed.host_ranks.push_back(each.rank);
  }
  const std::size_t me = std::ranges::find(placed.host_ranks, site.rank) - placed.host_ranks.begin();
  placed.local_rank = sites[me].local_rank;
  placed.is_crowded = sites.size() > cpus.size();

  std::string warning;
  agree(communicator, "devices", [&] {
    if (choice.backend == Backend::host) {
      take_cpu(placed, sites, me);
    } else {
      warning = take_gpu(placed, choice.devices, sites, me);
    }
    return 0;
  });
  if (!warning.empty()) std::fprintf(stderr, "parterre: warning: %s\n", warning.c_str());

  const DeviceInfo& device = placed.device;
  Placement& placement = placed.placement;
  placement.rank = site.rank;
  placement.host = host_name();
  placement.cpus = describe(site.cpus);
  placement.backend = choice.backend;
  placement.backend_reason = choice.reason;
  placement.device_name = device.name;
  placement.device_number = device.number;
  placement.pci_bus_id = device.pci_bus_id;
  placement.device_memory_bytes = device.memory_bytes;
  placement.host_threads = device.host_threads;
  return placed;
}

std::vector<Placement> gather_placements(Communicator& communicator, const Placement& placement) {
  return from_texts<Placement>(communicator.all_gather(to_text(placement)));
}

}  // namespace detail
}  // namespace parterre
