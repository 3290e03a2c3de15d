#pragma once

#include <string>
#include <vector>

#include "scenarios/import/clusters/cluster_file.hpp"
#include "topologies/hardware/cluster.hpp"

namespace rackcast {

// The graph that a scenario runs on, with the file's warnings as its notes. It has the nodes in `names`, in that order,
// or else all of the file's. It is empty for a flat topology. Throws InputError where the file draws no network, or
// lacks one of the names.
CustomFabric graph_of(const ClusterFile& file, const std::vector<std::string>& names = {});

// Every node that the file names, in the order in which they stand in the fabric.
std::vector<std::string> node_names_of(const ClusterFile& file);

}  // namespace rackcast
