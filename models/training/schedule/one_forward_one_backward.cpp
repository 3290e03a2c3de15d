// One forward, one backward (1F1B), interleaved over a stage's chunks as in Megatron-LM.

#include <algorithm>

#include "models/training/schedule/looped.hpp"
#include "models/training/schedule/schedule.hpp"

namespace rackcast::training {
namespace {

std::vector<Pass> alternating_order(const Plan& plan, int stage, std::int64_t micro_batches, std::size_t enough) {
  Rounds forward(plan, stage, micro_batches, Phase::forward);
  Rounds backward(plan, stage, micro_batches, Phase::backward);
  const std::int64_t each_way = micro_batches * plan.virtual_stages;
  const std::int64_t later_stages = plan.pipeline - 1 - stage;
  const std::int64_t filling = plan.virtual_stages == 1 ? later_stages : 2 * later_stages + forward.before_last_chunk();
  // One more forward pass, so that no backward pass needs the result of the one that it is paired with.
  const std::int64_t warm_up = std::min(each_way, filling + (plan.overlap_experts ? 1 : 0));
  std::vector<Pass> passes;
  passes.reserve(std::min(enough, static_cast<std::size_t>(2 * each_way)) + 1);
  for (std::int64_t index = 0; index < each_way + warm_up && passes.size() < enough; ++index) {
    const bool paired = plan.overlap_experts && index >= warm_up && index < each_way;
    if (index < each_way) passes.push_back(forward.next(paired));
    if (index >= warm_up) passes.push_back(backward.next(paired));
  }
  return passes;
}

}  // namespace

const ScheduleKind one_forward_one_backward{
    .stage_of = looped_stage_of, .order = alternating_order, .round_length = looped_round_length, .can_pair = true};

}  // namespace rackcast::training
