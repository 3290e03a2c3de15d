#pragma once

#include <vector>

#include "models/training/training.hpp"

namespace rackcast::training {

// The quickest plans so far. Plans that differ only in settings make a dull list, so it has one for each layout of the
// GPUs. Its times are for one sequence.
class Leaders {
 public:
  Leaders(int keep, Seconds ceiling) : keep_(keep), ceiling_(ceiling) {}

  // What any plan must beat to be listed, and what one of that layout must.
  Seconds last_time() const { return std::ssize(best_) == keep_ ? time_a_sequence(best_.back()) : ceiling_; }
  Seconds to_beat(const Plan& plan) const;
  void offer(FoundPlan found);
  std::vector<FoundPlan> take() { return std::move(best_); }

 private:
  int keep_;
  Seconds ceiling_;  // no slower plan is of interest
  std::vector<FoundPlan> best_;
};

}  // namespace rackcast::training
