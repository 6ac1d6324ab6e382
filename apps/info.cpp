// Prints where each rank runs and why, describes the devices, and tests a new installation.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/app.hpp"
#include "info/self_test.hpp"

namespace {

namespace pt = parterre;

apps::Report::Fields describe(const pt::Placement& place) {
  const bool on_gpu = place.backend != pt::Backend::host;
  apps::Report::Fields fields{
      {"rank", std::int64_t{place.rank}},
      {"host", place.host},
      {"cpus", place.cpus},
      {"backend", std::string(to_string(place.backend))},
      {"backend_reason", place.backend_reason},
      {"device", place.device_name},
      {"device_reason", place.device_reason},
      {"device_memory_bytes", static_cast<std::int64_t>(place.device_memory_bytes)},
  };
  if (on_gpu) {
    fields.emplace_back("device_number", std::int64_t{place.device_number});
    fields.emplace_back("pci_bus_id", place.pci_bus_id);
  } else {
    fields.emplace_back("threads", std::int64_t{place.host_threads});
  }
  fields.emplace_back("transport", std::string(to_string(place.transport)));
  fields.emplace_back("transport_reason", place.transport_reason);
  return fields;
}

apps::Report::Fields describe(const pt::DeviceDescription& device) {
  apps::Report::Fields fields{
      {"backend", std::string(to_string(device.backend))},
      {"number", std::int64_t{device.number}},
      {"name", device.name},
      {"is_gpu", device.is_gpu},
      {"has_doubles", device.has_doubles},
      {"memory_bytes", static_cast<std::int64_t>(device.memory_bytes)},
      {"pci_bus_id", device.pci_bus_id.empty() ? apps::Report::Value() : device.pci_bus_id},
  };
  for (const pt::DeviceAttribute attribute : pt::device_attributes) {
    const auto value = device[attribute];
    fields.emplace_back(to_string(attribute), value ? *value : apps::Report::Value());
  }
  return fields;
}

/// For each rank, one row for each set of peers.
std::vector<apps::Report::Fields> describe_channels(const std::vector<pt::Placement>& places) {
  std::vector<apps::Report::Fields> rows;
  for (const pt::Placement& place : places) {
    const auto add = [&](const std::string& peers, pt::Channel channel, const std::string& reason) {
      rows.push_back({{"rank", std::int64_t{place.rank}},
                      {"peers", peers},
                      {"channel", std::string(to_string(channel))},
                      {"reason", reason}});
    };
    std::size_t on_host = 1;
    for (const pt::PeerChannel& each : place.channels) {
      add(fmt::to_string(fmt::join(each.peers, ",")), each.channel, each.reason);
      on_host += each.peers.size();
    }
    if (on_host < places.size()) add(on_host == 1 ? "all" : "all others", pt::Channel::mpi, "on different hosts");
  }
  return rows;
}

template <class Item>
std::vector<apps::Report::Fields> describe_all(const std::vector<Item>& items) {
  std::vector<apps::Report::Fields> rows;
  rows.reserve(items.size());
  for (const Item& item : items) rows.push_back(describe(item));
  return rows;
}

}  // namespace

int main(int argc, char** argv) {
  apps::App app("parterre-info",
                "Prints each rank's host, CPUs, device, transport and channels, and why they were chosen.");
  bool devices = false;
  bool self_test = false;
  app.flags().flag("--devices", devices, "Also print the attributes of every device that rank 0 sees");
  app.flags().flag("--self-test", self_test,
                   "Check rounding, halos, reductions, each transport and channel, and time exchanges");
  return app.run(argc, argv, [&](const pt::Runtime& runtime) {
    const pt::Nodes nodes = app.nodes().empty() ? pt::Nodes(runtime) : pt::Nodes(runtime, app.nodes());
    apps::Report findings;
    findings.add("version", std::string(pt::version()));
    const std::vector<pt::Placement> places = runtime.all_placements();
    findings.add_rows("placements", describe_all(places));
    findings.add_rows("channels", describe_channels(places));
    if (devices && runtime.rank() == 0) findings.add_rows("devices", describe_all(pt::list_devices()));

    double seconds = 0;
    if (self_test) {
      seconds = apps::seconds_for(nodes, [&] { apps::run_self_test(app, runtime, findings); });
    } else {
      findings.set_verified(std::nullopt);
    }
    apps::Report report = apps::start_report(runtime, nodes, seconds);
    report.append(findings);
    return report;
  });
}
