#pragma once

#include <memory>
#include <vector>

#include "scenarios/schema/scenario.hpp"
#include "topologies/allocation/allocation.hpp"

// Where jobs stand on a cluster of groups. In each group the job has the first nodes, and its neighbours the last.
namespace rackcast {

// The scenario's link graph, as its workload drives it.
std::shared_ptr<const Hardware> hardware_of(const Scenario& scenario, const Profile& profile);

// One for each of `kinds_of_job`.
std::vector<std::shared_ptr<const Allocation>> nodes_of_job(const Scenario& scenario,
                                                            const std::shared_ptr<const Hardware>& hardware);
std::shared_ptr<const Allocation> nodes_of_neighbour(const Scenario& scenario, std::size_t index,
                                                     const std::shared_ptr<const Hardware>& hardware);

}  // namespace rackcast
