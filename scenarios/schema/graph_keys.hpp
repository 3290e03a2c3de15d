#pragma once

#include <optional>
#include <string>

#include "scenarios/keys/keys.hpp"
#include "topologies/hardware/cluster.hpp"

namespace rackcast {

void declare_graph(Keys& keys, CustomFabric& graph);

// From JSON or one of a cluster's own files, of which it takes the nodes in the host list `names`, or else all.
CustomFabric load_graph(const NamedFile& file, const std::string& names);

// Nothing unless its switches state their ports.
std::optional<int> usual_ports_of(const CustomFabric& graph);

}  // namespace rackcast
