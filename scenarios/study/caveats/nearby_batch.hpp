#pragma once

#include <string>
#include <vector>

#include "models/training/search/plan_finder.hpp"
#include "scenarios/study/result.hpp"

namespace rackcast {

// Where a searched training job's batch divides its GPUs badly, and the options ask for it, looks for a quicker batch
// close by. `result` is what `finder` found for the job as `asked`; it takes the batch, and a warning if the gain is
// notable.
void note_nearby_batch(Result& result, const Scenario& asked, PlanFinder& finder, const EvaluateOptions& options);

// A sentence, where those batches would make another of the results the fastest or the cheapest.
void add_batch_caveat(std::vector<std::string>& sentences, const std::vector<Result>& results);

}  // namespace rackcast
