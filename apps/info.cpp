// Prints where each rank runs, and why.
#include "common/app.hpp"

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
      {"device", place.device},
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

}  // namespace

int main(int argc, char** argv) {
  apps::App app("parterre-info", "Prints each rank's host, CPUs, device and transport, and why they were chosen.");
  return app.run(argc, argv, [&](const pt::Runtime& runtime) {
    const pt::Nodes nodes = app.nodes().empty() ? pt::Nodes(runtime) : pt::Nodes(runtime, app.nodes());
    std::vector<apps::Report::Fields> rows;
    for (const pt::Placement& place : runtime.all_placements()) rows.push_back(describe(place));

    apps::Report report = apps::start_report(runtime, nodes, 0);
    report.add("version", std::string(pt::version()));
    report.set_verified(std::nullopt);
    report.add_rows("placements", std::move(rows));
    return report;
  });
}
