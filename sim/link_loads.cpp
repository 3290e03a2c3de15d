#include "sim/link_loads.hpp"

#include <algorithm>

namespace rackcast {
namespace {

template <class Sum>
void add_blocks(std::span<const std::uint16_t> counts, Sum weight, Sum* sums) {
  for (std::size_t first = 0; first < counts.size(); first += CountedLoads::block) {
    const std::uint16_t* block = counts.data() + first;
    Sum* own = sums + first;
    for (std::size_t index = 0; index < CountedLoads::block; ++index) own[index] += weight * block[index];
  }
}

}  // namespace

std::uint16_t CountedLoads::most_between(LinkId from, LinkId to) const {
  const std::uint16_t* at = counts.data() + (std::clamp(from, first, end()) - first);
  const std::uint16_t* stop = counts.data() + (std::clamp(to, first, end()) - first);
  std::uint16_t found = 0;
  for (; stop - at >= std::ptrdiff_t{block}; at += block) {
    for (std::size_t index = 0; index < block; ++index) found = at[index] > found ? at[index] : found;
  }
  for (; at < stop; ++at) found = std::max(found, *at);
  return found;
}

void add_counts(std::span<const std::uint16_t> counts, float weight, float* sums) { add_blocks(counts, weight, sums); }
void add_counts(std::span<const std::uint16_t> counts, double weight, double* sums) {
  add_blocks(counts, weight, sums);
}

}  // namespace rackcast
