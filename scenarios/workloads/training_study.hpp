#pragma once

#include "scenarios/schema/scenario.hpp"
#include "scenarios/study/summary.hpp"

namespace rackcast {

struct TrainingOutcome {
  TrainingResult step;  // with the loader's stall, if any, as one more part
  Seconds low, high;    // the step time's 90% interval
  double tokens_per_s = 0;
  LoaderStall stall;
  bool searched = false;  // whether the plan was chosen rather than stated
};

// Replaces a request for a search, in `workload`, with the plan that was found.
TrainingOutcome evaluate_workload(TrainingWorkload& workload, const Scenario& scenario, const Profile& profile,
                                  const EvaluateOptions& options, Summary& summary);
// The second half of `evaluate_workload`, for a step that has been simulated already.
TrainingOutcome finish_training(TrainingResult step, TrainingWorkload& workload, const Scenario& scenario,
                                const Profile& profile, Summary& summary);

void add_outcome_json(Json& result, const TrainingOutcome& outcome, const Scenario& scenario);

}  // namespace rackcast
