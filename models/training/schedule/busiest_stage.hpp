#pragma once

#include <algorithm>
#include <vector>

#include "models/training/schedule/schedule.hpp"
#include "sim/quantity.hpp"

namespace rackcast::training {

// The least that one micro-batch costs in one chunk.
struct ChunkCost {
  Seconds there;  // from its input's arrival to its output's arrival at the next chunk
  Seconds back;   // the same for gradients
  Seconds busy;   // that its stage can do nothing else, both ways together
};

// No schedule beats its busiest stage. A stage's first pass is its earliest chunk's, which the first micro-batch must
// reach. Unless weights' gradients are left for later, so is its last, whose result must go all the way back.
// `cost_of(chunk)` gives a ChunkCost, and `counted_twice` is a send that both the last pass and the way back include.
template <class CostOf>
Seconds busiest_stage_time(const Plan& plan, const Schedule& schedule, double micro_batches, CostOf cost_of,
                           Seconds counted_twice = {}) {
  const bool drains = !schedule_kind(plan).splits_backward;
  std::vector<Seconds> totals(plan.pipeline);
  Seconds lead;
  for (int chunk = 0; chunk < plan.pipeline * plan.virtual_stages; ++chunk) {
    const ChunkCost cost = cost_of(chunk);
    Seconds& total = totals[schedule.stage_of(chunk)];
    if (schedule.slot_of(chunk) == 0 && chunk > 0) total = lead - (drains ? counted_twice : Seconds{});
    total += cost.busy * micro_batches;
    lead += cost.there + (drains ? cost.back : Seconds{});
  }
  return *std::ranges::max_element(totals);
}

}  // namespace rackcast::training
