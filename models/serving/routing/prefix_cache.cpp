#include "models/serving/routing/prefix_cache.hpp"

#include <algorithm>
#include <ranges>

namespace rackcast {

int PrefixCache::find(std::span<const std::uint32_t> blocks) const {
  const auto held = [&](std::uint32_t block) { return places_.contains(block); };
  return static_cast<int>(std::ranges::find_if_not(blocks, held) - blocks.begin());
}

void PrefixCache::store(std::span<const std::uint32_t> blocks, double unshared) {
  if (unshared > 0) by_use_.push_front({std::nullopt, unshared});
  held_ += unshared;
  // From the end, so that a prompt loses its last blocks first.
  for (const std::uint32_t block : std::views::reverse(blocks)) {
    const auto [place, fresh] = places_.try_emplace(block);
    if (fresh) {
      place->second = by_use_.insert(by_use_.begin(), {block, block_size_});
      held_ += block_size_;
    } else {
      by_use_.splice(by_use_.begin(), by_use_, place->second);
    }
  }
  for (; held_ > room_ && !by_use_.empty(); by_use_.pop_back()) {
    const Entry& oldest = by_use_.back();
    held_ -= oldest.size;
    if (oldest.block) places_.erase(*oldest.block);
  }
}

}  // namespace rackcast
