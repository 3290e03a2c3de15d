#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace rackcast {

// Every `count`th piece of a study's work, from piece `index`.
struct Shard {
  int index = 1;  // from 1
  int count = 1;

  // Pieces are numbered from 0.
  bool has(std::size_t piece) const {
    return piece % static_cast<std::size_t>(count) + 1 == static_cast<std::size_t>(index);
  }
  std::size_t share_of(std::size_t pieces) const {
    return (pieces + static_cast<std::size_t>(count - index)) / static_cast<std::size_t>(count);
  }
  std::string text() const { return std::to_string(index) + "/" + std::to_string(count); }
};

constexpr int most_shards = 100'000;

// "I/N". Throws InputError.
Shard parse_shard(std::string_view text);

}  // namespace rackcast
