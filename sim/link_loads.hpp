#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace rackcast {

using LinkId = std::int32_t;

struct LinkLoad {
  LinkId link = 0;
  double seconds_per_byte = 0;  // the transfer's flows on this link, over the link's capacity
};

// Loads on most links of a large fabric, as whole multiples of one small load: two bytes a link in place of sixteen.
struct CountedLoads {
  // Loops over this many counts at once become vector instructions.
  static constexpr std::size_t block = 64;

  LinkId first = 0;
  std::vector<std::uint16_t> counts;  // by link from `first` on, in whole blocks
  double unit = 0;                    // seconds a byte, for each count
  std::uint16_t most = 0;

  LinkId end() const { return first + static_cast<LinkId>(counts.size()); }
  double seconds_per_byte(LinkId link) const { return link < first || link >= end() ? 0 : counts[link - first] * unit; }
  // The largest count on the links from `from` up to `to`.
  std::uint16_t most_between(LinkId from, LinkId to) const;
};

// Adds each of `counts`, times `weight`, to its place in `sums`. There are whole blocks of them.
void add_counts(std::span<const std::uint16_t> counts, float weight, float* sums);
void add_counts(std::span<const std::uint16_t> counts, double weight, double* sums);

// A transfer's load on each link that it crosses. A link is listed or counted, never both, and iterating gives either.
class LinkLoads {
 public:
  class Iterator {
   public:
    using value_type = LinkLoad;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    Iterator(const LinkLoads& loads, std::size_t place) : loads_(&loads), place_(place) { skip_idle_links(); }

    LinkLoad operator*() const {
      if (place_ < loads_->listed_.size()) return loads_->listed_[place_];
      const LinkId link = loads_->counted_->first + static_cast<LinkId>(place_ - loads_->listed_.size());
      return {link, loads_->counted_->seconds_per_byte(link)};
    }
    Iterator& operator++() {
      ++place_;
      skip_idle_links();
      return *this;
    }
    Iterator operator++(int) { return std::exchange(*this, Iterator(*loads_, place_ + 1)); }
    bool operator==(const Iterator& other) const { return place_ == other.place_; }

   private:
    void skip_idle_links() {
      if (!loads_->counted_ || place_ < loads_->listed_.size()) return;
      while (place_ < loads_->places() && loads_->counted_->counts[place_ - loads_->listed_.size()] == 0) ++place_;
    }

    const LinkLoads* loads_ = nullptr;
    std::size_t place_ = 0;  // the listed loads, and then the counts
  };
  using value_type = LinkLoad;

  LinkLoads() = default;
  LinkLoads(std::initializer_list<LinkLoad> listed) : listed_(listed) {}
  explicit LinkLoads(std::vector<LinkLoad> listed, std::shared_ptr<const CountedLoads> counted = nullptr)
      : listed_(std::move(listed)), counted_(std::move(counted)) {}

  Iterator begin() const { return {*this, 0}; }
  Iterator end() const { return {*this, places()}; }
  bool empty() const { return begin() == end(); }
  void push_back(const LinkLoad& load) { listed_.push_back(load); }

  // For loops that must be quick on a large fabric.
  const std::vector<LinkLoad>& listed() const { return listed_; }
  std::vector<LinkLoad>& listed() { return listed_; }
  // Null where all are listed. Those of one hardware cover the same links.
  const CountedLoads* counted() const { return counted_.get(); }

 private:
  std::size_t places() const { return listed_.size() + (counted_ ? counted_->counts.size() : 0); }

  std::vector<LinkLoad> listed_;
  std::shared_ptr<const CountedLoads> counted_;
};

// Adds `weights[i]` times the counted loads of `loads[i]` to `by_link`, which reaches to the end of their last block.
template <class Sum>
void add_counted_loads(std::span<const CountedLoads* const> loads, std::span<const double> weights,
                       std::vector<Sum>& by_link) {
  // A stretch of the sums stays in the cache while all are added to it.
  constexpr std::size_t stretch = 32 * CountedLoads::block;
  for (std::size_t from = 0; !loads.empty() && from < loads.front()->counts.size(); from += stretch) {
    for (std::size_t index = 0; index < loads.size(); ++index) {
      const std::span rest = std::span(loads[index]->counts).subspan(from);
      add_counts(rest.size() > stretch ? rest.first(stretch) : rest,
                 static_cast<Sum>(weights[index] * loads[index]->unit), &by_link[loads[index]->first + from]);
    }
  }
}

}  // namespace rackcast
