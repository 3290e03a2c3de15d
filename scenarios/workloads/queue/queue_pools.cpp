#include "scenarios/workloads/queue/queue_pools.hpp"

#include <algorithm>

#include "models/cost/power_draw.hpp"
#include "scenarios/study/parts.hpp"

namespace rackcast {
namespace {

// Runs of nodes that share an NVLink domain, where that spans nodes, and otherwise their leaf switches.
std::vector<int> blocks_of(const Hardware& hardware, int first, const ClusterGroup& group) {
  const Hardware::Group& wired = hardware.group(hardware.group_of(first));
  const auto block_of = [&](int node) {
    if (wired.domain_nodes() > 1) return (node - wired.first_node) / wired.domain_nodes();
    if (hardware.nodes() == 1 || wired.nics == 0) return 0;
    return hardware.fabric_of(wired).port(hardware.position_of(node), 0).leaf;
  };
  std::vector<int> blocks;
  for (int node = first; node < first + group.nodes; ++node) {
    if (node == first || block_of(node) != block_of(node - 1)) blocks.push_back(0);
    ++blocks.back();
  }
  return blocks;
}

void add_failure_rates(NodePool& pool, const Scenario& scenario, const ClusterGroup& group, const Bill& bill) {
  ReliabilitySettings settings = scenario.economics.reliability;
  if (group.node_mtbf) settings.node_mtbf = group.node_mtbf;
  const RentalTerms& rental = scenario.economics.cost.rental;
  const bool spot = tenure_of(scenario, group) == Tenure::rented && rental.term == RentalTerm::spot;
  ExposedParts parts;
  expose_parts(parts, cluster_of(scenario, group), group.gpus(), bill);
  double all = 0, losses = 0;
  for (const FailureCause& cause : failure_causes(parts, settings, spot ? rental.preemption_mtbf : Seconds{})) {
    all += cause.per_day;
    losses += cause.loses_node ? cause.per_day : 0;
  }
  pool.node_failures_per_s = all / days(1).value / group.nodes;
  pool.node_loss_share = all > 0 ? losses / all : 0;
}

}  // namespace

std::vector<ClusterGroup> queue_groups(const Scenario& scenario) {
  std::vector<ClusterGroup> groups;
  for (const std::string& name : scenario.job_groups) {
    if (const ClusterGroup* group = find_group(scenario, name)) groups.push_back(*group);
  }
  return groups.empty() ? groups_of(scenario) : groups;
}

int first_node_of(const Scenario& scenario, const ClusterGroup& group) {
  int first = 0;
  for (const ClusterGroup& earlier : scenario.groups) {
    if (earlier.name == group.name) break;
    first += earlier.nodes;
  }
  return first;
}

QueuePools queue_pools(const Scenario& scenario, const Hardware& hardware, bool failures) {
  const std::vector<ClusterGroup> all = groups_of(scenario);
  const std::vector<Bill> bills =
      scenario.groups.empty() ? std::vector{bill_of_cluster(scenario)} : bills_by_group(scenario);
  const auto draw = [&](std::size_t index, double busy_share) {
    const bool is_elsewhere = scenario.economics.cost.owned && tenure_of(scenario, all[index]) == Tenure::rented;
    return is_elsewhere ? Watts{} : power_draw(cluster_of(scenario, all[index]), bills[index], busy_share);
  };
  QueuePools found;
  for (std::size_t index = 0; index < all.size(); ++index) found.idle_power += draw(index, 0);
  for (const ClusterGroup& group : queue_groups(scenario)) {
    const std::size_t index = std::ranges::find(all, group.name, &ClusterGroup::name) - all.begin();
    NodePool pool{group.node.gpus, blocks_of(hardware, first_node_of(scenario, group), group),
                  (draw(index, 1) - draw(index, 0)) / group.gpus()};
    if (failures) add_failure_rates(pool, scenario, group, bills[index]);
    found.pools.push_back(std::move(pool));
  }
  return found;
}

FailureHandling failure_handling(const ReliabilitySettings& settings) {
  FailureHandling handling{
      .repair_time = settings.repair_time,
      .restart_time = settings.restart_time.value_or(settings.detection_time + settings.launch_time),
      .checkpoint_time = settings.checkpoint_time.value_or(Seconds{}),
      .spare_nodes = settings.spare_nodes.value_or(0)};
  if (settings.checkpoint_interval) handling.checkpoint_interval = *settings.checkpoint_interval;
  return handling;
}

}  // namespace rackcast
