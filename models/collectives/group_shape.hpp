#pragma once

#include <span>
#include <vector>

#include "topologies/allocation/allocation.hpp"

namespace rackcast {

using Group = std::vector<int>;  // GPUs, ascending

// What NCCL can see of a group: its own links, and nothing of the fabric's load.
struct GroupShape {
  int ranks = 1;
  int domains = 1;
  int per_domain = 1;   // ranks, in the fullest domain
  int nics = 1;         // in use, in the domain with the fewest
  DataRate local_rate;  // of one rank within its domain
  DataRate network_rate;
  double switches = 0;  // on a mean path between neighbouring domains
  bool through_host = false;
  int site_crossings = 0;  // of a ring through its domains

  friend bool operator==(const GroupShape&, const GroupShape&) = default;
};

GroupShape shape_of(const Allocation& allocation, std::span<const int> group);
// Of one GPU sending to another.
GroupShape shape_of_send(const Allocation& allocation, int from, int to);
// The same to a GPU of another allocation of the hardware, whose nodes are of another kind.
GroupShape shape_of_send(const Allocation& sender, int from, const Allocation& receiver, int to);

}  // namespace rackcast
