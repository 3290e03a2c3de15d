#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "sim/random.hpp"
#include "topologies/fabrics/switch_fabric.hpp"

namespace rackcast {

// Divides by multiplying, which is several times quicker: routing divides by the same few sizes for every flow.
class Divisor {
 public:
  Divisor() = default;
  explicit Divisor(int size)
      : size_(size), shift_(31 + std::bit_width(size - 1U)), factor_((1ULL << shift_) / size + 1) {}

  int size() const { return size_; }
  // Each for a `count` that is not negative.
  int quotient(int count) const { return static_cast<int>(static_cast<std::uint32_t>(count) * factor_ >> shift_); }
  int remainder(int count) const { return count - quotient(count) * size_; }

 private:
  int size_ = 1;
  unsigned shift_ = 0;
  std::uint64_t factor_ = 1;
};

// Cables that are dealt in turn to several switches.
class DealtCables {
 public:
  DealtCables() = default;
  DealtCables(int cables, int switches)
      : cables_(cables), switches_(switches), each_(cables / switches), more_(cables % switches) {}

  int switch_of(int cable) const { return switches_.remainder(cable); }
  int cables_of(int at) const { return each_ + (at < more_ ? 1 : 0); }
  // The `turn`-th cable of switch `at`, and the turn in which `cable`, counted round and round, is dealt.
  int cable(int at, int turn) const { return at + switches_.size() * turn; }
  int turn_of(int cable) const { return switches_.quotient(cables_.remainder(cable)); }

 private:
  Divisor cables_, switches_;
  int each_ = 1, more_ = 0;
};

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
  int pick(int count, int by_destination) {
    if (!hashed_) return by_destination % count;
    bits_ = mix(bits_, 1);
    return static_cast<int>(((bits_ >> 32U) * static_cast<std::uint64_t>(count)) >> 32U);
  }
  // One of the `cables` that lead to switch `upper`.
  int cable_to(int upper, const DealtCables& cables, int by_destination) {
    return cables.cable(upper, pick(cables.cables_of(upper), hashed_ ? 0 : cables.turn_of(by_destination)));
  }
  // The same for a path's last hop, where a lone cable needs no hash.
  int last_cable_to(int upper, const DealtCables& cables, int by_destination) {
    return cables.cables_of(upper) == 1 ? upper : cable_to(upper, cables, by_destination);
  }

 private:
  std::uint64_t bits_;
  bool hashed_;
};

// Lays each flow on its path of at most four links. `walk(flow, visit)` calls `visit(trunks, trunk, cable)` along it.
// The links of a batch come from memory while its later flows are hashed.
template <class Walk>
void lay_on_paths(std::span<const LeafFlow> flows, LoadSheet& sheet, Walk walk) {
  constexpr std::size_t batch = 32;
  std::array<LinkBytes, 4 * batch> hops;  // NOLINT(*-member-init): only what is written is read
  for (std::size_t first = 0; first < flows.size(); first += batch) {
    std::size_t count = 0;
    for (const LeafFlow& flow : flows.subspan(first, std::min(batch, flows.size() - first))) {
      walk(flow, [&](const Trunks& trunks, int trunk, int cable) {
        const LinkId link = trunks.link(trunk, cable);
        sheet.expect(link);
        hops[count++] = {link, flow.bytes};
      });
    }
    sheet.add(std::span(hops).first(count));
  }
}

}  // namespace rackcast
