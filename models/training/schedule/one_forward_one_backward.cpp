// One forward, one backward (1F1B), interleaved over a stage's chunks as in Megatron-LM.

#include <algorithm>

#include "models/training/schedule/schedule.hpp"
#include "sim/arithmetic.hpp"

namespace rackcast::training {
namespace {

int looped_stage_of(const Plan& plan, int chunk) { return chunk % plan.pipeline; }

std::int64_t looped_round_length(const Plan& plan, std::int64_t micro_batches) {
  return plan.virtual_stages == 1 ? 1 : std::min<std::int64_t>(micro_batches, plan.pipeline);
}

// A stage's forward passes, or its backward ones, one after another. A round shorter than the pipeline would stall it,
// so micro-batches left over lengthen the earliest rounds.
class Rounds {
 public:
  Rounds(const Plan& plan, int stage, std::int64_t micro_batches, Phase phase)
      : plan_(plan),
        stage_(stage),
        micro_batches_(micro_batches),
        rounds_(micro_batches / looped_round_length(plan, micro_batches)),
        phase_(phase),
        length_(length_of(0)) {}

  int length_of(std::int64_t round) const { return static_cast<int>(divide_up(micro_batches_ - round, rounds_)); }

  Pass next() {
    const int slot = phase_ == Phase::forward ? turn_ : plan_.virtual_stages - 1 - turn_;
    const Pass pass{{phase_}, slot * plan_.pipeline + stage_, first_ + done_, done_ == 0, done_ == length_ - 1};
    if (++done_ < length_) return pass;
    done_ = 0;
    if (++turn_ < plan_.virtual_stages) return pass;
    turn_ = 0;
    first_ += length_;
    if (plan_.virtual_stages > 1) length_ = length_of(++round_);
    return pass;
  }

 private:
  const Plan& plan_;
  int stage_;
  std::int64_t micro_batches_, rounds_;
  Phase phase_;
  int length_;
  int round_ = 0, turn_ = 0, first_ = 0, done_ = 0;
};

std::vector<Pass> alternating_order(const Plan& plan, int stage, std::int64_t micro_batches, std::size_t enough) {
  Rounds forward(plan, stage, micro_batches, Phase::forward);
  Rounds backward(plan, stage, micro_batches, Phase::backward);
  const std::int64_t each_way = micro_batches * plan.virtual_stages;
  const std::int64_t later_stages = plan.pipeline - 1 - stage;
  const std::int64_t warm_up =
      std::min(each_way, plan.virtual_stages == 1
                             ? later_stages
                             : 2 * later_stages + std::int64_t{plan.virtual_stages - 1} * forward.length_of(0));
  std::vector<Pass> passes;
  passes.reserve(std::min(enough, static_cast<std::size_t>(2 * each_way)) + 1);
  for (std::int64_t index = 0; index < each_way + warm_up && passes.size() < enough; ++index) {
    if (index < each_way) passes.push_back(forward.next());
    if (index >= warm_up) passes.push_back(backward.next());
  }
  return passes;
}

}  // namespace

const ScheduleKind one_forward_one_backward{looped_stage_of, alternating_order, looped_round_length};

}  // namespace rackcast::training
