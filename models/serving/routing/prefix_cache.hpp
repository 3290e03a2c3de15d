#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <span>
#include <unordered_map>

namespace rackcast {

// The blocks of earlier prompts that one attention rank still holds. Those longest unused make room for new ones.
class PrefixCache {
 public:
  // Both in the cache's slots.
  PrefixCache(double room, double block_size) : room_(room), block_size_(block_size) {}

  // How many of the prompt's leading blocks are there.
  int find(std::span<const std::uint32_t> blocks) const;
  // Stores a request: its prompt's blocks, and `unshared` slots of its answer, which take room but are never found.
  void store(std::span<const std::uint32_t> blocks, double unshared);

 private:
  struct Entry {
    std::optional<std::uint32_t> block;
    double size;
  };

  double room_;
  double block_size_;
  double held_ = 0;
  std::list<Entry> by_use_;  // the latest first
  std::unordered_map<std::uint32_t, std::list<Entry>::iterator> places_;
};

}  // namespace rackcast
