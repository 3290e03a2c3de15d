#pragma once

#include <utility>
#include <vector>

#include "models/trace/trace.hpp"

namespace rackcast {

// One rank's dependencies, between places in its list of nodes.
struct RankDependencies {
  std::vector<std::pair<int, int>> edges;  // the first ends before the second starts
  std::vector<int> order;                  // as near to the file's as the edges allow
  bool dropped_control = false;
};

// Control dependencies count where they are sound. PyTorch's converter records each operator's caller there, which
// dangles and makes cycles; then only data dependencies do. Throws InputError for a repeated id, and for a data
// dependency that dangles or makes a cycle.
RankDependencies resolve_dependencies(const RankTrace& trace, int rank);

// "A waits for B, which waits for A", with a long cycle cut short.
std::string describe_cycle(const std::vector<std::string>& first_nodes, std::size_t length);
constexpr std::size_t most_named_in_cycle = 6;

}  // namespace rackcast
