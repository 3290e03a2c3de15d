#pragma once

#include <array>
#include <vector>

#include "models/training/schedule/busiest_stage.hpp"
#include "models/training/search/trials.hpp"

namespace rackcast::training {

// The least that one micro-batch costs in each block, for one way to split a layer.
struct LayerTimes {
  std::array<ChunkCost, Block::most> blocks;
  std::array<Seconds, Block::most> kernels;  // of its busy time, what a slower GPU is sure to stretch
  Seconds model;                             // all of them
  Seconds quickest_layer;
  int layers = 0;
};

// Lower bounds on a step from its layers' passes alone. Plans that split a layer alike share its time, whatever their
// size and batch, so it is taken where it is least: with no weights to move, and in the smallest stage.
class LayerBounds {
 public:
  // The trials must be set up, and outlive it.
  LayerBounds(const Trials& trials, bool may_split_backward);

  // For any plan of that shape, under any schedule.
  const LayerTimes& of_shape(const Plan& shape, const Switches& switches) const;

  // The layers' work spread evenly over that many GPUs, for each sequence.
  Seconds spread(const LayerTimes& times, const Plan& shape, int gpus) const;
  // Whole layers dealt to the stages.
  Seconds placed(const LayerTimes& times, const Draft& draft) const;
  // The busiest stage's, each at the pace of its slowest GPU, after the pipeline has filled.
  Seconds ordered(const LayerTimes& times, const Draft& draft) const { return ordered(times, times, draft); }
  // The same for a whole plan, with its own size of stage, its schedule and what it recomputes.
  Seconds of_plan(const Draft& draft, const Switches& switches) const;

  // Over the speeds of all the GPUs, and never below 1.
  double fastest_gpu() const { return fastest_gpu_; }

 private:
  const LayerTimes& times_of(const Plan& plan, const Switches& switches, int stage_gpus) const;
  LayerTimes time_layers(const Plan& whole, const Plan& alike, const Switches& switches) const;
  // By stage, how many times as long its kernels take as a mean GPU's.
  const std::vector<double>& stretches(const Draft& draft) const;
  Seconds ordered(const LayerTimes& kept, const LayerTimes& recomputed, const Draft& draft) const;

  const Trials& trials_;
  bool may_split_backward_;
  double fastest_gpu_ = 1;
  Memo<14, LayerTimes> times_;
  Memo<1, std::vector<double>> speeds_;
  Memo<3, std::vector<double>> stretches_;
};

}  // namespace rackcast::training
