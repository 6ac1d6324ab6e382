#pragma once

#include "gpu/compile/files.hpp"
#include "tests/support/variables.hpp"

namespace support {

/// Shows hwloc a machine with two CPUs and two GPUs on each of two sockets.
class TwoSockets {
 public:
  /// The process is bound to the CPUs of a mask such as "0x3".
  explicit TwoSockets(const std::string& allowed_cpus) {
    parterre::detail::write_file(folder_ / "machine.xml", R"(<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0xf" complete_cpuset="0xf" nodeset="0x3" complete_nodeset="0x3"
          allowed_cpuset=")" + allowed_cpus + R"(" allowed_nodeset="0x3">
    <object type="Package" os_index="0" cpuset="0x3" complete_cpuset="0x3" nodeset="0x1" complete_nodeset="0x1">
      <object type="NUMANode" os_index="0" cpuset="0x3" complete_cpuset="0x3" nodeset="0x1" complete_nodeset="0x1"/>
      <object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
      <object type="PU" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x1" complete_nodeset="0x1"/>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[3b-3c]">
        <object type="PCIDev" pci_busid="0000:3b:00.0" pci_type="0302 [10de:2330] [10de:0000] a1"/>
        <object type="PCIDev" pci_busid="0000:3c:00.0" pci_type="0302 [10de:2330] [10de:0000] a1"/>
      </object>
    </object>
    <object type="Package" os_index="1" cpuset="0xc" complete_cpuset="0xc" nodeset="0x2" complete_nodeset="0x2">
      <object type="NUMANode" os_index="1" cpuset="0xc" complete_cpuset="0xc" nodeset="0x2" complete_nodeset="0x2"/>
      <object type="PU" os_index="2" cpuset="0x4" complete_cpuset="0x4" nodeset="0x2" complete_nodeset="0x2"/>
      <object type="PU" os_index="3" cpuset="0x8" complete_cpuset="0x8" nodeset="0x2" complete_nodeset="0x2"/>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[af-b0]">
        <object type="PCIDev" pci_busid="0000:af:00.0" pci_type="0302 [10de:2330] [10de:0000] a1"/>
        <object type="PCIDev" pci_busid="0000:b0:00.0" pci_type="0302 [10de:2330] [10de:0000] a1"/>
      </object>
    </object>
  </object>
</topology>
)");
  }

 private:
  parterre::detail::TemporaryFolder folder_;
  ScopedVariable file_{"HWLOC_XMLFILE", folder_ / "machine.xml"};
  // hwloc passes over that file if the caller lists other components.
  ScopedVariable components_{"HWLOC_COMPONENTS", "xml,stop"};
};

}  // namespace support
