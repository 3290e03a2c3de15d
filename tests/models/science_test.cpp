#include "models/science/science.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "models/science/rank_grid.hpp"
#include "tests/models/round_machine.hpp"

namespace rackcast::by_hand {
namespace {

// Products at 10 TFLOP/s, memory at 3 TB/s, and 4 us from NIC to NIC. An exchange takes 10 us, and 1 us for each peer.
Profile science_profile() {
  Profile profile = round_profile();
  profile.values.insert({{"science.hopper.product_share", 1},
                         {"gpu.hopper.memory_share", 1},
                         {"kernels.gpu_spread", 0},
                         {"kernels.roofline_sharpness", 1000},
                         {"science.gpu.kernel_time", 5},
                         {"science.gpu.message_time", 10},
                         {"science.gpu.peer_time", 1},
                         {"science.gpu.column_time", 10},
                         {"science.gpu.panel_share", 0.5},
                         {"science.gpu.exposed_share", 1},
                         {"science.gpu.nonzero_bytes", 12},
                         {"science.solver.arithmetic_share", 0.5},
                         {"science.solver.memory_share", 1}});
  return profile;
}

Cluster fp64_cluster(int nodes) {
  Cluster cluster = round_cluster(nodes);
  cluster.node.gpu.fp64 = teraflops(10);
  return cluster;
}

ScienceResult run_code(ScienceJob job, const Cluster& cluster, const Profile& profile = science_profile()) {
  job.gpus = cluster.gpus();
  return simulate_science(job, cluster, profile, {});
}

double seconds_in(const ScienceResult& result, const std::string& name) {
  const auto part = std::ranges::find(result.breakdown, name, &StepPart::name);
  return part == result.breakdown.end() ? 0 : part->time.value;
}

// A cube of 1,000 points a side.
ScienceJob cube_solver() {
  return {.code = ScienceCode::solver, .solver = {.points = 1e9, .flops_per_point = {400}, .bytes_per_point = {24}}};
}

}  // namespace

TEST_CASE("science: a grid gives each node a compact tile, and each GPU one place") {
  const science::RankGrid grid(science::cubic_sides(96), 8);
  CHECK(grid.sides() == science::Extent{6, 4, 4});
  CHECK(grid.tile() == science::Extent{2, 2, 2});
  std::set<int> gpus;
  grid.for_each([&](const science::Extent& place) { gpus.insert(grid.gpu_at(place)); });
  CHECK(gpus.size() == 96);
  CHECK(*gpus.rbegin() == 95);
  CHECK(grid.gpu_at({1, 1, 1}) == 7);
  CHECK(grid.gpu_beside({0, 0, 0}, 0, -1) == 2 * 8 + 1);
}

TEST_CASE("science: two panels of HPL on a grid of 2 x 2") {
  const ScienceJob job{.matrix_order = 2000, .block_size = 1000, .process_grid = {2, 2}};
  const ScienceResult result = run_code(job, fp64_cluster(4));
  CHECK(result.layout.work.value == near(2 * 8e9 / 3 + 1.5 * 4e6));
  // The one trailing block takes 2 GFLOP for its product and 1 for its solve.
  CHECK(seconds_in(result, "matrix") == near_us(300));
  // Each of 2,000 pivots takes 10 us and one hop of 4; each panel has 1 GFLOP at half rate.
  CHECK(seconds_in(result, "panel_factorisation") == near_us(2000 * 14 + 2 * 200));
  // 8 MB and 16 MB, of which a ring of two puts half on each NIC of 50 GB/s, after 10 + 1 + 4 us.
  CHECK(seconds_in(result, "broadcast_traffic") == near_us(15 + 80));
  CHECK(seconds_in(result, "row_swap_traffic") == near_us(15 + 160));
}

TEST_CASE("science: look-ahead hides HPL's panels only while the update lasts") {
  Profile hiding = science_profile();
  hiding.values["science.gpu.exposed_share"] = 0;
  // One update of 300 us hides that much of two panels, of 10 ms each and 2 and 1 GFLOP at half rate.
  const ScienceResult result = run_code({.matrix_order = 2000, .block_size = 1000}, fp64_cluster(1), hiding);
  CHECK(result.step_time.value == near_us(10'400 + 10'200));
  // With many more panels than are timed, the updates still add up to 2/3 N^3.
  const ScienceResult large = run_code({.matrix_order = 100'000, .block_size = 32}, fp64_cluster(1), hiding);
  CHECK(seconds_in(large, "matrix") == near(2e15 / 3 / 10e12, 0.002));
}

TEST_CASE("science: HPL fills memory, spills to the host, and then does not fit") {
  Cluster cluster = fp64_cluster(1);
  cluster.node.gpu.memory = {80e9};
  cluster.node.gpu.host_memory = {100e9};
  cluster.node.gpu.host_link_rate = gigabytes_per_second(1);
  // sqrt(72 GB / 8) is 94,868, which holds 92 blocks.
  CHECK(run_code({}, cluster).layout.matrix_order == 92 * 1024);
  // 115.2 GB. Only the first update is of more than 80 GB: 110,000^2 x 8 is 96.8 GB, so 16.8 s cross the link. Its
  // 2 x 10,000 x 110,000^2 + 110,000 x 10,000^2 FLOP take 25.3 s, which hides them, but not at half that rate.
  const ScienceJob spilling{.matrix_order = 120'000, .block_size = 10'000};
  CHECK(run_code(spilling, cluster).layout.in_host.value == near(35.2e9));
  CHECK(seconds_in(run_code(spilling, cluster), "host_link") == 0);
  cluster.node.gpu.host_link_rate = gigabytes_per_second(0.5);
  CHECK(seconds_in(run_code(spilling, cluster), "host_link") == near(33.6 - 25.3));
  CHECK(run_code({.matrix_order = 150'000}, cluster).layout.fits);
  CHECK_FALSE(run_code({.matrix_order = 150'001}, cluster).layout.fits);
}

TEST_CASE("science: an iteration of HPCG on two ranks") {
  const ScienceResult result = run_code({.code = ScienceCode::hpcg, .local_grid = {200, 200, 200}}, fp64_cluster(2));
  const double passes = 6 + 5.0 / 8 + 5.0 / 64 + 2.0 / 512;
  CHECK(result.layout.work.value / 16e6 == near(374, 0.001));
  CHECK(seconds_in(result, "sparse_passes") == near(8e6 * passes * (27 * 12 + 16) / 3e12));
  // 11 exchanges of 15 us. A face of 320 kB takes 6.4 us, and a quarter of that on each coarser level.
  CHECK(seconds_in(result, "halo_traffic") == near_us(11 * 15 + 6.4 * (4 + 3.0 / 4 + 3.0 / 16 + 1.0 / 64)));
  CHECK(seconds_in(result, "reduction_traffic") == near_us(3 * 14));
}

TEST_CASE("science: a solver's step on eight ranks") {
  ScienceJob job = cube_solver();
  job.solver.halos = {{.count = 2}};
  job.solver.transposes = {{.layout = Solver::Transpose::Layout::slabs}};
  job.solver.reductions = {{.count = 3, .size = {1e6}}};
  const ScienceResult result = run_code(job, fp64_cluster(8));
  // 125 million points of 400 FLOP at 5 TFLOP/s; their 3 GB would take 1 ms.
  CHECK(seconds_in(result, "arithmetic") == near_us(10'000));
  CHECK(seconds_in(result, "host") == near_us(50));
  // Six faces of 500^2 x 8 bytes go to three neighbours through one NIC.
  CHECK(seconds_in(result, "halo_traffic") == near_us(2 * (10 + 3 + 4 + 240)));
  // Seven eighths of 2 GB leave each rank.
  CHECK(seconds_in(result, "transpose_traffic") == near_us(10 + 7 + 4 + 35'000));
  // Three doublings, and twice seven eighths of 1 MB.
  CHECK(seconds_in(result, "reduction_traffic") == near_us(3 * (10 + 12 + 35)));

  // Overlap hides no more than the 10 ms of compute.
  job.solver.transposes[0].overlap = 1;
  CHECK(seconds_in(run_code(job, fp64_cluster(8)), "transpose_traffic") == near_us(21 + 25'000));
  // Pencils on 4 x 2: one turn sends three quarters, and the other a half.
  job.solver.transposes = {{.count = 2}};
  CHECK(seconds_in(run_code(job, fp64_cluster(8)), "transpose_traffic") == near_us(17 + 30'000 + 15 + 20'000));
}

TEST_CASE("science: a transpose feels oversubscription, and a step its slowest GPU") {
  ScienceJob job = cube_solver();
  job.solver.transposes = {{.layout = Solver::Transpose::Layout::slabs}};
  Cluster cluster = fp64_cluster(8);
  cluster.fabric.nics_per_leaf = 4;
  cluster.fabric.oversubscription = {4};
  cluster.stragglers.slow_gpu_speed = 0.5;
  const ScienceResult result = run_code(job, cluster);
  // Sixteen pieces of 250 MB share a leaf's one uplink.
  CHECK(seconds_in(result, "transpose_traffic") == near_us(21 + 80'000));
  CHECK(seconds_in(result, "slowest_gpu") == near_us(10'000));
}

TEST_CASE("science: halos and reductions wait for the link between two sites") {
  Cluster cluster = fp64_cluster(2);
  cluster.fabric.sites = Sites{.first_nodes = 1, .latency = milliseconds(1), .rate = gigabytes_per_second(1000)};
  const ScienceResult result = run_code({.code = ScienceCode::hpcg, .local_grid = {200, 200, 200}}, cluster);
  CHECK(seconds_in(result, "halo_traffic") == near(11 * 1015e-6, 0.005));
  CHECK(seconds_in(result, "reduction_traffic") == near_us(3 * 1014));
}

}  // namespace rackcast::by_hand
