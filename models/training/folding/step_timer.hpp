#pragma once

#include <limits>
#include <memory>

#include "models/training/folding/shared_step.hpp"
#include "models/training/training.hpp"

namespace rackcast::training {

// How much unfolding a step is worth. By default, none.
struct Effort {
  double affordable_tasks = 0;
  double notable_data_wait = 1;  // the share of a step from which replicas' drift may lengthen it
  bool unfolds_ranks = false;
  Sampling sampling;
};

// A step under one hash seed, simulated as cheaply as stays true to the unfolded reference. Folded stages are
// unfolded into replicas where those get in one another's way, and into ranks where hashes treat those unlike.
class StepTimer {
 public:
  StepTimer(const StepModel& step, std::uint64_t hash_seed, FoldLevel level, Effort effort = {});
  StepTimer(const StepModel& step, std::uint64_t hash_seed, std::shared_ptr<StepBuilder> builder, Effort effort);

  // Whether a timer of folded stages that was given `more` effort would have done just as this one did.
  bool serves(const Effort& more) const;

  // Times the step again on another network model, folded as it is on rates.
  void move_to(const Surroundings& network);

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

  void choose_folding();
  // Each returns whether that was affordable.
  bool unfold();
  bool unfold_ranks();
  bool affords(double tasks);
  bool layers_hold_up_data(const Effort& effort) const;
  bool collisions_differ_by_rank() const;
  void simulate();
  void unfold_further();
  void meet_neighbours();
  // Returns whether what they add is unsettled.
  bool add_surroundings(const Surroundings& network);
  bool runs_whole();
  // From two short steps, a round of micro-batches apart.
  void extrapolate();
  void warn_of_merged_groups();
  Run run(std::int64_t micro_batches);

  const StepModel& step_;
  std::uint64_t hash_seed_;
  Effort effort_;
  double least_refused_ = std::numeric_limits<double>::infinity();  // tasks that it could not afford
  std::shared_ptr<StepBuilder> builder_;
  std::shared_ptr<StepBuilder> shared_builder_;  // for what neighbours and queues add, which affords less unfolding
  PartTimes parts_;
  PartTimes alone_;  // on rates, with no neighbours
  std::vector<Bytes> moved_;
  std::vector<std::string> warnings_;
};

// Whether folded stages would hide how the replicas differ, or how they get in one another's way.
bool wants_unfolding(const StepModel& step, StepBuilder& folded);

// Throws InputError where simulating every rank would not fit in memory.
void check_unfolded_size(const StepBuilder& builder, std::int64_t micro_batches);

}  // namespace rackcast::training
