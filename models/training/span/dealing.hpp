#pragma once

#include <functional>
#include <span>
#include <vector>

#include "models/training/schedule/chunks.hpp"

namespace rackcast::training {

// What a micro-batch costs a stage, forward and back.
struct StageCost {
  Seconds layer;
  Seconds fixed;  // its embedding, or its head and multi-token prediction
};

// Layers for each stage, from `fewest` to `most`, such that the slowest stage is as quick as can be: each layer in turn
// goes to the stage that would then end first. At 1 s and 3 s a layer, two stages share 8 layers as 6 and 2.
// Empty where `most` leaves too little room.
std::vector<int> deal_by_speed(std::span<const StageCost> costs, int layers, std::span<const int> fewest,
                               std::span<const int> most);

struct DealtLayers {
  std::vector<int> chunks;  // layers of each
  bool fits = false;
  bool held_by_memory = false;  // whether some stage has fewer than its speed asks for
};

// The same for a plan's chunks, where `fill(layout, stage)` is the share of a stage's usable memory that it needs.
// Where no deal fits, it is the one by speed.
DealtLayers deal_within_memory(const layers::LayerStack& stack, const Plan& plan, const Schedule& schedule,
                               std::span<const StageCost> costs,
                               const std::function<double(const PipelineLayout&, int)>& fill);

}  // namespace rackcast::training
