#include "tools/cli/options.hpp"

#include <fmt/core.h>

#include <charconv>

#include "sim/error.hpp"

namespace rackcast {

std::uint64_t whole_number(std::string_view flag, const std::string& text, std::uint64_t usual, std::uint64_t least,
                           std::uint64_t most) {
  if (text.empty()) return usual;
  std::uint64_t value = 0;
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, value);
  if (parsed.ptr != end || parsed.ec != std::errc() || value < least || value > most) {
    refuse(std::string(flag), text, "this is not a value that the flag takes",
           fmt::format("give a whole number from {} to {}", least, most));
  }
  return value;
}

// A result's scenario holds its seed as a JSON number, which is exact only so far.
std::uint64_t seed_of(const Options& options) { return whole_number("--seed", options.seed, 1, 0, 1ULL << 53U); }

int threads_of(const Options& options) {
  return static_cast<int>(whole_number("--threads", options.threads, 0, 0, 4096));
}

}  // namespace rackcast
