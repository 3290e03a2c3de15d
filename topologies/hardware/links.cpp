#include "topologies/hardware/links.hpp"

#include <algorithm>
#include <cmath>

#include "sim/error.hpp"
#include "sim/random.hpp"

namespace rackcast {

LinkId Links::add(std::int64_t count, Tier tier, DataRate capacity) {
  constexpr std::int64_t most_links = 100'000'000;
  const LinkId first = size();
  if (first + count > most_links) {
    refuse("cluster", "", "it has over 100 million links", "use fewer nodes, or fewer NICs and GPUs in each");
  }
  seconds_per_byte_.insert(seconds_per_byte_.end(), count, 1 / capacity.value);
  tiers_.insert(tiers_.end(), count, tier);
  return first;
}

Demand LoadSheet::take(double scale) {
  Demand demand;
  demand.loads.reserve(used_.size());
  for (const LinkId link : used_) {
    demand.loads.push_back({link, bytes_[link] * scale * links_.seconds_per_byte(link)});
    bytes_[link] = 0;
  }
  used_.clear();
  return demand;
}

Trunks::Trunks(Links& links, std::int64_t count, int cables, Tier tier, DataRate cable_rate, bool pinned)
    : first_(links.add(pinned ? count * cables : count, tier, pinned ? cable_rate : cable_rate * cables)),
      width_(pinned ? cables : 1) {}

void Trunks::spread(LoadSheet& sheet, int trunk, double bytes, double flow_bytes, std::uint64_t seed) const {
  const double mean = bytes / width_;
  const double deviation = seed == 0 ? 0 : std::sqrt(mean * flow_bytes * (1 - 1.0 / width_));
  Random random(mix(seed, first_ + trunk * width_));
  double draw = 0;
  for (int cable = 0; cable < width_; ++cable) {
    // Opposite draws in pairs keep the bundle's total exact.
    if (cable % 2 == 1) {
      draw = -draw;
    } else {
      draw = cable + 1 < width_ && deviation > 0 ? std::clamp(deviation * random.normal(), -mean, mean) : 0;
    }
    add(sheet, trunk, cable, mean + draw);
  }
}

}  // namespace rackcast
