#pragma once

#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "models/training/span/dealing.hpp"
#include "models/training/span/span.hpp"
#include "models/training/step/step_model.hpp"

namespace rackcast::training {

// A job's setup on each of its kinds; null for those that it does not use.
using KindSetups = std::span<const JobSetup* const>;

// A step's model on several kinds of node, with the parts that it refers to.
class SpannedStep {
 public:
  SpannedStep(KindSetups setups, const Plan& plan, const StageDeal& deal);
  SpannedStep(const SpannedStep&) = delete;
  SpannedStep& operator=(const SpannedStep&) = delete;

  StepModel model() const;
  // Under the setups' options, with everything that a report needs.
  SpannedPlan simulate() const;

 private:
  struct OnKind {
    OnKind(const JobSetup& setup, const Plan& plan, const BlockCounts& used)
        : share(setup.blueprint, plan), shapes(setup, plan), blocks(setup, share, shapes, used) {}
    RankShare share;
    AxisShapes shapes;
    Blocks blocks;
  };

  StageDeal deal_;
  PipelineLayout layout_;
  std::deque<OnKind> parts_;
  std::vector<StageKind> kinds_;
};

// What a micro-batch costs on one kind of node, forward and back.
struct KindCost {
  Seconds layer;  // a mean one
  Seconds embedding, head;
};

// By stage, for `kinds` by stage and `costs` by kind.
std::vector<StageCost> stage_costs(const Plan& plan, const TrainingJob& job, std::span<const int> kinds,
                                   std::span<const KindCost> costs);

// The layers of `asked` where it states them, and otherwise dealt by `costs` within each kind's memory.
DealtLayers deal_layers(KindSetups setups, const Plan& plan, const StageDeal& asked, std::span<const KindCost> costs);

// `options`, for the job on those nodes.
SimulationOptions on_nodes(SimulationOptions options, const std::shared_ptr<const Allocation>& nodes);
// An ordinary plan on one of the kinds.
SpannedPlan on_one_kind(FoundPlan found, int kind);

// Throws InputError where the stated kinds or layers do not suit the plan.
void check_deal(const StageDeal& asked, const Plan& plan, const TrainingJob& job, const NodesByKind& nodes);

}  // namespace rackcast::training
