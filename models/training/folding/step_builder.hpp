#pragma once

#include "models/training/step/step_writer.hpp"

namespace rackcast::training {

// The shortest step that shows what a round of micro-batches adds.
inline std::int64_t short_run(const Plan& plan, std::int64_t micro_batches) {
  return std::int64_t{2} * plan.pipeline + micro_batches % plan.pipeline;
}

// A step under one folding and one hash: decides how finely it must be written, and what that will cost.
class StepBuilder {
 public:
  StepBuilder(const StepModel& step, FoldLevel level, std::uint64_t hash_seed);

  // The step with that many micro-batches, each as in the real one.
  StepGraph build(int micro_batches, Variation variation = {});
  // The step's own count, or the most rounds fewer that take about `tasks`; never less than fills the pipeline twice.
  int micro_batches_within(double tasks, bool cut_passes = false) const;
  // About how many tasks each micro-batch adds.
  double tasks_per_micro_batch() const;
  double tasks_per_micro_batch_by_replica() const;  // were the stages unfolded
  double tasks_per_micro_batch_by_rank() const;

  // The share of a layer's time that is lost to the fabric's distance and collisions.
  double fabric_share_of_layers();
  // Whether data-parallel traffic can share a link with a layer's collectives.
  bool data_meets_layers() const;
  Detail detail() const { return detail_; }
  Folding& folding() { return folding_; }
  const std::vector<TaskNote>& notes() const { return tasks_.notes(); }

 private:
  Detail needed_detail() const;
  bool sends_slow_layers() const;
  bool layers_cross_fabric() const;
  bool replicas_meet_in_layers() const;
  double tasks_of_a_replica(bool every_pass) const;

  const StepModel& step_;
  Folding folding_;
  UnitTasks tasks_;
  Detail detail_;
};

}  // namespace rackcast::training
