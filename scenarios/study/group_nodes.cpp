#include "scenarios/study/group_nodes.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "models/collectives/parameters.hpp"
#include "topologies/allocation/placement.hpp"

namespace rackcast {
namespace {

// The hardware's numbers for a group's nodes, in the order in which jobs take them.
std::vector<int> nodes_in_turn(const Scenario& scenario, const ClusterGroup& group) {
  std::vector<int> nodes(group.nodes);
  std::iota(nodes.begin(), nodes.end(), 0);
  if (scenario.cluster.placement == Placement::scattered) {
    nodes = scattered_nodes(group.nodes, group.node.local_gpus() / group.node.gpus, scenario.seed);
  }
  int first = 0;
  for (const ClusterGroup* earlier = scenario.groups.data(); earlier != &group; ++earlier) first += earlier->nodes;
  for (int& node : nodes) node += first;
  return nodes;
}

}  // namespace

std::shared_ptr<const Hardware> hardware_of(const Scenario& scenario, const Profile& profile) {
  Machine machine = machine_of(scenario);
  // The slow link is the job's.
  if (const std::vector<NodeKind> kinds = kinds_of_job(scenario); !kinds.empty()) {
    machine.slow_link_node = nodes_in_turn(scenario, *kinds.front().groups.front()).front();
  }
  if (kind_of(scenario).drives_nics()) return std::make_shared<const Hardware>(std::move(machine));
  return build_hardware(std::move(machine), profile);
}

std::vector<std::shared_ptr<const Allocation>> nodes_of_job(const Scenario& scenario,
                                                            const std::shared_ptr<const Hardware>& hardware) {
  std::vector<std::shared_ptr<const Allocation>> allocations;
  for (const NodeKind& kind : kinds_of_job(scenario)) {
    std::vector<int> nodes;
    for (const ClusterGroup* group : kind.groups) {
      const std::vector<int> all = nodes_in_turn(scenario, *group);
      nodes.insert(nodes.end(), all.begin(), all.begin() + free_nodes(scenario, *group));
    }
    allocations.push_back(std::make_shared<const Allocation>(hardware, std::move(nodes)));
  }
  return allocations;
}

std::shared_ptr<const Allocation> nodes_of_neighbour(const Scenario& scenario, std::size_t index,
                                                     const std::shared_ptr<const Hardware>& hardware) {
  const NeighbourJob& job = scenario.neighbours[index];
  const ClusterGroup& group = *find_group(scenario, job.group);
  const std::vector<int> all = nodes_in_turn(scenario, group);
  auto first = all.begin() + free_nodes(scenario, group);
  for (std::size_t earlier = 0; earlier < index; ++earlier) {
    if (scenario.neighbours[earlier].group == job.group) first += scenario.neighbours[earlier].nodes;
  }
  return std::make_shared<const Allocation>(hardware, std::vector<int>(first, first + job.nodes));
}

}  // namespace rackcast
