#pragma once

#include <memory>

#include "models/training/step_builder.hpp"
#include "models/training/training.hpp"

namespace rackcast::training {

// A step under one hash seed, simulated as cheaply as stays true to the unfolded reference. Folded stages are
// unfolded into replicas where those get in one another's way, if that takes no more than `affordable_tasks`.
class StepTimer {
 public:
  StepTimer(const StepModel& step, std::uint64_t hash_seed, FoldLevel level, double affordable_tasks);

  Seconds time() const { return parts_.total(); }
  const PartTimes& parts() const { return parts_; }
  std::uint64_t hash_seed() const { return hash_seed_; }
  const std::vector<std::string>& warnings() const { return warnings_; }
  std::vector<TierLoad> tiers() const;
  // Of the step, or of a shortened one where the whole would be too long to draw; `warnings` then says so.
  Timeline timeline();

 private:
  struct Run {
    PartTimes parts;
    std::vector<Bytes> moved;
  };

  void choose_folding(double affordable_tasks);
  // Returns whether that was affordable.
  bool unfold(double affordable_tasks);
  bool layers_hold_up_data() const;
  Seconds layer_waits() const;
  void simulate(double affordable_tasks);
  bool runs_whole(double affordable_tasks) const;
  // From two short steps, a round of micro-batches apart.
  void extrapolate();
  void warn_of_merged_groups();
  Run run(std::int64_t micro_batches);

  const StepModel& step_;
  std::uint64_t hash_seed_;
  std::unique_ptr<StepBuilder> builder_;
  PartTimes parts_;
  std::vector<Bytes> moved_;
  std::vector<std::string> warnings_;
};

// Throws InputError where simulating every rank would not fit in memory.
void check_unfolded_size(const StepBuilder& builder, std::int64_t micro_batches);

}  // namespace rackcast::training
