#include "topologies/fabrics/failed_links.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <limits>
#include <set>
#include <string>

#include "sim/error.hpp"

namespace rackcast {
namespace {

// The sets of leaves that paths join.
std::size_t count_parts(const Wiring& wiring) {
  boost::disjoint_sets_with_storage<> parts(wiring.switches.size());
  for (const Wiring::Bundle& bundle : wiring.bundles) {
    parts.union_set(static_cast<std::size_t>(bundle.from), static_cast<std::size_t>(bundle.to));
  }
  std::set<std::size_t> with_leaves;
  for (std::size_t at = 0; at < wiring.switches.size(); ++at) {
    if (wiring.switches[at] == Wiring::Level::leaf) with_leaves.insert(parts.find_set(at));
  }
  return with_leaves.size();
}

}  // namespace

std::vector<FailedCable> draw_failed_cables(const Wiring& wiring, const FailedLinks& failed, std::uint64_t seed) {
  std::vector<int> ends;  // of each bundle, in one numbering of all the cables
  std::int64_t total = 0;
  for (const Wiring::Bundle& bundle : wiring.bundles) {
    total = std::min<std::int64_t>(total + bundle.cables, std::numeric_limits<int>::max());
    ends.push_back(static_cast<int>(total));
  }
  if (failed.count > total) {
    refuse("cluster.fabric.failed_links.count", std::to_string(failed.count),
           fmt::format("the fabric has {} cables between switches", total),
           total > 0 ? fmt::format("use at most {}", total)
                     : "use 0, or slow a NIC's cable with cluster.stragglers.slow_link_speed");
  }
  Random random(mix(seed, 0xfa11));
  std::set<int> drawn;
  while (std::ssize(drawn) < failed.count) drawn.insert(random.below(static_cast<int>(total)));
  std::vector<FailedCable> cables;
  for (const int cable : drawn) {
    const auto index = static_cast<std::size_t>(std::ranges::upper_bound(ends, cable) - ends.begin());
    cables.push_back({index, wiring.bundles[index], cable - (index > 0 ? ends[index - 1] : 0)});
  }
  if (failed.speed == 0 && count_parts(damaged(wiring, cables, 0)) > count_parts(wiring)) refuse_cut_fabric();
  return cables;
}

Wiring damaged(Wiring wiring, std::span<const FailedCable> cables, double speed) {
  for (const FailedCable& failed : cables) {
    --wiring.bundles[failed.bundle_index].cables;
    if (speed == 0) continue;
    Wiring::Bundle& slow = wiring.bundles.emplace_back(failed.bundle);
    slow.cables = 1;
    slow.rate *= speed;
  }
  std::erase_if(wiring.bundles, [](const Wiring::Bundle& bundle) { return bundle.cables == 0; });
  return wiring;
}

}  // namespace rackcast
