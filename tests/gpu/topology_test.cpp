#include "gpu/topology.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>

namespace parterre::detail {
namespace {

// Two CPUs and one GPU on each socket.
constexpr const char* two_sockets = R"(<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0xf" complete_cpuset="0xf" nodeset="0x3" complete_nodeset="0x3"
          allowed_cpuset="0xf" allowed_nodeset="0x3">
    <object type="Package" os_index="0" cpuset="0x3" complete_cpuset="0x3" nodeset="0x1" complete_nodeset="0x1">
      <object type="NUMANode" os_index="0" cpuset="0x3" complete_cpuset="0x3" nodeset="0x1" complete_nodeset="0x1"/>
      <object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
      <object type="PU" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x1" complete_nodeset="0x1"/>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[3b-3b]">
        <object type="PCIDev" pci_busid="0000:3b:00.0" pci_type="0302 [10de:2330] [10de:0000] a1"/>
      </object>
    </object>
    <object type="Package" os_index="1" cpuset="0xc" complete_cpuset="0xc" nodeset="0x2" complete_nodeset="0x2">
      <object type="NUMANode" os_index="1" cpuset="0xc" complete_cpuset="0xc" nodeset="0x2" complete_nodeset="0x2"/>
      <object type="PU" os_index="2" cpuset="0x4" complete_cpuset="0x4" nodeset="0x2" complete_nodeset="0x2"/>
      <object type="PU" os_index="3" cpuset="0x8" complete_cpuset="0x8" nodeset="0x2" complete_nodeset="0x2"/>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[af-af]">
        <object type="PCIDev" pci_busid="0000:af:00.0" pci_type="0302 [10de:2330] [10de:0000] a1"/>
      </object>
    </object>
  </object>
</topology>
)";

TEST(Topology, FindsTheCpusNearAPciDevice) {
  const std::string file = testing::TempDir() + "parterre-topology-" + std::to_string(getpid()) + ".xml";
  std::ofstream(file) << two_sockets;
  setenv("HWLOC_XMLFILE", file.c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
  const Topology topology(true);
  unsetenv("HWLOC_XMLFILE");  // NOLINT(concurrency-mt-unsafe)
  std::remove(file.c_str());
  EXPECT_EQ(topology.cpus_near("0000:3B:00.0"), (CpuSet{0, 1}));
  EXPECT_EQ(topology.cpus_near("0000:af:00.0"), (CpuSet{2, 3}));
  EXPECT_EQ(topology.cpus_near("0000:01:00.0"), (CpuSet{0, 1, 2, 3})) << "an unknown device is near all";
}

TEST(Topology, DescribesCpusAsRuns) { EXPECT_EQ(describe({0, 1, 2, 3, 8, 10, 11}), "0-3,8,10-11"); }

}  // namespace
}  // namespace parterre::detail
