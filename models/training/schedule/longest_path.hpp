#pragma once

#include <array>
#include <vector>

#include "models/training/schedule/schedule.hpp"
#include "sim/quantity.hpp"

namespace rackcast::training {

// How long each part of a pipeline takes, where nothing slows anything else.
struct PathTimes {
  struct OfChunk {
    std::array<Seconds, PassKind::count> passes;
    Seconds onward, back;  // its sends
  };
  struct OfStage {
    Seconds before, after;  // its first pass, and its last
  };
  std::vector<OfChunk> chunks;
  std::vector<OfStage> stages{};
  bool sends_block = false;  // whether a stage waits for its own sends
};

// When the last stage is done, if each runs its passes in order, and each pass starts as soon as its input is there.
Seconds longest_path(const Schedule& schedule, int micro_batches, const PathTimes& times);

}  // namespace rackcast::training
