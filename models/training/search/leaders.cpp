#include "models/training/search/leaders.hpp"

#include <algorithm>
#include <tuple>

namespace rackcast::training {
namespace {

// Of two equal plans, the one that leaves fewer GPUs idle.
bool quicker(const FoundPlan& a, const FoundPlan& b) {
  const auto rank = [](const FoundPlan& it) { return std::tuple(time_a_sequence(it), -it.job.gpus, it.plan); };
  return rank(a) < rank(b);
}

bool same_layout(const Plan& a, const Plan& b) {
  return a.tensor == b.tensor && a.context == b.context && a.pipeline == b.pipeline && a.expert == b.expert;
}

}  // namespace

Seconds Leaders::to_beat(const Plan& plan) const {
  const auto rival = std::ranges::find_if(best_, [&](const FoundPlan& kept) { return same_layout(kept.plan, plan); });
  return rival == best_.end() ? last_time() : time_a_sequence(*rival);
}

void Leaders::offer(FoundPlan found) {
  if (time_a_sequence(found) > ceiling_) return;
  const auto rival =
      std::ranges::find_if(best_, [&](const FoundPlan& kept) { return same_layout(kept.plan, found.plan); });
  if (rival == best_.end()) {
    best_.push_back(std::move(found));
  } else if (quicker(found, *rival)) {
    *rival = std::move(found);
  }
  std::ranges::sort(best_, quicker);
  if (std::ssize(best_) > keep_) best_.pop_back();
}

}  // namespace rackcast::training
