#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "models/training/step/step_model.hpp"
#include "models/training/training.hpp"

// A step's time is the median over the setup's hash seeds, so that none hangs on one lucky hash.
namespace rackcast::training {

// The median of a lower bound `under` each hash. Once it is sure to exceed `to_beat`, any time that does.
Seconds bound_over_hashes(const StepModel& step, Seconds to_beat, const std::function<Seconds(std::uint64_t)>& under);
// Such a bound; see FoldLevel.
Seconds sketched_step_time(const StepModel& step, Seconds to_beat);

// What a search ranks plans by. It affords less unfolding than `simulate_plan`.
struct SearchedStep {
  Seconds time;
  std::shared_ptr<const TrainingResult> result;  // that of `simulate_step`, where more unfolding would change nothing
};
SearchedStep searched_step(const StepModel& step);
// The same, but only where it takes little longer than a sketch.
std::optional<SearchedStep> searched_step_if_quick(const StepModel& step);

// The step under the setup's options, with everything that a report needs.
TrainingResult simulate_plan(const JobSetup& setup, const Plan& plan);
// The same of a step that is laid out already. Its `memory` is that of the kind of node that has least room left.
TrainingResult simulate_step(const StepModel& step);
// The fullest GPU among those of one of its kinds.
TrainingMemory memory_of_kind(const StepModel& step, int kind);

}  // namespace rackcast::training
