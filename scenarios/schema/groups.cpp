#include "scenarios/schema/groups.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "scenarios/keys/names.hpp"
#include "scenarios/schema/cluster_keys.hpp"
#include "scenarios/schema/scenario.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_groups = 16;

// For each group, its place among the machine's. A scale-up domain never reaches from one group into the next.
std::vector<int> machine_places(const std::vector<ClusterGroup>& groups) {
  std::vector<int> places;
  for (std::size_t index = 0; index < groups.size(); ++index) {
    const Node& node = groups[index].node;
    const bool joins = index > 0 && groups[index - 1].node == node && groups[index - 1].gpus() % node.local_gpus() == 0;
    places.push_back(index == 0 ? 0 : places.back() + (joins ? 0 : 1));
  }
  return places;
}

Names group_names(const Scenario& scenario) {
  Names names;
  for (const ClusterGroup& group : scenario.groups) names.emplace_back(group.name);
  return names;
}

void declare_group(Keys& keys, ClusterGroup& group) {
  Cluster alone{.nodes = group.nodes, .node = group.node};
  declare_group_nodes(keys, alone);
  group.nodes = alone.nodes;
  group.node = alone.node;
  if (keys.shape({"usd_per_gpu_hour", ""}) != Shape::absent) group.tenure = Tenure::rented;
  keys.choice({"tenure", "How it is paid for; one that is `kept` is owned already, and costs only its running",
               "as `cost.kind` says, or `rented` where it states a rent"},
              group.tenure, tenure_names());
  keys.number({"usd_per_gpu_hour", "Its rent", "as in `cost`"}, group.usd_per_gpu_hour, {0, 1e6});
  keys.quantity({"node_mtbf", "Mean time between the failures of one of its nodes", "as in `reliability`"},
                group.node_mtbf, {1e-3, 1e18});
}

void declare_groups(Keys& keys, std::vector<ClusterGroup>& groups) {
  keys.ordered_map({"groups", "Several kinds of node on one fabric, by name, in place of `nodes` and `node`", "none"},
                   groups, [](Keys& member, ClusterGroup& group) {
                     member.object({"", "One group"}, [&](Keys& inner) { declare_group(inner, group); });
                   });
  if (!keys.reading()) return;
  for (const char* name : {"nodes", "gpus", "node"}) {
    if (keys.shape({name, ""}) == Shape::absent) continue;
    keys.reject(name, "the cluster has groups", fmt::format("give it in one of them, as cluster.groups.NAME.{}", name));
  }
  std::erase_if(groups, [](const ClusterGroup& group) { return group.nodes == 0; });
  if (groups.empty() || groups.size() > most_groups) {
    keys.reject("groups", groups.empty() ? "no group has any nodes" : fmt::format("there are {}", groups.size()),
                fmt::format(R"(give 1 to {}, like {{"old": {{"nodes": 8, "node": "dgx-a100"}}}})", most_groups));
  }
  std::int64_t nodes = 0;
  int widest = 0;
  for (const ClusterGroup& group : groups) {
    if (group.name.empty()) keys.reject("groups", "a group has no name", "give it one");
    nodes += group.nodes;
    widest = std::max({widest, group.node.gpus, group.node.nics});
  }
  if (nodes * widest > most_gpus) {
    keys.reject("groups", fmt::format("a cluster may have at most {} GPUs, and as many NICs", most_gpus),
                fmt::format("use at most {} nodes in all", most_gpus / widest));
  }
}

void check_job_groups(Keys& keys, const Scenario& scenario) {
  for (const std::string& name : scenario.job_groups) {
    if (scenario.groups.empty()) keys.reject("group", "the cluster has no groups", "remove it, or add cluster.groups");
    const ClusterGroup* group = find_group(scenario, name);
    if (group == nullptr) keys.reject("group", "no group has this name", suggest_name(name, group_names(scenario)));
    if (std::ranges::count(scenario.job_groups, name) > 1) {
      keys.reject("group", fmt::format("it lists \"{}\" twice", name), "list each group once");
    }
    if (group != nullptr && free_nodes(scenario, *group) < 1) {
      keys.reject("group", fmt::format("the neighbours hold every node of \"{}\"", name),
                  "give them fewer gpus, or use another group");
    }
  }
}

}  // namespace

std::vector<ClusterGroup> groups_of(const Scenario& scenario) {
  if (!scenario.groups.empty()) return scenario.groups;
  return {{"cluster", scenario.cluster.nodes, scenario.cluster.node}};
}

const ClusterGroup* find_group(const Scenario& scenario, std::string_view name) {
  const auto found = std::ranges::find(scenario.groups, name, &ClusterGroup::name);
  return found == scenario.groups.end() ? nullptr : &*found;
}

Cluster cluster_of(const Scenario& scenario, const ClusterGroup& group) {
  Cluster cluster = scenario.cluster;
  cluster.nodes = group.nodes;
  cluster.node = group.node;
  if (scenario.groups.empty() || !cluster.fabric.sites) return cluster;
  int& first_nodes = cluster.fabric.sites->first_nodes;
  for (const ClusterGroup& earlier : scenario.groups) {
    if (earlier.name == group.name) break;
    first_nodes -= earlier.nodes;
  }
  if (first_nodes <= 0 || first_nodes >= group.nodes) cluster.fabric.sites.reset();
  return cluster;
}

Tenure tenure_of(const Scenario& scenario, const ClusterGroup& group) {
  return scenario.economics.cost.owned ? group.tenure.value_or(Tenure::bought) : Tenure::rented;
}

const Names& tenure_names() {
  static const Names names{"bought", "kept", "rented"};
  return names;
}

int free_nodes(const Scenario& scenario, const ClusterGroup& group) {
  std::int64_t left = group.nodes;
  for (const NeighbourJob& neighbour : scenario.neighbours) {
    if (scenario.groups.empty() || neighbour.group == group.name) left -= neighbour.nodes;
  }
  return static_cast<int>(left);
}

Machine machine_of(const Scenario& scenario) {
  Machine machine = machine_of(scenario.cluster, {}, scenario.seed);
  if (scenario.groups.empty()) return machine;
  machine.groups.clear();
  const std::vector<int> places = machine_places(scenario.groups);
  for (std::size_t index = 0; index < places.size(); ++index) {
    const ClusterGroup& group = scenario.groups[index];
    if (places[index] == std::ssize(machine.groups)) machine.groups.push_back({group.name, 0, group.node});
    machine.groups.back().nodes += group.nodes;
  }
  return machine;
}

std::vector<NodeKind> kinds_of_job(const Scenario& scenario) {
  const std::vector<int> places = machine_places(scenario.groups);
  const auto place_of = [&](const ClusterGroup* group) { return places[group - scenario.groups.data()]; };
  const std::vector<std::string>& stated = scenario.job_groups;
  std::vector<NodeKind> kinds;
  for (const std::string_view name : stated.empty() ? group_names(scenario) : Names(stated.begin(), stated.end())) {
    const ClusterGroup* group = find_group(scenario, name);
    const int nodes = group == nullptr ? 0 : free_nodes(scenario, *group);
    if (nodes < 1) continue;
    auto kind = std::ranges::find(kinds, place_of(group), [&](const NodeKind& it) { return place_of(it.groups[0]); });
    if (kind == kinds.end()) {
      kind = kinds.insert(kind, {{}, scenario.cluster});
      kind->cluster.nodes = 0;
      kind->cluster.node = group->node;
    }
    kind->groups.push_back(group);
    kind->cluster.nodes += nodes;
  }
  return kinds;
}

void declare_grouped_cluster(Keys& keys, Scenario& scenario) {
  std::vector<ClusterGroup>& groups = scenario.groups;
  Cluster& cluster = scenario.cluster;
  if (keys.writing() ? groups.empty() : keys.shape({"groups", ""}) == Shape::absent) {
    declare_cluster(keys, cluster);
    declare_sites(keys, cluster.fabric, cluster.nodes, cluster.nodes / 2);
    std::vector<ClusterGroup> described;
    if (keys.describing()) declare_groups(keys, described);
    return;
  }
  declare_groups(keys, groups);
  int nodes = 0;
  for (const ClusterGroup& group : groups) nodes += group.nodes;
  // The fastest NICs decide the usual switch.
  const auto nic_rate = [](const ClusterGroup& group) { return group.node.nics > 0 ? group.node.nic_rate.value : 0; };
  declare_shared_hardware(keys, cluster, std::ranges::max_element(groups, {}, nic_rate)->node);
  declare_sites(keys, cluster.fabric, nodes, groups.size() == 2 ? groups.front().nodes : nodes / 2);
  keys.assume(cluster.nodes, groups.front().nodes);
  keys.assume(cluster.node, groups.front().node);
}

void declare_job_groups(Keys& keys, Scenario& scenario, const std::string& cannot_span) {
  std::vector<std::string> described;
  std::vector<std::string>& names = keys.describing() ? described : scenario.job_groups;
  const Key key{"group", "The ones of `cluster.groups` on which it runs. Only training spans kinds of node", "all"};
  if (keys.writing() && names.size() == 1) {
    keys.text(key, names.front());
  } else if (!keys.writing() || !names.empty()) {
    const bool given =
        keys.list(key, names, [](Keys& item, std::string& name) { item.text({"", "A group's name"}, name); });
    if (given && names.empty()) keys.reject("group", "it is empty", "name a group, or leave the key out for all");
  }
  if (!keys.reading()) return;
  check_job_groups(keys, scenario);
  if (scenario.groups.empty()) return;
  const std::vector<NodeKind> kinds = kinds_of_job(scenario);
  if (kinds.empty()) keys.reject("group", "the neighbours hold every node", "give them fewer gpus, or add nodes");
  if (kinds.size() > 1 && !cannot_span.empty()) {
    const Names known = group_names(scenario);
    keys.reject(
        "group", fmt::format(R"(a workload of kind "{}" cannot span kinds of node)", cannot_span),
        fmt::format("name one group: {}", join_words(std::vector<std::string>(known.begin(), known.end()), "or")));
  }
  scenario.cluster = kinds.front().cluster;
}

void settle_tenures(Scenario& scenario) {
  if (scenario.groups.empty()) return;
  bool& owned = scenario.economics.cost.owned;
  const Tenure usual = owned ? Tenure::bought : Tenure::rented;
  owned = std::ranges::any_of(
      scenario.groups, [&](const ClusterGroup& group) { return group.tenure.value_or(usual) != Tenure::rented; });
  if (!owned || usual == Tenure::bought) return;
  for (ClusterGroup& group : scenario.groups) group.tenure = group.tenure.value_or(usual);
}

}  // namespace rackcast
