#include "scenarios/import/slurm_topology.hpp"

#include "tests/reading.hpp"

using namespace rackcast;

TEST_CASE("a Slurm tree gives its switches and links") {
  const std::string text =
      "# two leaves\nswitchname=leaf08 NODES=gpu[001-016] LinkSpeed=1\n"
      "SwitchName = leaf09 Nodes=gpu[017-031, 040],\\\n  rack[0-1]_n[0-2] # 15 + 1 + 6\n"
      "SwitchName=spine Switches=\"leaf[08-09]\"\n";
  REQUIRE(is_slurm_topology(text));
  const CustomFabric fabric = import_slurm_topology(text, "t.conf");
  REQUIRE(fabric.switches.size() == 3);
  CHECK(fabric.switches[0].nodes == 16);
  CHECK(fabric.switches[1].nodes == 22);
  CHECK(fabric.switches[2].nodes == 0);
  REQUIRE(fabric.links.size() == 2);
  CHECK(fabric.links[1].from == "leaf09");
  CHECK(fabric.links[1].to == "spine");
  CHECK_FALSE(is_slurm_topology("# SwitchName=a\nNodeName=b"));
}

TEST_CASE("a faulty Slurm topology is refused by line") {
  const std::initializer_list<std::pair<const char*, const char*>> faults = {
      {"SwitchName=b Nodes=m[1-1000000000]", "t.conf:2: m[1-1000000000]: the file lists over a million"},
      {"SwitchName=b Nodes=m[1-999][1-999][1-999]", "over a million"},
      {"SwitchName=b Nodes=m[0-9223372036854775807]", "over a million"},
      {"SwitchName=b Nodes=m[4-1]", "rising"},
      {"SwitchName=b Nodes=m[1-4", "never closed"},
      {"SwitchName=b Nodes=n2", "node n2 is under a too"},
      {"SwitchName=a Nodes=m1", "defined twice"},
      {"SwitchName=b Nodes=m1 Switches=a", "either Nodes or Switches"},
      {"SwitchName=b Switches=c", "c, which no line defines"},
      {"SwitchName=b Switches=a,c\nSwitchName=c Switches=b", "loop"},
      {"SwitchName=b Node=m1", "unknown"},
      {"BlockName=b1 Nodes=m[1-18]", "cluster.node.scale_up.domain"},
      {"RingName=r0 Nodes=m[1-8]", "cluster.fabric.topology"},
  };
  for (const auto& fault : faults) {
    CHECK_REFUSED(import_slurm_topology(std::string("SwitchName=a Nodes=n[1-2]\n") + fault.first, "t.conf"),
                  fault.second);
  }
}
