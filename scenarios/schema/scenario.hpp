#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "models/economics.hpp"
#include "scenarios/keys/origin.hpp"
#include "scenarios/schema/groups.hpp"
#include "scenarios/workloads/kinds.hpp"

namespace rackcast {

constexpr int scenario_version = 1;
constexpr double largest_seed = 0x1p53 - 1;  // the largest that every JSON reader keeps exactly

class SimulationMemory;

// A job that runs all the while on other nodes.
struct NeighbourJob {
  std::string name;
  Workload workload;  // as it was asked for, even in a result
  int nodes = 0;
  std::string group;  // empty without `cluster.groups`
};

// One job on one cluster, with every name looked up and every default filled in.
struct Scenario {
  std::string name;
  std::uint64_t seed = 1;
  Workload workload;
  Cluster cluster;  // with groups: the free nodes of the job's first kind, on the fabric that all share
  Economics economics;
  std::shared_ptr<const Profile> own_profile;  // the user's alone; null where there is none
  Origin origin;
  std::vector<NeighbourJob> neighbours;
  std::vector<ClusterGroup> groups;            // empty for a cluster of one kind
  std::vector<std::string> job_groups;         // the workload's `group`; empty for all
  std::shared_ptr<SimulationMemory> memory{};  // where `evaluate` looks first; null for none
};

// Of the cluster's nodes, those that no neighbour holds.
int nodes_left(const Scenario& scenario);

// The shipped profile, with the scenario's own laid over it.
std::shared_ptr<const Profile> profile_of(const Scenario& scenario);

// One scenario, without variants or a sweep. `file` is named in errors, and the files that the scenario names are
// looked for beside it, in `files`.
Scenario read_scenario(const Json& document, const std::string& file = {}, SharedFiles files = no_files());
Scenario read_scenario(const Json& document, const Origin& origin);

// Self-contained: it names no catalog entry and no file, and reads back to the same scenario.
Json scenario_json(const Scenario& scenario);

void declare_scenario(Keys& keys, Scenario& scenario);

}  // namespace rackcast
