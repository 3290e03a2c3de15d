#pragma once

#include <string>
#include <string_view>

#include "topologies/hardware/cluster.hpp"

namespace rackcast {

bool is_slurm_topology(std::string_view text);

// Slurm's topology.conf knows neither cable counts nor rates, so both are left for the fabric to derive.
CustomFabric import_slurm_topology(std::string_view text, const std::string& file);

}  // namespace rackcast
