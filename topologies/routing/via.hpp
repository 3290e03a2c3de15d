#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "topologies/fabrics/switch_fabric.hpp"

namespace rackcast {

// Finds shortest paths through a given switch, on a fabric whose links know their ends.
class ViaRouter {
 public:
  explicit ViaRouter(const SwitchFabric& fabric);

  // One link a hop; where there are several, `hash` picks. Empty where no shortest path passes `via`.
  std::optional<std::vector<LinkId>> path(int from, int via, int to, std::uint64_t hash);

 private:
  // Only the switches that can reach it.
  const std::map<int, int>& hops_to(int target);

  std::map<int, std::vector<LinkEnds>> leaving_, entering_;
  std::map<int, std::map<int, int>> hops_;
};

}  // namespace rackcast
