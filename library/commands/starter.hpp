#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "library/commands/context.hpp"

namespace rackcast::command {

constexpr int most_starter_gpus = 100'000'000;
constexpr int most_starter_gpus_per_node = 1024;
constexpr std::size_t most_starter_files = 64;

// The flags of `init`. Whatever is empty is read from the files, or else takes its usual value.
struct StarterChoices {
  std::string model, gpu;
  std::optional<std::int64_t> gpus, gpus_per_node;
  std::string technology, sequence_length, global_batch, tokens;
  std::vector<std::string> from{};      // job, cluster and model files, logs, traces, price sheets and profiles
  std::optional<std::int64_t> nodes{};  // in place of `gpus`
  bool search = false;                  // whether the base scenario searches for a plan, where the files state one
  std::string output{};  // where the text will stand: files are named from its folder, and ".yaml" asks for YAML

  bool sizes_the_cluster() const { return gpus || nodes; }
};

// A commented scenario, with the context's overrides. It is read back first, so that a bad choice is refused rather
// than written down. What the user must know of the files goes to the context's notices, as well as into the text.
std::string init(const StarterChoices& choices, const Context& context);

}  // namespace rackcast::command
