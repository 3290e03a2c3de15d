#include "models/reliability/degradation.hpp"

#include "tests/topologies/wired.hpp"

namespace rackcast {
namespace {

// Four leaves of 16 uplinks, each of which is down for one hour in 1,000.
Degradation degradation_with(double mean, double peak, double exposed_share, Routing routing = Routing::adaptive) {
  Cluster cluster = wired::plain_cluster(64);
  cluster.fabric.switch_ports = 32;
  cluster.fabric.routing = routing;
  cluster.fabric.link_mtbf = hours(999);
  cluster.fabric.link_repair_time = hours(1);
  const std::vector<TierLoad> tiers{{Tier::node_leaf, 1, 1}, {Tier::leaf_spine, mean, peak}};
  return estimate_degradation(cluster, 64, take_inventory(cluster), tiers, exposed_share);
}

TEST_CASE("cables that wait for repair slow the transfers that fill their bundle") {
  // The worst leaf has at least 1, 2 and 3 down with chances 1 - 0.999^64 = 0.062025, 4.755e-4 and 2.2e-6. They stretch
  // a transfer by 1/15, 2/14 and 3/13: 0.062025 x 0.066667 + 4.755e-4 x 0.07619 + 2.2e-6 x 0.0879 = 0.0041714.
  CHECK(degradation_with(1, 1, 1).links_down == reading::near(0.064));
  CHECK(degradation_with(1, 1, 1).slowdown == reading::near(0.0041714, 1e-4));
  // Transfers that run for half of the time, and then those of which only a tenth of the time is not hidden.
  CHECK(degradation_with(0.5, 1, 1).slowdown == reading::near(0.0020857, 1e-4));
  CHECK(degradation_with(0.5, 1, 0.1).slowdown == reading::near(0.00041714, 1e-4));
  // Half-filled uplinks notice nothing until nine are down.
  CHECK(degradation_with(0.5, 0.5, 1).slowdown == 0);
  // Under static routing any dead cable doubles the time.
  CHECK(degradation_with(1, 1, 1, Routing::fixed).slowdown == reading::near(0.062025, 1e-4));
}

TEST_CASE("degraded time comes out of the useful share") {
  Economics economics;
  economics.reliability.node_mtbf = hours(10);
  economics.reliability.restart_time = Seconds{};
  JobOutput output;
  output.healthy_run_time = hours(100);
  const FailureOutcome outcome = assess_reliability(failure_causes({.nodes = 1}, economics.reliability, {}),
                                                    wired::plain_cluster(1), 1, output, economics, 1, {1, 0.25})
                                     .outcome;
  CHECK(outcome.shares.useful == reading::near(0.8));
  CHECK(outcome.shares.degraded == reading::near(0.2));
  CHECK(outcome.median_run / hours(1) == reading::near(125));
}

}  // namespace
}  // namespace rackcast
