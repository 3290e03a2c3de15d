#include "scenarios/workloads/neighbour_keys.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "scenarios/keys/names.hpp"
#include "scenarios/schema/scenario.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_neighbours = 64;

// Refuses a kind that cannot share a fabric. Returns whether the workload takes any nodes that it is given.
bool takes_any_nodes(Keys& keys) {
  const WorkloadKind* named = find_workload_kind(keys.written({"kind", ""}));
  if (named != nullptr && !named->shares_a_fabric()) {
    keys.reject(
        "kind", fmt::format("{} cannot have neighbours or be one", named->plural()),
        fmt::format("use {}, or leave `neighbours` out", join_words(kinds_that(&WorkloadKind::shares_a_fabric), "or")));
  }
  return keys.shape({"gpus", ""}) == Shape::absent && (named == nullptr || !named->drives_nics());
}

// Declares a workload that takes `usual_nodes` unless it states its GPUs. Returns the nodes that it holds.
int declare_sharing_workload(Keys& keys, Workload& workload, const Cluster& cluster, int usual_nodes) {
  Scenario own{.workload = std::move(workload), .cluster = cluster};
  if (keys.reading() && takes_any_nodes(keys)) own.cluster.nodes = usual_nodes;
  declare_any_workload(keys, own);
  const int gpus = kind_of(own).gpus_asked(own);
  workload = std::move(own.workload);
  return gpus > 0 ? (gpus + cluster.node.gpus - 1) / cluster.node.gpus : usual_nodes;
}

// The same for a neighbour that stands in one of the scenario's groups.
int declare_neighbour_in_group(Keys& keys, NeighbourJob& neighbour, const Scenario& scenario, int usual_nodes) {
  Scenario own{.workload = std::move(neighbour.workload), .cluster = scenario.cluster, .groups = scenario.groups};
  if (keys.writing()) own.job_groups = {neighbour.group};
  if (keys.reading() && takes_any_nodes(keys)) {
    for (ClusterGroup& group : own.groups) group.nodes = std::min(group.nodes, usual_nodes);
  }
  declare_any_workload(keys, own);
  if (own.groups.size() > 1 && own.job_groups.size() != 1) {
    keys.reject("group", "a neighbour must run on one group of nodes",
                fmt::format(R"(name one, like "{}")", own.groups[0].name));
  }
  neighbour.group = own.job_groups.empty() ? own.groups.front().name : own.job_groups.front();
  const int gpus = kind_of(own).gpus_asked(own);
  neighbour.workload = std::move(own.workload);
  return gpus > 0 ? (gpus + own.cluster.node.gpus - 1) / own.cluster.node.gpus : own.cluster.nodes;
}

void declare_neighbour(Keys& keys, NeighbourJob& neighbour, const Scenario& scenario) {
  const std::vector<NeighbourJob>& all = scenario.neighbours;
  if (keys.reading()) neighbour.name = fmt::format("neighbour {}", &neighbour - all.data() + 1);
  keys.text({"name", "What reports call it", "`neighbour 1` and so on"}, neighbour.name);
  const Key key{"workload", "Any `workload` but a pipeline; without `gpus` it gets an equal share of the nodes",
                required};
  // The keys of a workload are described once.
  if (keys.describing()) return keys.ignored(key);
  int nodes = 0;
  for (const ClusterGroup& group : groups_of(scenario)) nodes += group.nodes;
  const int share = std::max(1, nodes / (static_cast<int>(all.size()) + 1));
  keys.object(key, [&](Keys& inner) {
    keys.assume(neighbour.nodes, scenario.groups.empty()
                                     ? declare_sharing_workload(inner, neighbour.workload, scenario.cluster, share)
                                     : declare_neighbour_in_group(inner, neighbour, scenario, share));
  });
}

}  // namespace

void declare_neighbours(Keys& keys, Scenario& scenario) {
  if (keys.writing() && scenario.neighbours.empty()) return;
  keys.list({"neighbours", "Jobs that run all the while on other nodes of the same fabric", "none"},
            scenario.neighbours, [&](Keys& item, NeighbourJob& neighbour) {
              item.object({"", "One job"}, [&](Keys& inner) { declare_neighbour(inner, neighbour, scenario); });
            });
  if (scenario.neighbours.size() > most_neighbours) {
    keys.reject("neighbours", fmt::format("there are {}", scenario.neighbours.size()),
                fmt::format("give at most {}", most_neighbours));
  }
  for (const ClusterGroup& group : scenario.groups) {
    if (const int left = free_nodes(scenario, group); left < 0) {
      keys.reject(
          "neighbours",
          fmt::format(R"(they take {} nodes of "{}", which has {})", group.nodes - left, group.name, group.nodes),
          "give them fewer gpus, or add nodes");
    }
  }
  if (!scenario.neighbours.empty() && nodes_left(scenario) < 1) {
    keys.reject("neighbours",
                fmt::format("they take {} nodes of the cluster's {}, which leaves none for the job",
                            scenario.cluster.nodes - nodes_left(scenario), scenario.cluster.nodes),
                "give them fewer gpus, or add nodes");
  }
}

void declare_workload_among_neighbours(Keys& keys, Scenario& scenario) {
  if (scenario.neighbours.empty() || !keys.reading()) return declare_any_workload(keys, scenario);
  if (!scenario.groups.empty()) {
    takes_any_nodes(keys);
    return declare_any_workload(keys, scenario);
  }
  const int left = nodes_left(scenario);
  const bool states_gpus = keys.shape({"gpus", ""}) != Shape::absent;
  if (const int nodes = declare_sharing_workload(keys, scenario.workload, scenario.cluster, left); nodes > left) {
    keys.reject(
        states_gpus ? "gpus" : "",
        fmt::format("the job takes {} nodes, and the neighbours leave {} of the cluster's {}", nodes, left,
                    scenario.cluster.nodes),
        fmt::format("use at most {} GPUs, give the neighbours fewer, or add nodes", left * scenario.cluster.node.gpus));
  }
}

}  // namespace rackcast
