#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "library/commands/context.hpp"

namespace rackcast::command {

constexpr int most_starter_gpus = 100'000'000;
constexpr int most_starter_gpus_per_node = 1024;

// The flags of `init`. Whatever is empty takes its usual value.
struct StarterChoices {
  std::string model, gpu;
  std::optional<std::int64_t> gpus, gpus_per_node;
  std::string technology, sequence_length, global_batch, tokens;
  std::vector<std::string> from{};  // job, cluster and model files, logs and price sheets; the flags win over them
};

// A commented scenario. It is read back first, so that a bad choice is refused rather than written down.
std::string init(const StarterChoices& choices, const Context& context);

}  // namespace rackcast::command
