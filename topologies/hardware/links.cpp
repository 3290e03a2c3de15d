#include "topologies/hardware/links.hpp"

#include <algorithm>
#include <cmath>

#include "sim/arithmetic.hpp"
#include "sim/error.hpp"
#include "sim/random.hpp"

namespace rackcast {

LinkId Links::add(std::int64_t count, Tier tier, DataRate capacity) {
  constexpr std::int64_t most_links = 100'000'000;
  const LinkId first = size();
  if (first + count > most_links) {
    refuse("cluster", "", "it has over 100 million links", "use fewer nodes, or fewer NICs and GPUs in each");
  }
  kind_of_.insert(kind_of_.end(), count, kind(tier, 1 / capacity.value));
  kind_of_page_.resize(divide_up(size(), page_links), mixed);
  for (LinkId page = divide_up(first, page_links); page < size() / page_links; ++page) {
    kind_of_page_[page] = kind_of_.back();
  }
  return first;
}

void Links::slow_down(LinkId link, double speed) {
  kind_of_[link] = kind(tier(link), seconds_per_byte(link) / speed);
  kind_of_page_[link / page_links] = mixed;
}

std::uint16_t Links::kind(Tier tier, double seconds_per_byte) {
  const auto index = std::ranges::find(kinds_, std::pair(tier, seconds_per_byte)) - kinds_.begin();
  if (index == mixed) {
    refuse("cluster.fabric", "", "its links have over 65,535 different rates", "give alike links the same rate");
  }
  if (index == std::ssize(kinds_)) kinds_.emplace_back(tier, seconds_per_byte);
  return static_cast<std::uint16_t>(index);
}

LinkId Links::end_of_alike(LinkId link) const {
  const std::uint16_t own = kind_of(link);
  while (link < size() && kind_of(link) == own) {
    link = kind_of_page_[link / page_links] == mixed ? link + 1 : (link / page_links + 1) * page_links;
  }
  return link;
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
