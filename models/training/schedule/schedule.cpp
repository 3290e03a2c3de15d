#include "models/training/schedule/schedule.hpp"

#include <algorithm>
#include <limits>

namespace rackcast::training {

const ScheduleKind& schedule_kind(const Plan& plan) {
  static constexpr std::array kinds{&one_forward_one_backward, &zero_bubble, &dualpipe_v};
  return plan.pipeline == 1 ? one_forward_one_backward : *kinds[static_cast<int>(plan.schedule)];
}

std::vector<PassKind> pass_kinds(const Plan& plan) {
  std::vector<PassKind> kinds{{Phase::forward}, {Phase::backward}};
  const ScheduleKind& kind = schedule_kind(plan);
  if (kind.splits_backward) kinds.insert(kinds.end(), {{Phase::input_gradient}, {Phase::weight_gradient}});
  if (plan.overlap_experts && kind.can_pair) {
    kinds.insert(kinds.end(), {{Phase::forward, true}, {Phase::backward, true}});
  }
  return kinds;
}

int most_held_in(std::span<const Pass> passes) {
  int held = 0;
  int most = 0;
  for (const Pass& pass : passes) {
    if (pass.kind.forward()) ++held;
    if (pass.kind.finds_weight_gradients()) --held;
    // A paired forward pass fills each layer's memory as its partner frees another's.
    if (!pass.kind.forward() || !pass.kind.paired) most = std::max(most, held);
  }
  return most;
}

Schedule::Schedule(const Plan& plan, std::int64_t micro_batches) : plan_(plan), stages_(plan.pipeline) {
  const ScheduleKind& kind = schedule_kind(plan);
  const int chunks = plan.pipeline * plan.virtual_stages;
  for (int chunk = 0; chunk < chunks; ++chunk) {
    const int stage = kind.stage_of(plan, chunk);
    places_.push_back({stage, static_cast<int>(stages_[stage].chunks.size())});
    stages_[stage].chunks.push_back(chunk);
  }
  for (int chunk = 0; chunk < chunks; ++chunk) {
    for (const bool forward : {true, false})
      ++stages_[stage_of(chunk)].sends[static_cast<int>(heading(chunk, forward))];
  }
  // Every schedule has filled its pipeline by then; a test holds each to that.
  const std::size_t opening = std::size_t{3} * chunks + 4;
  for (int stage = 0; stage < plan.pipeline; ++stage) {
    stages_[stage].most_held = most_held_in(kind.order(plan, stage, micro_batches, opening));
  }
}

Heading Schedule::heading(int chunk, bool forward) const {
  const int earlier = forward ? chunk : chunk - 1;
  if (earlier < 0 || earlier + 1 >= std::ssize(places_)) return Heading::nowhere;
  const int from = stage_of(earlier);
  const int to = stage_of(earlier + 1);
  if (from == to) return Heading::nowhere;
  return (to == (from + 1) % plan_.pipeline) == forward ? Heading::up : Heading::down;
}

Heading Schedule::arrival(int chunk, bool forward) const {
  const int sender = forward ? chunk - 1 : chunk + 1;
  return sender < 0 || sender >= std::ssize(places_) ? Heading::nowhere : heading(sender, forward);
}

std::vector<Pass> Schedule::passes(int stage, int micro_batches) const {
  return schedule_kind(plan_).order(plan_, stage, micro_batches, std::numeric_limits<std::size_t>::max());
}

}  // namespace rackcast::training
