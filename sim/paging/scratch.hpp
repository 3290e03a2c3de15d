#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

namespace rackcast {

// Room for bytes that are too many to keep in memory. Both calls throw std::system_error where they fail.
class Scratch {
 public:
  Scratch() = default;
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  virtual ~Scratch() = default;

  // Only what has been written.
  virtual void read(std::uint64_t offset, std::span<char> bytes) const = 0;
  virtual void write(std::uint64_t offset, std::string_view bytes) = 0;
};

using OpenScratch = std::function<std::unique_ptr<Scratch>()>;

}  // namespace rackcast
