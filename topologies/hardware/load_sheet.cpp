#include "topologies/hardware/load_sheet.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <memory>
#include <utility>

#include "sim/arithmetic.hpp"
#include "sim/large_array.hpp"
#include "topologies/hardware/links.hpp"

namespace rackcast {
namespace {

// An array of this many sums still fits the cache.
constexpr LinkId most_links_without_hashing = 1 << 15;

// The rate that the most links from `first` on have, in seconds a byte.
double usual_seconds_per_byte(const Links& links, LinkId first) {
  std::map<double, LinkId> counts;
  for (LinkId link = first, end = 0; link < links.size(); link = end) {
    end = links.end_of_alike(link);
    counts[links.seconds_per_byte(link)] += end - link;
  }
  return std::ranges::max_element(counts, {}, &std::pair<const double, LinkId>::second)->first;
}

}  // namespace

LoadSheet::LoadSheet(const Links& links) : links_(links) {
  if (links.size() > most_links_without_hashing) hashed_links_.assign(1U << hash_bits, no_link);
  bytes_.resize(hashed_links_.empty() ? links.size() : hashed_links_.size());
}

inline LinkId LoadSheet::hashed_place(LinkId link) {
  std::uint32_t place = static_cast<std::uint32_t>(link) * 0x9e3779b1U >> (32 - hash_bits);
  while (hashed_links_[place] != link && hashed_links_[place] != no_link) place = (place + 1) % (1U << hash_bits);
  hashed_links_[place] = link;
  return static_cast<LinkId>(place);
}

inline void LoadSheet::list(LinkId link, double bytes) {
  if (bytes <= 0) return;
  if (used_count_ == used_.size()) make_room();
  const LinkId place = hashed_links_.empty() ? link : hashed_place(link);
  // Without a branch on the old sum, the processor can wait for several of them at once.
  used_[used_count_] = place;
  used_count_ += bytes_[place] == 0 ? 1 : 0;
  bytes_[place] += bytes;
}

void LoadSheet::make_room() {
  used_.resize(std::max<std::size_t>(64, 2 * used_.size()));
  if (hashed_links_.empty() || 2 * used_.size() <= hashed_links_.size()) return;
  std::vector<double> by_link = large_array<double>(links_.size());
  for (LinkId& place : std::span(used_).first(used_count_)) {
    by_link[hashed_links_[place]] = bytes_[place];
    place = hashed_links_[place];
  }
  bytes_ = std::move(by_link);
  hashed_links_.clear();
}

bool LoadSheet::start_counting(LinkId first, double unit_bytes) {
  if (counted_.counts.empty()) {
    const auto blocks = divide_up(static_cast<std::size_t>(links_.size() - first), CountedLoads::block);
    counted_ = {first, large_array<std::uint16_t>(blocks * CountedLoads::block)};
    unit_bytes_ = unit_bytes;
  }
  counting_ = unit_bytes == unit_bytes_;
  return counting_;
}

void LoadSheet::add(LinkId link, double bytes) {
  if (!counting_) return list(link, bytes);
  const LinkBytes one{link, bytes};
  add({&one, 1});
}

void LoadSheet::add(std::span<const LinkBytes> many) {
  if (!counting_) {
    for (const auto& [link, bytes] : many) list(link, bytes);
    return;
  }
  std::uint16_t* counts = counted_.counts.data();
  const LinkId first = counted_.first;
  for (const auto& [link, units] : many) {
    const std::int64_t sum = counts[link - first] + static_cast<std::int64_t>(units);
    if (sum <= std::numeric_limits<std::uint16_t>::max()) {
      counts[link - first] = static_cast<std::uint16_t>(sum);
    } else {
      list(link, units * unit_bytes_);
    }
  }
}

void LoadSheet::list_count(LinkId link) {
  list(link, std::exchange(counted_.counts[link - counted_.first], 0) * unit_bytes_);
}

std::vector<LinkLoad> LoadSheet::take_list(double scale) {
  std::vector<LinkLoad> loads(used_count_);
  for (std::size_t index = 0; index < used_count_; ++index) {
    const LinkId place = used_[index];
    const LinkId link = hashed_links_.empty() ? place : std::exchange(hashed_links_[place], no_link);
    loads[index] = {link, std::exchange(bytes_[place], 0) * scale * links_.seconds_per_byte(link)};
  }
  used_count_ = 0;
  return loads;
}

Demand LoadSheet::take(double scale) {
  if (counted_.counts.empty()) return {LinkLoads(take_list(scale))};
  // A link is listed instead where it has listed bytes as well, or a rate of its own.
  for (std::size_t index = 0; index < used_count_; ++index) {
    const LinkId link = hashed_links_.empty() ? used_[index] : hashed_links_[used_[index]];
    if (link >= counted_.first) list_count(link);
  }
  if (usual_ == 0) find_odd_links();
  for (const LinkId link : odd_links_) list_count(link);
  counted_.unit = unit_bytes_ * scale * usual_;
  counted_.most = counted_.most_between(counted_.first, counted_.end());
  return {LinkLoads(take_list(scale), std::make_shared<const CountedLoads>(std::exchange(counted_, {})))};
}

void LoadSheet::find_odd_links() {
  usual_ = usual_seconds_per_byte(links_, counted_.first);
  for (LinkId link = counted_.first; link < links_.size();) {
    const LinkId end = links_.end_of_alike(link);
    if (links_.seconds_per_byte(link) == usual_) link = end;
    for (; link < end; ++link) odd_links_.push_back(link);
  }
}

}  // namespace rackcast
