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
      cables_(cables),
      width_(pinned ? cables : 1),
      pinned_(pinned) {}

void Trunks::spread(LoadSheet& sheet, int trunk, double bytes, double flow_bytes, std::uint64_t seed) const {
  const int live = pinned_ ? live_cables(trunk) : 1;
  if (live == 0) refuse_cut_fabric();
  const double mean = bytes / live;
  const double deviation = seed == 0 ? 0 : std::sqrt(mean * flow_bytes * (1 - 1.0 / live));
  Random random(mix(seed, first_ + trunk * width_));
  double draw = 0;
  for (int cable = 0, filled = 0; cable < width_; ++cable) {
    if (live < width_ && dead(trunk, cable)) continue;
    // Opposite draws in pairs keep the bundle's total exact.
    if (filled++ % 2 == 1) {
      draw = -draw;
    } else {
      draw = filled < live && deviation > 0 ? std::clamp(deviation * random.normal(), -mean, mean) : 0;
    }
    add(sheet, trunk, cable, mean + draw);
  }
}

void Trunks::fail(Links& links, int trunk, int cable, double speed, bool sprayed) {
  std::vector<int>& failed = failed_[trunk];
  const auto capacity = [&] {
    if (sprayed && speed > 0 && !failed.empty()) return cables_ * speed;
    return cables_ - static_cast<double>(failed.size()) * (1 - speed);
  };
  const double before = capacity();
  failed.push_back(cable);
  failures_kill_ = speed == 0;
  if (!pinned_) {
    if (capacity() == 0) refuse_cut_fabric();
    links.slow_down(first_ + trunk, capacity() / before);
  } else if (!failures_kill_) {
    links.slow_down(first_ + trunk * width_ + cable, speed);
  }
}

bool Trunks::dead(int trunk, int cable) const {
  if (!failures_kill_) return false;
  const auto found = failed_.find(trunk);
  return found != failed_.end() && std::ranges::find(found->second, cable) != found->second.end();
}

int Trunks::live_cables(int trunk) const {
  if (!failures_kill_) return cables_;
  const auto found = failed_.find(trunk);
  return cables_ - (found == failed_.end() ? 0 : static_cast<int>(found->second.size()));
}

void refuse_cut_fabric() {
  refuse("cluster.fabric.failed_links", "", "the dead cables cut the fabric apart",
         "lower their count, give them a speed above 0, or draw others with another seed");
}

}  // namespace rackcast
