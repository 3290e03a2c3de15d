#pragma once

#include <vector>

#include "models/training/work/blocks.hpp"

namespace rackcast::training {

// Everything about a step that holds for any placement, hash or folding.
struct StepModel {
  const JobSetup& setup;
  const RankShare& share;
  const AxisShapes& shapes;
  const Blocks& blocks;
  const PipelineLayout& layout;

  const Plan& plan() const { return share.plan; }
  const Schedule& schedule() const { return layout.schedule; }
  Weights held_by(int stage) const { return share.held(layout.stages[stage]); }
  Weights trained_by(int stage) const { return share.trained(layout.stages[stage]); }
  // The type of layer that tells most about the step: one with experts, or else the commonest.
  Block main_layer() const;

  // The collectives that bring `weights` to a rank, and that sum their gradients. Copies across shard groups are
  // summed only when `last`.
  std::vector<Exchange> gathers(Weights weights) const;
  std::vector<Exchange> reductions(Weights weights, bool last) const;
  // Weights of the smallest gather or reduction worth a call of its own.
  double bucket_size() const;

  // Blocks run at the pace of a stage's slowest GPU. One stage holds the slowest of the job, and lags by this more.
  double further_lag(int stage) const;
  Call send() const;
  bool sends_block() const;
  Seconds pass_gap() const;

  // No simulation of the step on GPUs of normal speed, is quicker.
  Seconds least_step_time() const;
};

// A step's model with the parts that it refers to.
struct PlannedStep {
  PlannedStep(const JobSetup& setup, const Plan& plan)
      : share(setup.blueprint, plan),
        layout(setup.blueprint.layout(plan)),
        shapes(setup, plan),
        blocks(setup, share, shapes, layout.whole),
        model{setup, share, shapes, blocks, layout} {}
  PlannedStep(const PlannedStep&) = delete;
  PlannedStep& operator=(const PlannedStep&) = delete;

  RankShare share;
  const PipelineLayout& layout;
  AxisShapes shapes;
  Blocks blocks;
  StepModel model;
};

}  // namespace rackcast::training
