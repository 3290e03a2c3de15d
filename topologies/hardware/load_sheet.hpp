#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sim/demand.hpp"

namespace rackcast {

class Links;

struct LinkBytes {
  LinkId link;
  double bytes;
};

// Adds up bytes link by link. Emptying it costs only as much as was added, so one sheet serves many demands.
//
// On large hardware the sums start in a small hash table, which stays in the cache, and move to an array by link only
// once a demand outgrows it.
class LoadSheet {
 public:
  explicit LoadSheet(const Links& links);

  void add(LinkId link, double bytes);
  void add(std::span<const LinkBytes> many);
  // Starts fetching the link's sum, for an `add` that will follow.
  void expect(LinkId link) const {
    if (counting_) {
      __builtin_prefetch(&counted_.counts[link - counted_.first]);
    } else if (hashed_links_.empty()) {
      __builtin_prefetch(&bytes_[link]);
    }
  }
  // Until `stop_counting`, `add` takes only links from `first` on, and whole numbers of `unit_bytes` in place of bytes.
  // Returns false, and does not start, where this demand has already been counted in another unit.
  bool start_counting(LinkId first, double unit_bytes);
  void stop_counting() { counting_ = false; }

  bool empty() const { return used_count_ == 0 && counted_.counts.empty(); }
  // What was added, times `scale`. Each leaves the sheet empty, and the second is for a sheet that has counted nothing.
  Demand take(double scale);
  std::vector<LinkLoad> take_list(double scale);

 private:
  static constexpr unsigned hash_bits = 12;
  static constexpr LinkId no_link = -1;

  void list(LinkId link, double bytes);
  LinkId hashed_place(LinkId link);
  void make_room();
  void list_count(LinkId link);
  void find_odd_links();

  const Links& links_;
  std::vector<double> bytes_;         // by place
  std::vector<LinkId> hashed_links_;  // by place; empty where a link's place is its number
  std::vector<LinkId> used_;          // places, in the order of their first bytes
  std::size_t used_count_ = 0;
  CountedLoads counted_;
  double unit_bytes_ = 0;
  bool counting_ = false;
  double usual_ = 0;               // seconds a byte on most of the counted links
  std::vector<LinkId> odd_links_;  // those of them with another rate
};

}  // namespace rackcast
