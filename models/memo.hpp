#pragma once

// GCC 12 warns of paths through this map that TBB never takes.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Warray-bounds"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#endif
#include <tbb/concurrent_unordered_map.h>
#pragma GCC diagnostic pop

#include <array>
#include <cstdint>
#include <memory>
#include <tuple>
#include <utility>

#include "sim/random.hpp"

namespace rackcast {

// Results of a pure function, for any number of threads. Finding one takes no lock, so two threads may both work out a
// new one, of which the first is kept. Results stay where they are for as long as this lives.
template <std::size_t Numbers, class Value>
class Memo {
 public:
  using Key = std::array<std::int64_t, Numbers>;

  template <class Make>
  const Value& of(const Key& key, const Make& make) const {
    if (const auto known = kept_.find(key); known != kept_.end()) return known->second.value;
    return kept_.emplace(std::piecewise_construct, std::tie(key), std::tie(make)).first->second.value;
  }

 private:
  // Builds the value in its place, since some cannot move.
  struct Kept {
    template <class Make>
    explicit Kept(const Make& make) : value(make()) {}
    Value value;
  };
  struct Hash {
    std::size_t operator()(const Key& key) const {
      std::uint64_t sum = 0;
      for (const std::int64_t number : key) sum = sum * 1'000'003 + static_cast<std::uint64_t>(number);
      return mix(sum, 0);
    }
  };

  // The standard allocator, since the sanitizers cannot see into TBB's.
  mutable tbb::concurrent_unordered_map<Key, Kept, Hash, std::equal_to<>, std::allocator<std::pair<const Key, Kept>>>
      kept_;
};

}  // namespace rackcast
