#include <array>

#include "tests/scenarios/network/timed.hpp"

namespace rackcast::timed {
namespace {

// Every host sends 4 MB to another, over leaves of 32 hosts at 400 Gb/s. The mean over 32 seeds of the slowest flow.
double permutation_microseconds(int hosts, const char* routing, int oversubscription) {
  constexpr int seeds = 32;
  Scenario scenario =
      collective_with({"workload.operation=permutation", "workload.sizes=[4000000]",
                       fmt::format("cluster.nodes={}", hosts), "cluster.node.gpus=1", "cluster.fabric.technology=roce",
                       "cluster.fabric.switch_ports=64", fmt::format("cluster.fabric.routing={}", routing),
                       fmt::format("cluster.fabric.oversubscription={}", oversubscription)});
  double sum = 0;
  for (scenario.seed = 1; scenario.seed <= seeds; ++scenario.seed) sum += run_collective(scenario).points[0].time.value;
  return sum / seeds * 1e6;
}

// Packet-level results of htsim 841d9e7, at 1:1, 2:1 and 4:1.
TEST_CASE("a permutation on 256 hosts is within 20% of htsim") {
  constexpr std::array ecmp{370.0, 585.0, 767.0};
  constexpr std::array spray{99.0, 175.0, 379.0};
  for (int index = 0; index < 3; ++index) {
    CAPTURE(index);
    CHECK(std::abs(permutation_microseconds(256, "ecmp", 1 << index) / ecmp.at(index) - 1) < 0.2);
    CHECK(std::abs(permutation_microseconds(256, "spray", 1 << index) / spray.at(index) - 1) < 0.2);
  }
}

// The reference is one permutation, and one varies by about 15%: two deviations.
TEST_CASE("a permutation on 1,024 hosts is within 30% of htsim's single run") {
  constexpr std::array ecmp{446.0, 830.0, 984.0};
  for (int index = 0; index < 3; ++index) {
    CAPTURE(index);
    CHECK(std::abs(permutation_microseconds(1024, "ecmp", 1 << index) / ecmp.at(index) - 1) < 0.3);
  }
}

}  // namespace
}  // namespace rackcast::timed
