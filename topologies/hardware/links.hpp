#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "sim/demand.hpp"
#include "topologies/hardware/tiers.hpp"

namespace rackcast {

// Every directed link of a cluster, as flat arrays.
class Links {
 public:
  // Adds `count` alike and returns the first.
  LinkId add(std::int64_t count, Tier tier, DataRate capacity);
  void slow_down(LinkId link, double speed) { seconds_per_byte_[link] /= speed; }

  LinkId size() const { return static_cast<LinkId>(tiers_.size()); }
  Tier tier(LinkId link) const { return tiers_[link]; }
  double seconds_per_byte(LinkId link) const { return seconds_per_byte_[link]; }

 private:
  std::vector<double> seconds_per_byte_;
  std::vector<Tier> tiers_;
};

// Adds up bytes link by link. Emptying it costs only as much as was added, so one sheet serves many demands.
class LoadSheet {
 public:
  explicit LoadSheet(const Links& links) : links_(links), bytes_(links.size()) {}

  void add(LinkId link, double bytes) {
    if (bytes <= 0) return;
    if (bytes_[link] == 0) used_.push_back(link);
    bytes_[link] += bytes;
  }
  bool empty() const { return used_.empty(); }
  // What was added, times `scale`. Leaves the sheet empty.
  Demand take(double scale);

 private:
  const Links& links_;
  std::vector<double> bytes_;
  std::vector<LinkId> used_;
};

// A row of equal bundles of cables, in one direction. Routing that spreads traffic loads a bundle's cables alike, so
// there the bundle is one link; where flows are pinned to paths, each cable is one.
class Trunks {
 public:
  Trunks() = default;
  Trunks(Links& links, std::int64_t count, int cables, Tier tier, DataRate cable_rate, bool pinned);

  void add(LoadSheet& sheet, int trunk, int cable, double bytes) const {
    sheet.add(first_ + trunk * width_ + (width_ > 1 ? cable : 0), bytes);
  }
  // Very many flows of `flow_bytes` each. Hashed (`seed` is not 0), they leave each cable a binomial share, drawn here.
  void spread(LoadSheet& sheet, int trunk, double bytes, double flow_bytes, std::uint64_t seed) const;

  // Slows one cable to `speed`, which is the same in every call; 0 kills it. A bundle that is one link loses that
  // much capacity, unless it is `sprayed`: then every cable gets as much as any other, and a slow one sets the pace.
  void fail(Links& links, int trunk, int cable, double speed, bool sprayed);
  bool dead(int trunk, int cable) const;
  int live_cables(int trunk) const;

 private:
  LinkId first_ = 0;
  int cables_ = 1, width_ = 1;
  bool pinned_ = false;
  bool failures_kill_ = false;
  std::map<int, std::vector<int>> failed_;  // cables, by trunk
};

// Throws the InputError for dead cables that leave some traffic no path.
[[noreturn]] void refuse_cut_fabric();

}  // namespace rackcast
