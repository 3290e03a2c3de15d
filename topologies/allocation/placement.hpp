#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "topologies/fabrics/hardware.hpp"

namespace rackcast {

// What a job asks for.
struct NodeRequest {
  int nodes = 1;
  int group = 0;
  Placement placement = Placement::packed;
  std::uint64_t seed = 1;
};

// The hardware's nodes for a job, in the job's order, with none of `taken`; empty where too few are free. Packed, they
// are the first that are free. Scattered, they are drawn by whole scale-up domains, which schedulers keep together.
std::vector<int> choose_nodes(const Hardware& hardware, const NodeRequest& request, std::span<const int> taken = {});

// Nodes 0 to `nodes` - 1, with their domains shuffled. A part-filled domain stays last.
std::vector<int> scattered_nodes(int nodes, int domain_nodes, std::uint64_t seed);

}  // namespace rackcast
