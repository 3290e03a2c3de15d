#include "models/collectives/collective.hpp"

#include <cmath>
#include <map>

#include "models/collectives/transfers.hpp"
#include "tests/models/round_machine.hpp"

namespace rackcast::by_hand {
namespace {

CollectiveJob ring_all_reduce(Bytes size) { return {.sizes = {size}, .tuning = {Algorithm::ring, Protocol::simple}}; }

double seconds_alone(const CollectiveJob& job, const Cluster& cluster) {
  return simulate_collective(job, cluster, round_profile(), {}).points.front().time.value;
}

TEST_CASE("a ring all-reduce in one node, by hand") {
  // Four ranks send 2 x 3/4 x 240 MB at 0.8 x 450 GB/s: 1,000 us, and 0.3 of a step more on 6 steps: 1,050 us.
  // Start 15, six hops of 4, and the geometric mean of one hop and the 1,050.
  CHECK(seconds_alone(ring_all_reduce({240e6}), round_cluster(1, 4)) * 1e6 ==
        near(15 + 24 + 1050 + std::sqrt(4 * 1050)));
}

TEST_CASE("a ring all-reduce across nodes, by hand") {
  // Four ranks send 2 x 3/4 x 3 MB at 50 GB/s: 90 us. Their six steps take the host 20 us each: 120 us.
  // Together sqrt(90^2 + 120^2) = 150, after a start of 15 and a fill of sqrt(4 x 90).
  CHECK(seconds_alone(ring_all_reduce({3e6}), round_cluster(4)) * 1e6 == near(15 + 150 + std::sqrt(4 * 90)));
}

TEST_CASE("a send between two nodes, by hand") {
  // Start 10; the NICs 4, one switch 0.15 and two cables 0.2; 5 MB at 50 GB/s.
  Cluster cluster = round_cluster(2);
  cluster.fabric.technology = {"infiniband", microseconds(0.15), microseconds(0.1)};
  CHECK(seconds_alone({Operation::send_recv, {{5e6}}}, cluster) * 1e6 == near(10 + 4.35 + 100));
}

TEST_CASE("two jobs' all-reduces share the uplinks of one fabric") {
  // Each of two ranks sends the whole 50 MB, at 50 GB/s: 1,000 us, which all but hide two steps of 20 us. The start is
  // 15 us and the fill sqrt(4 x 1,000).
  const double alone = 15 + std::sqrt(4 * 1000) + std::hypot(1000, 40);
  const auto hardware = two_thin_leaves();
  const Profile profile = round_profile();
  const CollectiveJob job = ring_all_reduce({50e6});
  const Allocation first(hardware, {0, 4});
  CHECK(simulate_collective(job, first, profile, {}).points[0].time.value == near_us(alone));

  const auto ends_with = [&](const std::vector<int>& nodes, double later_us) {
    const Allocation second(hardware, nodes);
    Simulation simulation;
    std::pair<double, double> ends;
    simulation.start(add_collective(simulation, job, job.sizes[0], first, profile, 1),
                     [&] { ends.first = simulation.now().seconds().value; });
    simulation.call_at(Time::from(microseconds(later_us)), [&] {
      simulation.start(add_collective(simulation, job, job.sizes[0], second, profile, 1),
                       [&] { ends.second = simulation.now().seconds().value; });
    });
    simulation.run();
    return ends;
  };
  // Both cross the one uplink, so their bytes take 2,000 us.
  CHECK(ends_with({1, 5}, 0).first == near_us(alone + 1000));
  CHECK(ends_with({1, 5}, 0).second == near_us(alone + 1000));
  // A job that comes 600 us later shares for the first's last 20 MB, which costs each of them 400 us.
  CHECK(ends_with({1, 5}, 600).first == near_us(alone + 400));
  CHECK(ends_with({1, 5}, 600).second == near_us(600 + alone + 400));
  // One that stays under its leaf meets nobody.
  CHECK(ends_with({1, 2}, 0).first == near_us(alone));
  CHECK(ends_with({1, 2}, 0).second == near_us(alone));

  // The ring has two flows on the uplink, so it keeps 2/3 of it beside a neighbour's one.
  const CollectiveResult crowded = simulate_collective(job, first, profile, {}, beside_flow(hardware, 1, 5));
  CHECK(crowded.points[0].time.value == near_us(alone + 500));
}

TEST_CASE("a job reads its GPUs and NICs from the group that it was given") {
  Node old = round_cluster(1).node;
  old.nic_rate = gigabytes_per_second(10);
  const Cluster recent = round_cluster(2, 4);
  const auto hardware = build_hardware({{{"new", 2, recent.node}, {"old", 2, old}}, recent.fabric}, round_profile());
  const CollectiveJob send{Operation::send_recv, {{5e6}}};
  const CollectiveResult on_old = simulate_collective(send, Allocation(hardware, {2, 3}), round_profile(), {});
  CHECK(on_old.ranks == 2);
  CHECK(on_old.points[0].time.value == near_us(14 + 500));
  CHECK(simulate_collective(send, Allocation(hardware, {0, 1}), round_profile(), {}).ranks == 8);
}

TEST_CASE("the flows of any call add up to its demand") {
  for (const ScaleUpKind board : {ScaleUpKind::nvswitch, ScaleUpKind::mesh, ScaleUpKind::pairs}) {
    for (const Routing routing : {Routing::adaptive, Routing::ecmp}) {
      Cluster cluster = round_cluster(6, 4);
      cluster.node.scale_up.kind = board;
      cluster.fabric.nics_per_leaf = 2;
      cluster.fabric.routing = routing;
      const Allocation allocation = {build_hardware(machine_of(cluster), round_profile()), {3, 0, 5, 1, 4}};
      const Tuner tuner(cluster, round_profile());
      Transfers transfers(allocation, tuner, 1);
      const CommunicatorId id = transfers.open({{0, 1, 2, 4, 5, 6, 8, 9, 10, 16, 17, 18}});
      transfers.make(id, {Operation::all_reduce, {1e8}, {Algorithm::ring}});
      transfers.make(id, {Operation::all_reduce, {1e8}, {Algorithm::tree}});
      transfers.make(id, {Operation::all_to_all, {1e8}});
      REQUIRE(transfers.demands().size() == 3);
      for (const Demand& demand : transfers.demands()) {
        std::map<LinkId, double> sums;
        for (const Flow& flow : demand.list_flows()) {
          for (const LinkLoad& load : flow.path) sums[load.link] += load.seconds_per_byte;
        }
        CHECK(sums.size() == demand.loads.listed().size());
        for (const LinkLoad& load : demand.loads) CHECK(sums[load.link] == near(load.seconds_per_byte));
      }
    }
  }
}

TEST_CASE("on Omni-Path a GPU's NIC moves what one host thread copies, and a CPU's its whole rate") {
  const Profile profile{{{"network.omnipath.nic_share", 0.9}, {"network.omnipath.copy_rate", 5}}};
  Cluster cluster = by_hand::round_cluster(2);
  cluster.fabric.technology.name = "omnipath";
  CHECK(network_parameters(profile, cluster).nic_share == doctest::Approx(5.0 / 50));
  cluster.node.nic_rate = gigabytes_per_second(4);
  CHECK(network_parameters(profile, cluster).nic_share == doctest::Approx(0.9));
  cluster.node.nic_rate = gigabytes_per_second(50);
  cluster.node.gpu.architecture = "cpu";
  CHECK(network_parameters(profile, cluster).nic_share == doctest::Approx(0.9));
}

}  // namespace
}  // namespace rackcast::by_hand
