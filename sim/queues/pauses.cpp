#include "sim/queues/pauses.hpp"

#include <algorithm>
#include <functional>

namespace rackcast {

void PauseLog::add_transfer(Seconds on_fabric, Seconds lost) {
  const std::scoped_lock lock(mutex_);
  sums_.on_fabric += on_fabric;
  sums_.lost += lost;
  if (lost < on_fabric) sums_.worst_slowdown = std::max(sums_.worst_slowdown, on_fabric / (on_fabric - lost));
}

void PauseLog::add_source(int neighbour, DemandId demand, double blame) {
  const std::scoped_lock lock(mutex_);
  blame_[{neighbour, neighbour > 0 ? 0 : demand}] += blame;
}

Pauses PauseLog::summary() const {
  const std::scoped_lock lock(mutex_);
  Pauses pauses = sums_;
  double total = 0;
  for (const auto& [who, blame] : blame_) total += blame;
  for (const auto& [who, blame] : blame_) pauses.sources.push_back({who.first, who.second, blame / total});
  std::ranges::stable_sort(pauses.sources, std::greater{}, &Pauses::Source::share);
  return pauses;
}

}  // namespace rackcast
