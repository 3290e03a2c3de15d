#include "models/reliability/degradation.hpp"

#include <algorithm>
#include <cmath>

#include "models/storage/storage.hpp"

// A tier is a row of bundles: each leaf's uplinks, say. A job moves at the pace of its worst bundle, so what counts is
// the chance that some bundle has 1, 2, ... cables down. With 1 of 16 down the rest carry 16/15 as much, and a transfer
// that filled them to 0.97 takes 0.97 x 16/15 = 1.035 times as long; one that filled them to a half loses nothing.

namespace rackcast {
namespace {

constexpr double negligible_chance = 1e-12;

struct BundleRow {
  double bundles = 0;
  int width = 0;  // cables in each
};

BundleRow bundles_of(Tier tier, const Cluster& cluster, const Inventory& inventory) {
  const Fabric& fabric = cluster.fabric;
  auto bundles = static_cast<double>(inventory.leaves);
  if (tier == Tier::group_global) bundles = inventory.pods;
  if (tier == Tier::spine_core) {
    const int planes = fabric.topology == Topology::rail_only ? cluster.node.nics : fabric.planes;
    bundles = fabric.topology == Topology::custom ? static_cast<double>(inventory.spines) : inventory.pods * planes;
  }
  // A cable between equals is in the bundles of both.
  const double ends = tier == Tier::group_local || tier == Tier::group_global ? 2 : 1;
  const double cables = ends * static_cast<double>(inventory.cables(tier));
  return {bundles, bundles > 0 ? static_cast<int>(std::lround(cables / bundles)) : 0};
}

// How much longer, on average, the transfers take that fill the row's busiest link to `peak`.
double mean_stretch(const BundleRow& row, double down_share, double peak, Routing routing) {
  double log_chance = row.width * std::log1p(-down_share);  // of one bundle having exactly `down` - 1 down
  double fewer = 0;                                         // and fewer than `down`
  double mean = 0;
  double before = 0;
  // A bundle with no cable left stops the job, which the failures of transceivers and switches count.
  for (int down = 1; down < row.width; ++down) {
    fewer = std::min(1.0, fewer + std::exp(log_chance));
    const double chance = 1 - std::pow(fewer, row.bundles);
    if (chance < negligible_chance) break;
    // Static routes fill each cable evenly, so a flow that is moved doubles another's load.
    const double crowding = std::max(routing == Routing::fixed ? 2.0 : 1.0, 1.0 * row.width / (row.width - down));
    const double stretch = std::max(0.0, peak * crowding - 1);
    mean += chance * (stretch - before);
    before = stretch;
    log_chance += std::log((row.width - down + 1.0) / down * down_share / (1 - down_share));
  }
  return mean;
}

}  // namespace

Degradation estimate_degradation(const Cluster& cluster, int gpus, const Inventory& inventory,
                                 std::span<const TierLoad> tiers, double exposed_share) {
  const Fabric& fabric = cluster.fabric;
  const int nodes = nodes_used(cluster, gpus);
  if (nodes < 2 || fabric.link_mtbf.value <= 0 || fabric.link_repair_time.value <= 0) return {};
  const double down_share = fabric.link_repair_time / (fabric.link_mtbf + fabric.link_repair_time);
  const double fabric_share = 1.0 * nodes / cluster.nodes;
  Degradation degradation;
  for (const CableRun& run : inventory.runs) {
    if (run.tier != Tier::node_leaf)
      degradation.links_down += static_cast<double>(run.cables) * fabric_share * down_share;
  }
  for (const TierLoad& load : tiers) {
    if (load.tier <= Tier::node_leaf || load.peak <= 0) continue;
    BundleRow row = bundles_of(load.tier, cluster, inventory);
    row.bundles *= fabric_share;
    // The transfers that reach the peak run for this share of the time, and cost nothing while compute hides them.
    const double felt = std::min(load.mean / load.peak, exposed_share);
    degradation.slowdown += felt * mean_stretch(row, down_share, load.peak, fabric.routing);
  }
  return degradation;
}

}  // namespace rackcast
