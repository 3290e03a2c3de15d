#pragma once

#include "models/training/step/step_model.hpp"
#include "models/training/training.hpp"

// A step's time is the median over the setup's hash seeds, so that none hangs on one lucky hash.
namespace rackcast::training {

// A lower bound; see FoldLevel. Once it is sure to exceed `to_beat`, any time that does.
Seconds sketched_step_time(const StepModel& step, Seconds to_beat);

// What a search ranks plans by. It affords less unfolding than `simulate_plan`.
Seconds searched_step_time(const StepModel& step);

// The step under the setup's options, with everything that a report needs.
TrainingResult simulate_plan(const JobSetup& setup, const Plan& plan);

}  // namespace rackcast::training
