#pragma once

#include <array>
#include <map>
#include <utility>

#include "models/training/schedule/busiest_stage.hpp"
#include "models/training/search/trials.hpp"

namespace rackcast::training {

// The least that one micro-batch costs in each block, for one way to split a layer.
struct LayerTimes {
  std::array<ChunkCost, Block::most> blocks;
  Seconds model;  // all of them
  Seconds quickest_layer;
  int layers = 0;
};

// Lower bounds on a step from its layers' passes alone. Plans that split a layer alike share its time, whatever their
// size and batch, so it is taken where it is least: with no weights to move, and in the smallest stage.
class LayerBounds {
 public:
  // Both must outlive it.
  LayerBounds(const PlanSpace& space, Trials& trials) : space_(space), trials_(trials) {}

  // For any plan of that shape, under any schedule.
  const LayerTimes& of_shape(const Plan& shape, const Switches& switches);

  // The layers' work spread evenly over that many GPUs, for each sequence.
  static Seconds spread(const LayerTimes& times, const Plan& shape, int gpus);
  // Whole layers dealt to the stages.
  static Seconds placed(const LayerTimes& times, const Draft& draft);
  // The busiest stage's, after the pipeline has filled.
  static Seconds ordered(const LayerTimes& times, const Draft& draft, const PipelineLayout& layout);
  // The same for a whole plan, with its own size of stage, its schedule and what it recomputes.
  Seconds of_plan(const Draft& draft, const Switches& switches);

 private:
  const LayerTimes& times_of(const Plan& plan, const Switches& switches, int stage_gpus);

  const PlanSpace& space_;
  Trials& trials_;
  std::map<std::pair<Plan, Switches>, LayerTimes> times_;
};

}  // namespace rackcast::training
