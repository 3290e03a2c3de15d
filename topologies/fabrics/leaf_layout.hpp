#pragma once

#include <cstdint>

#include "topologies/fabrics/switch_fabric.hpp"

namespace rackcast {

// How a run of nodes is cabled to leaves. Nodes come in units that share a row of leaves: rail-optimized, a unit has as
// many nodes as a leaf has ports and a leaf for each rail; otherwise it has one leaf, for as many nodes as fit.
class LeafLayout {
 public:
  LeafLayout() = default;
  LeafLayout(int nodes, int rails, int nics_per_leaf, bool rail_optimized);

  int leaves() const { return leaves_; }
  // The leaves that the first `nodes` nodes use.
  int leaves_for(int nodes) const;
  Port port(int node, int rail) const {
    return {node / unit_nodes_ * unit_leaves_ + rail / leaf_rails_,
            node % unit_nodes_ * leaf_rails_ + rail % leaf_rails_};
  }
  // Nodes of the most whole units that `leaves` hold; one unit at least.
  int nodes_under(int leaves) const;

 private:
  int unit_nodes_ = 1, unit_leaves_ = 1, leaf_rails_ = 1, leaves_ = 0;
};

// Switches above `lower` switches or pods, each of which has `uplinks` cables, where each new switch offers `ports`.
// As in NVIDIA's reference designs, it is a divisor of the uplinks, unless a design with up to `full_uplinks` would do
// with fewer: thinning a fabric must not add switches.
int upper_switches(int lower, int uplinks, int full_uplinks, int ports);

// The bundles that deal each lower switch's `uplinks` in turn to `uppers` switches.
void wire_evenly(Wiring& wiring, int first_lower, int lowers, int first_upper, int uppers, int uplinks, DataRate rate);

// Picks one of `count` equal ways at each hop: by the flow's hash under ECMP, and by its destination under static
// routing, which keeps shifts and rings free of collisions.
class PathChoice {
 public:
  PathChoice(const LeafFlow& flow, Routing routing) : bits_(flow.hash), hashed_(routing == Routing::ecmp) {}
  int pick(int count, int by_destination);
  // One of the cables below `cables` that lead to switch `upper` of `uppers`, when dealt in turn.
  int cable_to(int upper, int uppers, int cables, int by_destination);

 private:
  std::uint64_t bits_;
  bool hashed_;
};

}  // namespace rackcast
