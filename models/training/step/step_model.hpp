#pragma once

#include <span>
#include <vector>

#include "models/training/work/blocks.hpp"

namespace rackcast::training {

// The stages from `first_stage` on that stand on one kind of node. Their GPUs are numbered from that stage's first.
struct StageKind {
  const JobSetup& setup;
  const RankShare& share;
  const AxisShapes& shapes;
  const Blocks& blocks;
  int first_stage = 0;
};

// Everything about a step that holds for any placement, hash or folding.
struct StepModel {
  const JobSetup& setup;
  const RankShare& share;
  const AxisShapes& shapes;
  const Blocks& blocks;
  const PipelineLayout& layout;
  // Of a job that spans kinds of node, all but the first stage's, which the members above describe.
  std::span<const StageKind> later_kinds{};

  int kinds() const { return 1 + static_cast<int>(later_kinds.size()); }
  StageKind kind(int index) const {
    return index == 0 ? StageKind{setup, share, shapes, blocks} : later_kinds[index - 1];
  }
  int kind_of(int stage) const {
    int index = 0;
    while (index + 1 < kinds() && later_kinds[index].first_stage <= stage) ++index;
    return index;
  }
  StageKind on(int stage) const { return kind(kind_of(stage)); }
  int end_stage(int index) const { return index + 1 < kinds() ? later_kinds[index].first_stage : plan().pipeline; }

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

  double further_lag(int stage) const;
  // Whether replicas wait for one another in every layer, and not only at the end of the step.
  bool couples_replicas() const;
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
