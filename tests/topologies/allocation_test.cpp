#include <memory>

#include "tests/topologies/wired.hpp"
#include "topologies/allocation/placement.hpp"
#include "topologies/fabrics/switch_graph.hpp"

namespace rackcast::wired {
namespace {

using reading::near;

std::shared_ptr<const Hardware> hardware_of(const Machine& machine) {
  return std::make_shared<const Hardware>(machine);
}

// Nodes 0 to 3 have 8 GPUs with a NIC of 50 GB/s each. Nodes 4 to 7 have 4 GPUs, and 2 NICs of 12.5 GB/s.
Machine new_beside_old() {
  Machine machine = machine_of(plain_cluster(4, 8));
  Node old = plain_cluster(1, 4).node;
  old.nics = 2;
  old.nic_rate = gigabytes_per_second(12.5);
  old.scale_up.rate = gigabytes_per_second(100);
  machine.groups.push_back({"old", 4, old});
  machine.fabric.switch_ports = 16;
  return machine;
}

// Three racks, each a scale-up domain of three 4-GPU nodes.
Machine three_racks() {
  Machine machine = machine_of(plain_cluster(9, 4));
  machine.groups[0].node.scale_up.domain = 12;
  return machine;
}

double send_ms(const Allocation& from_nodes, int from, const Allocation& to_nodes, int to) {
  Traffic traffic(from_nodes, 1);
  &from_nodes == &to_nodes ? traffic.send(from, to, gigabyte) : traffic.send_to(to_nodes, from, to, gigabyte);
  return traffic.take(1).time_alone({1}).value * 1e3;
}

TEST_CASE("groups of different nodes stand on one fabric, each with its own links") {
  const auto hardware = hardware_of(new_beside_old());
  const Allocation recent(hardware, {1, 2});
  const Allocation old(hardware, {7, 4});
  CHECK(recent.cluster().gpus() == 16);
  CHECK(old.cluster().gpus() == 8);
  CHECK(send_ms(recent, 0, recent, 1) == near(1 / 0.3));
  CHECK(send_ms(recent, 0, recent, 8) == near(20));
  CHECK(send_ms(old, 0, old, 1) == near(10));
  CHECK(send_ms(old, 0, old, 4) == near(80));
  // Between the groups, the slower NIC sets the pace either way.
  CHECK(send_ms(recent, 5, old, 0) == near(80));
  CHECK(send_ms(old, 0, recent, 5) == near(80));
}

TEST_CASE("groups are counted together, with each NIC's cable at its own rate") {
  // Eight rails, each with a leaf of 8 ports down and 8 up.
  const Inventory inventory = take_inventory(new_beside_old());
  CHECK(inventory.nics == 4 * 8 + 4 * 2);
  CHECK(inventory.leaves == 8);
  CHECK(inventory.cables(Tier::leaf_spine) == 64);
  CHECK(inventory.runs.at(1).cables == 8);
  CHECK(inventory.runs.at(1).rate == gigabytes_per_second(12.5));

  Machine on_rails = new_beside_old();
  on_rails.fabric.topology = Topology::rail_only;
  CHECK_REFUSED(take_inventory(on_rails), "nodes of 8 and 2 NICs");
}

TEST_CASE("a send to another allocation changes rail inside its node, where rails do not meet") {
  Machine machine = machine_of(plain_cluster(2, 4));
  machine.fabric.topology = Topology::rail_only;
  const auto hardware = hardware_of(machine);
  const Allocation from(hardware, {1});
  const Allocation to(hardware, {0});
  const std::vector<Flow> flows =
      Traffic(from, 1).demand_of([&](Traffic& traffic) { traffic.send_to(to, 0, 3, {1}); }, 1).list_flows();
  REQUIRE(flows.size() == 2);
  CHECK(flows[0].to == FlowEnd{FlowEnd::Kind::gpu, 1, 3});
  CHECK(flows[1].from == FlowEnd{FlowEnd::Kind::nic, 1, 3});
  CHECK(flows[1].to == FlowEnd{FlowEnd::Kind::nic, 0, 3});
}

TEST_CASE("a demand names the hardware's NICs at the ends of each queue pair") {
  Machine machine = new_beside_old();
  machine.fabric.nics_per_leaf = 2;
  machine.fabric.switch_ports = 64;
  machine.fabric.routing = Routing::ecmp;
  machine.fabric.queue_pairs = 4;
  const Allocation old(hardware_of(machine), {7, 4});
  const std::vector<Flow> flows =
      Traffic(old, 1).demand_of([](Traffic& traffic) { traffic.send(3, 7, {1}); }, 1).list_flows();
  REQUIRE(flows.size() == 4);
  for (const Flow& flow : flows) {
    CHECK(flow.from == FlowEnd{FlowEnd::Kind::nic, 7, 1});
    CHECK(flow.to == FlowEnd{FlowEnd::Kind::nic, 4, 1});
    CHECK(flow.weight == near(0.25));
    // The NIC, a cable up, a cable down, and the NIC.
    REQUIRE(flow.path.size() == 4);
    CHECK(flow.path.back().seconds_per_byte == near(0.25 / 12.5e9));
  }
}

TEST_CASE("a job may hold parts of racks") {
  const auto hardware = hardware_of(three_racks());
  const Allocation job(hardware, {8, 3, 5});
  const std::vector<int> gpus = first_gpus(12);
  const auto domains = job.by_domain(gpus);
  REQUIRE(domains.size() == 2);
  CHECK(domains[0].size() == 4);
  CHECK(domains[1].size() == 8);
  CHECK(send_ms(job, 0, job, 4) == near(20));
  CHECK(send_ms(job, 4, job, 8) == near(1 / 0.3));
  CHECK(send_ms(job, 4, Allocation(hardware, {4}), 0) == near(1 / 0.3));
}

TEST_CASE("a list of nodes that no job could hold is refused") {
  CHECK_REFUSED(Allocation(hardware_of(three_racks()), {3, 8, 5}), "apart from the rest of its scale-up domain");
  const auto hardware = hardware_of(new_beside_old());
  CHECK_REFUSED(Allocation(hardware, {}), "at least one");
  CHECK_REFUSED(Allocation(hardware, {0, 8}), "use 0 to 7");
  CHECK_REFUSED(Allocation(hardware, {0, 1, 0}), "listed twice");
  CHECK_REFUSED(Allocation(hardware, {3, 4}), "another group");
}

TEST_CASE("nodes are chosen among the free ones of a group") {
  const Hardware mixed(new_beside_old());
  const std::vector<int> taken{0, 5};
  CHECK(choose_nodes(mixed, {.nodes = 2}, taken) == std::vector{1, 2});
  CHECK(choose_nodes(mixed, {.nodes = 3, .group = 1}, taken) == std::vector{4, 6, 7});
  CHECK(choose_nodes(mixed, {.nodes = 4, .group = 1}, taken).empty());

  // Scattered, three nodes are one whole rack, and over many seeds every rack comes up.
  const Hardware racks(three_racks());
  std::map<int, int> drawn;
  for (std::uint64_t seed = 1; seed <= 30; ++seed) {
    const std::vector<int> nodes = choose_nodes(racks, {3, 0, Placement::scattered, seed});
    const int first = nodes.at(0) / 3 * 3;
    CHECK(nodes == std::vector{first, first + 1, first + 2});
    ++drawn[first];
  }
  CHECK(drawn.size() == 3);
}

TEST_CASE("a slow link belongs to a node, and slows only the job that holds it") {
  Machine machine = new_beside_old();
  machine.stragglers.slow_link_speed = 0.5;
  machine.slow_link_node = 6;
  const auto hardware = hardware_of(machine);
  const Allocation unlucky(hardware, {4, 6});
  const Allocation lucky(hardware, {5, 7});
  CHECK(send_ms(unlucky, 0, unlucky, 4) == near(160));
  CHECK(send_ms(lucky, 0, lucky, 4) == near(80));
}

TEST_CASE("every topology's count of switches on a path agrees with a search of its graph") {
  for (const Topology topology :
       {Topology::fat_tree, Topology::rail_only, Topology::dragonfly, Topology::dragonfly_plus}) {
    Cluster cluster = plain_cluster(48, 2);
    cluster.fabric.topology = topology;
    cluster.fabric.switch_ports = 16;
    cluster.fabric.pod_nodes = 16;
    const Hardware hardware(machine_of(cluster));
    const SwitchFabric& fabric = hardware.fabric_of(hardware.group(0));
    const int from = fabric.port(0, 0).leaf;
    const std::vector<int> cables = hardware.switch_graph().distances_from(from);
    for (int node = 0; node < cluster.nodes; ++node) {
      const int to = fabric.port(node, 0).leaf;
      // A dragonfly is timed with a local hop at each end, which a switch that holds the global cable does not need.
      if (topology == Topology::dragonfly && node >= 16) {
        CHECK(cables[to] >= 1);
        CHECK(cables[to] + 1 <= fabric.switches_between(from, to));
      } else {
        CHECK(cables[to] + 1 == fabric.switches_between(from, to));
      }
    }
  }
}

}  // namespace
}  // namespace rackcast::wired
