#include "topologies/fabrics/leaf_layout.hpp"

#include <algorithm>

#include "sim/arithmetic.hpp"

namespace rackcast {

LeafLayout::LeafLayout(int nodes, int rails, int nics_per_leaf, bool rail_optimized)
    : unit_nodes_(rail_optimized ? std::min(nodes, nics_per_leaf) : std::max(1, nics_per_leaf / rails)),
      leaf_rails_(std::min(rails, nics_per_leaf / unit_nodes_)) {
  unit_leaves_ = divide_up(rails, leaf_rails_);
  leaves_ = leaves_for(nodes);
}

int LeafLayout::leaves_for(int nodes) const { return divide_up(nodes, unit_nodes_) * unit_leaves_; }

int LeafLayout::nodes_under(int leaves) const { return std::max(1, leaves / unit_leaves_) * unit_nodes_; }

int upper_switches(int lower, int uplinks, int full_uplinks, int ports) {
  const int cables_each = std::max(1, ports / lower);
  int fewest = uplinks;
  for (int cables = uplinks; cables <= std::max(uplinks, full_uplinks); ++cables) {
    int bundle = std::min(cables, cables_each);
    while (cables % bundle != 0) --bundle;
    fewest = std::min(fewest, cables / bundle);
  }
  return fewest;
}

void wire_evenly(Wiring& wiring, int first_lower, int lowers, int first_upper, int uppers, int uplinks, DataRate rate) {
  for (int lower = 0; lower < lowers; ++lower) {
    for (int upper = 0; upper < uppers; ++upper) {
      wiring.bundles.push_back(
          {first_lower + lower, first_upper + upper, divide_up(uplinks - upper, uppers), Tier::leaf_spine, rate});
    }
  }
}

}  // namespace rackcast
