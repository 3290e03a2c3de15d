#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "sim/demand.hpp"
#include "topologies/hardware/load_sheet.hpp"
#include "topologies/hardware/tiers.hpp"

namespace rackcast {

// Every directed link of a cluster. Few kinds of link differ in tier or rate, so each link holds only its kind.
class Links {
 public:
  // Adds `count` alike and returns the first.
  LinkId add(std::int64_t count, Tier tier, DataRate capacity);
  void slow_down(LinkId link, double speed);

  LinkId size() const { return static_cast<LinkId>(kind_of_.size()); }
  Tier tier(LinkId link) const { return kinds_[kind_of(link)].first; }
  double seconds_per_byte(LinkId link) const { return kinds_[kind_of(link)].second; }
  // The first link after `link` that differs from it in tier or rate, or `size`.
  LinkId end_of_alike(LinkId link) const;

 private:
  static constexpr LinkId page_links = 4096;
  static constexpr std::uint16_t mixed = 0xffff;

  std::uint16_t kind(Tier tier, double seconds_per_byte);
  std::uint16_t kind_of(LinkId link) const {
    const std::uint16_t common = kind_of_page_[static_cast<std::size_t>(link) / page_links];
    return common == mixed ? kind_of_[link] : common;
  }

  std::vector<std::pair<Tier, double>> kinds_;
  std::vector<std::uint16_t> kind_of_;
  std::vector<std::uint16_t> kind_of_page_;  // or `mixed`; it stays in the cache however many links there are
};

// A row of equal bundles of cables, in one direction. Routing that spreads traffic loads a bundle's cables alike, so
// there the bundle is one link; where flows are pinned to paths, each cable is one.
class Trunks {
 public:
  Trunks() = default;
  Trunks(Links& links, std::int64_t count, int cables, Tier tier, DataRate cable_rate, bool pinned);

  LinkId link(int trunk, int cable) const { return first_ + trunk * width_ + (width_ > 1 ? cable : 0); }
  void add(LoadSheet& sheet, int trunk, int cable, double bytes) const { sheet.add(link(trunk, cable), bytes); }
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
