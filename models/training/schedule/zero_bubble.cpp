// ZB1P, also called ZB-H1, interleaved as in PyTorch's ScheduleInterleavedZeroBubble. It is 1F1B with every backward
// pass split, where stage s runs its weight-gradient passes s turns late. Input gradients so reach the first stage
// sooner, and the late passes fill the time in which the pipeline drains.

#include <algorithm>

#include "models/training/schedule/looped.hpp"
#include "models/training/schedule/schedule.hpp"

namespace rackcast::training {
namespace {

std::vector<Pass> late_weights_order(const Plan& plan, int stage, std::int64_t micro_batches, std::size_t enough) {
  Rounds forward(plan, stage, micro_batches, Phase::forward);
  Rounds inputs(plan, stage, micro_batches, Phase::input_gradient);
  Rounds weights(plan, stage, micro_batches, Phase::weight_gradient);
  const std::int64_t each = micro_batches * plan.virtual_stages;
  const std::int64_t first_input = std::min(each, plan.pipeline - 1 - stage + forward.before_last_chunk());
  const std::int64_t first_weight = first_input + stage;
  std::vector<Pass> passes;
  passes.reserve(std::min(enough, static_cast<std::size_t>(3 * each)) + 2);
  for (std::int64_t turn = 0; turn < first_weight + each && passes.size() < enough; ++turn) {
    if (turn < each) passes.push_back(forward.next());
    if (turn >= first_input && turn < first_input + each) passes.push_back(inputs.next());
    if (turn >= first_weight) passes.push_back(weights.next());
  }
  return passes;
}

}  // namespace

const ScheduleKind zero_bubble{.stage_of = looped_stage_of,
                               .order = late_weights_order,
                               .round_length = looped_round_length,
                               .splits_backward = true};

}  // namespace rackcast::training
