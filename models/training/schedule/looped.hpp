#pragma once

#include <algorithm>
#include <cstdint>

#include "models/training/plan.hpp"
#include "models/training/schedule/pass.hpp"
#include "sim/arithmetic.hpp"

// What the schedules share whose chunks go round and round the stages.
namespace rackcast::training {

inline int looped_stage_of(const Plan& plan, int chunk) { return chunk % plan.pipeline; }

inline std::int64_t looped_round_length(const Plan& plan, std::int64_t micro_batches) {
  return plan.virtual_stages == 1 ? 1 : std::min<std::int64_t>(micro_batches, plan.pipeline);
}

// A stage's passes of one phase, one after another. A round shorter than the pipeline would stall it, so micro-batches
// left over lengthen the earliest rounds.
class Rounds {
 public:
  Rounds(const Plan& plan, int stage, std::int64_t micro_batches, Phase phase)
      : plan_(plan),
        stage_(stage),
        micro_batches_(micro_batches),
        rounds_(micro_batches / looped_round_length(plan, micro_batches)),
        phase_(phase),
        length_(length_of(0)) {}

  // The forward passes that come before the first one of the stage's last chunk.
  std::int64_t before_last_chunk() const { return std::int64_t{plan_.virtual_stages - 1} * length_of(0); }

  Pass next(bool paired = false) {
    const int slot = phase_ == Phase::forward ? turn_ : plan_.virtual_stages - 1 - turn_;
    const Pass pass{{phase_, paired}, slot * plan_.pipeline + stage_, first_ + done_, done_ == 0, done_ == length_ - 1};
    if (++done_ < length_) return pass;
    done_ = 0;
    if (++turn_ < plan_.virtual_stages) return pass;
    turn_ = 0;
    first_ += length_;
    if (plan_.virtual_stages > 1) length_ = length_of(++round_);
    return pass;
  }

 private:
  int length_of(std::int64_t round) const { return static_cast<int>(divide_up(micro_batches_ - round, rounds_)); }

  const Plan& plan_;
  int stage_;
  std::int64_t micro_batches_, rounds_;
  Phase phase_;
  int length_;
  int round_ = 0, turn_ = 0, first_ = 0, done_ = 0;
};

}  // namespace rackcast::training
