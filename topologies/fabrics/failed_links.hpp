#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sim/random.hpp"
#include "topologies/fabrics/switch_fabric.hpp"

namespace rackcast {

// Every cable of `wiring` is as likely as any other, and a larger count keeps the cables of a smaller one. Throws
// InputError where there are too few, or where the dead ones leave two leaves without a path.
std::vector<FailedCable> draw_failed_cables(const Wiring& wiring, const FailedLinks& failed, std::uint64_t seed);

// Without its dead cables, and with each slow one as a bundle of its own.
Wiring damaged(Wiring wiring, std::span<const FailedCable> cables, double speed);

// Lays a pinned flow on a path without a dead cable. A flow whose own path is whole keeps it. Any other is hashed
// again until it finds one, and at last goes by way of a third leaf.
//
// `walk(flow, routing, visit)` calls `visit(trunks, trunk, cable)` along a path; `third_leaf(random)` draws a leaf.
template <class Walk, class ThirdLeaf>
void route_round_dead_cables(const LeafFlow& flow, Routing routing, LoadSheet& sheet, Walk walk, ThirdLeaf third_leaf) {
  constexpr int direct_attempts = 64;
  constexpr int most_attempts = 4096;
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    LeafFlow first = flow;
    if (attempt > 0) first.hash = mix(flow.hash, attempt);
    LeafFlow second = first;
    if (attempt >= direct_attempts) {
      Random random(first.hash);
      first.to.leaf = second.from = third_leaf(random);
      second.hash = mix(first.hash, attempt);
      if (first.to.leaf == flow.from || first.to.leaf == flow.to.leaf) continue;
    }
    const auto along = [&](auto visit) {
      walk(first, attempt == 0 ? routing : Routing::ecmp, visit);
      if (attempt >= direct_attempts) walk(second, Routing::ecmp, visit);
    };
    bool whole = true;
    along([&](const Trunks& trunks, int trunk, int cable) { whole = whole && !trunks.dead(trunk, cable); });
    if (!whole) continue;
    along([&](const Trunks& trunks, int trunk, int cable) { trunks.add(sheet, trunk, cable, flow.bytes); });
    return;
  }
  refuse_cut_fabric();
}

}  // namespace rackcast
