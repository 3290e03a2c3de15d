#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/cost/cost_settings.hpp"
#include "scenarios/keys/keys.hpp"
#include "topologies/hardware/machine.hpp"

namespace rackcast {

struct Scenario;

// One of `cluster.groups`.
struct ClusterGroup {
  std::string name;
  int nodes = 1;
  Node node;
  std::optional<Tenure> tenure;            // none: as `cost.kind` says
  std::optional<double> usd_per_gpu_hour;  // none: as `cost` says
  std::optional<Seconds> node_mtbf;        // none: as `reliability` says

  int gpus() const { return nodes * node.gpus; }
};

// The scenario's groups in the file's order; a cluster of one kind is one group, called "cluster".
std::vector<ClusterGroup> groups_of(const Scenario& scenario);
// Null where there is none.
const ClusterGroup* find_group(const Scenario& scenario, std::string_view name);
// The group's nodes as a cluster of their own, on the scenario's kind of fabric.
Cluster cluster_of(const Scenario& scenario, const ClusterGroup& group);
Tenure tenure_of(const Scenario& scenario, const ClusterGroup& group);
const Names& tenure_names();
// Of its nodes, those that no neighbour holds.
int free_nodes(const Scenario& scenario, const ClusterGroup& group);

// All of the hardware. Nodes are numbered through the groups. Groups of the same node that follow one another are one
// group of the machine, so that a job takes them as one cluster.
Machine machine_of(const Scenario& scenario);

// The groups of a job that are one group of the machine.
struct NodeKind {
  std::vector<const ClusterGroup*> groups;
  Cluster cluster;  // their free nodes
};
// In the order of the job's `group`. Empty without `cluster.groups`, and one unless the job spans kinds.
std::vector<NodeKind> kinds_of_job(const Scenario& scenario);

// The keys of a `cluster` that may have groups, all but `profile`.
void declare_grouped_cluster(Keys& keys, Scenario& scenario);
// A workload's `group`. It leaves the job's first kind of node in the scenario's `cluster`. `cannot_span` is the
// workload's `kind` where that takes only one, and else empty.
void declare_job_groups(Keys& keys, Scenario& scenario, const std::string& cannot_span);
// Once `cost` is read: the cluster counts as owned unless every group is rented.
void settle_tenures(Scenario& scenario);

}  // namespace rackcast
