#include "tests/topologies/wired.hpp"

namespace rackcast::wired {
namespace {

using reading::near;

Cluster board(ScaleUpKind kind, int gpus) {
  Cluster cluster = plain_cluster(1, gpus);
  cluster.node.scale_up.kind = kind;
  return cluster;
}

double ring_gigabytes(ScaleUpKind kind, int gpus, const std::vector<int>& members) {
  const Allocation allocation(board(kind, gpus), {}, 1);
  return allocation.interior().ring_rate(members) / gigabytes_per_second(1);
}

TEST_CASE("a switch gives any group the GPU's whole rate") {
  CHECK(ring_gigabytes(ScaleUpKind::nvswitch, 8, {0, 5}) == near(300));
  CHECK(ring_gigabytes(ScaleUpKind::nvswitch, 8, first_gpus(8)) == near(300));
  // 7 GB out of each GPU at 300 GB/s.
  CHECK(all_to_all(board(ScaleUpKind::nvswitch, 8))[Tier::scale_up] == near(7 / 0.3));
}

TEST_CASE("on a mesh, n GPUs reach n - 1 of the links") {
  // Four GPUs: three links of 100 GB/s each.
  CHECK(ring_gigabytes(ScaleUpKind::mesh, 4, {0, 1}) == near(100));
  CHECK(ring_gigabytes(ScaleUpKind::mesh, 4, {0, 1, 3}) == near(200));
  CHECK(ring_gigabytes(ScaleUpKind::mesh, 4, first_gpus(4)) == near(300));
  CHECK(all_to_all(board(ScaleUpKind::mesh, 4))[Tier::scale_up] == near(10));
}

TEST_CASE("a cube mesh has one, two or no links between two GPUs") {
  // Six links of 50 GB/s. GPU 0 has one to GPU 1, two to GPU 3, and reaches GPU 5 only through the host.
  CHECK(ring_gigabytes(ScaleUpKind::cube_mesh, 8, {0, 1}) == near(50));
  CHECK(ring_gigabytes(ScaleUpKind::cube_mesh, 8, {0, 3}) == near(100));
  CHECK(ring_gigabytes(ScaleUpKind::cube_mesh, 8, {0, 5}) == near(64));
  CHECK(ring_gigabytes(ScaleUpKind::cube_mesh, 8, first_gpus(8)) == near(300));
  // Each GPU lacks a link to three others: 3 GB over PCIe.
  CHECK(all_to_all(board(ScaleUpKind::cube_mesh, 8))[Tier::pcie] == near(3 / 0.064));
}

TEST_CASE("a bridge joins a pair at the scale-up rate, and pairs meet over PCIe") {
  CHECK(ring_gigabytes(ScaleUpKind::pairs, 4, {2, 3}) == near(300));
  CHECK(ring_gigabytes(ScaleUpKind::pairs, 4, {1, 2}) == near(64));
  // Each GPU carries half of its pair's traffic to the next pair.
  CHECK(ring_gigabytes(ScaleUpKind::pairs, 4, first_gpus(4)) == near(128));
}

TEST_CASE("without scale-up links everything crosses PCIe") {
  CHECK(ring_gigabytes(ScaleUpKind::pcie, 8, first_gpus(8)) == near(64));
  CHECK(all_to_all(board(ScaleUpKind::pcie, 8))[Tier::scale_up] == 0);
}

TEST_CASE("a rack-scale domain keeps its nodes' traffic off the NICs") {
  Cluster cluster = plain_cluster(36, 4);
  cluster.node.scale_up.domain = 72;
  const auto send = [&](int to) { return times_of(cluster, [&](Traffic& traffic) { traffic.send(0, to, gigabyte); }); };
  CHECK(send(68)[Tier::node_leaf] == 0);
  CHECK(send(68)[Tier::scale_up] == near(1 / 0.3));
  CHECK(send(72)[Tier::node_leaf] == near(20));
  cluster.placement = Placement::scattered;
  const Allocation allocation(cluster, {}, 3);
  CHECK(allocation.position_of(17) == allocation.position_of(0) + 17);
}

TEST_CASE("GPUs share the NICs that there are, behind their PCIe link") {
  Cluster cluster = plain_cluster(2, 8);
  cluster.node.nics = 2;
  // Four GPUs to a NIC.
  CHECK(shift(cluster, 8)[Tier::node_leaf] == near(80));
  // Two NICs to a GPU would carry 100 GB/s, but its PCIe link carries 64.
  cluster.node.nics = 16;
  CHECK(shift(cluster, 8)[Tier::node_leaf] == near(1 / 0.064));
  cluster.node.nics = 0;
  CHECK_REFUSED(shift(cluster, 8), "at least one NIC");
}

TEST_CASE("boards that cannot exist are refused") {
  CHECK_REFUSED(all_to_all(board(ScaleUpKind::cube_mesh, 16)), "at most 8 GPUs");
  CHECK_REFUSED(all_to_all(board(ScaleUpKind::mesh, 128)), "at most 64 GPUs");
}

}  // namespace
}  // namespace rackcast::wired
