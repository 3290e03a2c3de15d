#include "scenarios/import/clusters/file_graph.hpp"
#include "scenarios/import/clusters/host_lists.hpp"
#include "tests/reading.hpp"

using namespace rackcast;

namespace {

CustomFabric graph_of_text(const std::string& text, const std::vector<std::string>& names = {}) {
  const std::optional<ClusterFile> file = find_cluster_file(text, "t.conf");
  return file ? graph_of(*file, names) : CustomFabric{};
}

}  // namespace

TEST_CASE("a host list expands and folds") {
  std::size_t room = 10;
  const std::vector<std::string> names = expand_host_list("gpu[08-10,12],login,r[1-2]n[0-1]", room);
  CHECK(names == std::vector<std::string>{"gpu08", "gpu09", "gpu10", "gpu12", "login", "r1n0", "r1n1", "r2n0", "r2n1"});
  CHECK(room == 1);
  CHECK(fold_host_list(names) == "gpu[08-10,12],login,r1n[0-1],r2n[0-1]");
  CHECK(fold_host_list({"n9", "n10", "n011"}) == "n[9-10,011]");
  CHECK(host_key("GPU1.example.org") == "gpu1");
  CHECK(naturally_before("n2", "n10"));
}

TEST_CASE("a Slurm tree gives its switches and links") {
  const CustomFabric fabric = graph_of_text(
      "# two leaves\nswitchname=leaf08 NODES=gpu[001-016] LinkSpeed=1\n"
      "SwitchName = leaf09 Nodes=gpu[017-031, 040],\\\n  rack[0-1]_n[0-2] # 15 + 1 + 6\n"
      "SwitchName=spine Switches=\"leaf[08-09]\"\n");
  REQUIRE(fabric.switches.size() == 3);
  CHECK(fabric.switches[0].nodes == 16);
  CHECK(fabric.switches[1].nodes == 22);
  CHECK(fabric.switches[2].nodes == 0);
  REQUIRE(fabric.links.size() == 2);
  CHECK(fabric.links[1].from == "leaf09");
  CHECK(fabric.links[1].to == "spine");
  CHECK_FALSE(is_topology_conf("# SwitchName=a\nNodeName=b"));
}

TEST_CASE("a faulty Slurm topology is refused by line") {
  const std::initializer_list<std::pair<const char*, const char*>> faults = {
      {"SwitchName=b Nodes=m[1-1000000000]", "t.conf:2: m[1-1000000000]: the file lists over a million"},
      {"SwitchName=b Nodes=m[1-999][1-999][1-999]", "over a million"},
      {"SwitchName=b Nodes=m[0-9223372036854775807]", "over a million"},
      {"SwitchName=b Nodes=m[4-1]", "rising"},
      {"SwitchName=b Nodes=m[1-4", "never closed"},
      {"SwitchName=a Nodes=m1", "defined twice"},
      {"SwitchName=b Nodes=m1 Switches=a", "either Nodes or Switches"},
      {"SwitchName=b Switches=c", "c, which no line defines"},
      {"SwitchName=b Switches=a,c\nSwitchName=c Switches=b", "loop"},
      {"SwitchName=b Node=m1", "unknown"},
      {"BlockName=b1 Nodes=m[1-18]", "the block form is mixed with the tree form"},
  };
  for (const auto& fault : faults) {
    CHECK_REFUSED(graph_of_text(std::string("SwitchName=a Nodes=n[1-2]\n") + fault.first), fault.second);
  }
  CHECK_REFUSED(graph_of_text("RingName=r0 Nodes=m[1-8]"), "cluster.fabric.topology");
}

TEST_CASE("a node under two leaves has a cable to each") {
  const CustomFabric rails =
      graph_of_text("SwitchName=a Nodes=n[1-4]\nSwitchName=b Nodes=n[1-4]\nSwitchName=top Switches=a,b");
  REQUIRE(rails.hosts.size() == 1);
  CHECK(rails.hosts[0].nodes == 4);
  CHECK(rails.hosts[0].cables == std::vector<CustomFabric::NodeCable>{{"a"}, {"b"}});
}

TEST_CASE("blocks become leaves, and the result says so") {
  const CustomFabric blocks = graph_of_text("BlockName=b1 Nodes=m[1-18]\nBlockName=b2 Nodes=m[19-36]\nBlockSizes=18");
  REQUIRE(blocks.switches.size() == 3);
  CHECK(blocks.switches[1].nodes == 18);
  CHECK_MENTIONS(blocks.notes.at(0), "cluster.node.scale_up.domain");
}

TEST_CASE("a tree keeps only the switches that join the chosen nodes") {
  const std::string tree =
      "SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[3-4]\nSwitchName=c Nodes=cpu1\nSwitchName=later\n"
      "SwitchName=top Switches=a,b,c,later";
  CHECK(graph_of_text(tree).switches.size() == 4);
  CHECK_MENTIONS(graph_of_text(tree).notes.at(0), "no node under later");
  CHECK(graph_of_text(tree, {"n4", "n1"}).switches.size() == 3);
  CHECK(graph_of_text(tree, {"n4", "n1"}).hosts.at(0).cables.at(0).to == "b");
  CHECK(graph_of_text(tree, {"n1", "n2"}).switches.size() == 1);
  CHECK_REFUSED(graph_of_text(tree, {"n5"}), "no node of this name");
  CHECK_REFUSED(graph_of_text(tree, {"n1", "N1"}), "listed twice");
  CHECK_REFUSED(graph_of_text("SwitchName=later"), "lists no node");
}

TEST_CASE("scontrol's topology lists the nodes under every level") {
  const CustomFabric shown = graph_of_text(
      "SwitchName=a Level=0 LinkSpeed=1 Nodes=n[1-2]\nSwitchName=b Level=0 LinkSpeed=1 Nodes=n3\n"
      "SwitchName=top Level=1 LinkSpeed=1 Nodes=n[1-3] Switches=a,b");
  CHECK(shown.switches.at(2).nodes == 0);
  CHECK(shown.links.size() == 2);
}

TEST_CASE("of a topology.yaml the default counts, with the blocks of the same nodes") {
  const std::string flat = "- topology: any\n  cluster_default: true\n  flat: true\n";
  const std::string blocks =
      "- topology: racks\n  block:\n    block_sizes: [2]\n    blocks:\n"
      "      - {block: r1, nodes: \"n[1-2]\"}\n      - {block: r2, nodes: \"n[3-4]\"}\n";
  const std::string tree = "- topology: ib\n  tree:\n    switches:\n      - switch: s\n        nodes: n[1-4]\n";
  const SlurmTopology all = read_topology_yaml(flat + blocks + tree, "t.yaml");
  CHECK(all.form == SlurmTopology::tree);
  CHECK(all.nodes.size() == 4);
  CHECK(all.blocks.size() == 2);
  CHECK_MENTIONS(all.warnings.at(0), "reads ib and racks and not any");
  CHECK(read_topology_yaml(flat, "t.yaml").form == SlurmTopology::flat);
  CHECK_REFUSED(read_topology_yaml(tree + "  flat: true\n", "t.yaml"), "has 2 forms");
  CHECK_REFUSED(read_topology_yaml(tree + "      - switch: t\n        children: u\n", "t.yaml"), "t.yaml:6");
}
