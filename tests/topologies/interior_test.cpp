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

Cluster two_sockets(ScaleUpKind kind) {
  Cluster cluster = board(kind, 8);
  cluster.node.pcie = {2, 2, gigabytes_per_second(64), gigabytes_per_second(32)};
  return cluster;
}

TEST_CASE("PCIe switches and the link between sockets carry what passes them") {
  const Cluster cluster = two_sockets(ScaleUpKind::pcie);
  // A switch's two GPUs send to six others, and a socket's four to four.
  CHECK(all_to_all(cluster)[Tier::pcie] == near(12 / 0.064));
  CHECK(all_to_all(cluster)[Tier::sockets] == near(16 / 0.032));
  // A ring crosses each link once, so only one that spans the sockets is held to their 32 GB/s.
  const Allocation allocation(cluster, {}, 1);
  CHECK(allocation.interior().ring_rate(first_gpus(4)).value == near(64e9));
  CHECK(allocation.interior().ring_rate(first_gpus(8)).value == near(32e9));
  CHECK(all_to_all(two_sockets(ScaleUpKind::nvswitch))[Tier::sockets] == 0);
}

TEST_CASE("without NVLink, the way to a NIC under another switch or socket is loaded too") {
  const auto send = [](ScaleUpKind kind, int gpu) {
    Cluster cluster = two_sockets(kind);
    cluster.nodes = 2;
    cluster.node.nics = 1;
    return times_of(cluster, [&](Traffic& traffic) { traffic.send(gpu, gpu + 8, gigabyte); });
  };
  CHECK(send(ScaleUpKind::pcie, 1)[Tier::pcie] == 0);
  CHECK(send(ScaleUpKind::pcie, 3)[Tier::pcie] == near(1 / 0.064));
  CHECK(send(ScaleUpKind::pcie, 3)[Tier::sockets] == 0);
  CHECK(send(ScaleUpKind::pcie, 7)[Tier::sockets] == near(1 / 0.032));
  CHECK(send(ScaleUpKind::nvswitch, 7)[Tier::sockets] == 0);
}

TEST_CASE("NVLink domains smaller than the node meet over PCIe") {
  for (const ScaleUpKind kind : {ScaleUpKind::mesh, ScaleUpKind::nvswitch}) {
    Cluster cluster = board(kind, 8);
    cluster.node.scale_up.domain = 4;
    const auto ring = [&](const std::vector<int>& members) {
      return Allocation(cluster, {}, 1).interior().ring_rate(members) / gigabytes_per_second(1);
    };
    CHECK(ring({4, 5, 6, 7}) == near(300));
    CHECK(ring({3, 4}) == near(64));
    // A quarter of the channels leave a four by each of its GPUs.
    CHECK(ring(first_gpus(8)) == near(4 * 64));
    // Three peers over 300 GB/s, and four over PCIe.
    CHECK(all_to_all(cluster)[Tier::scale_up] == near(10));
    CHECK(all_to_all(cluster)[Tier::pcie] == near(4 / 0.064));
    // With a four on each socket, all of the channels cross the one link.
    cluster.node.pcie = two_sockets(kind).node.pcie;
    CHECK(ring(first_gpus(8)) == near(32));
  }
}

TEST_CASE("boards that cannot exist are refused") {
  CHECK_REFUSED(all_to_all(board(ScaleUpKind::cube_mesh, 16)), "at most 8 GPUs");
  CHECK_REFUSED(all_to_all(board(ScaleUpKind::mesh, 128)), "at most 64 GPUs");
}

}  // namespace
}  // namespace rackcast::wired
