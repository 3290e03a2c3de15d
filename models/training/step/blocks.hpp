#pragma once

#include <array>

#include "models/training/step/job_setup.hpp"
#include "models/training/step/work.hpp"

namespace rackcast::training {

// What one rank does in each kind of block for one micro-batch. Backward includes any recomputation.
class Blocks {
 public:
  Blocks(const JobSetup& setup, const RankShare& share, const AxisShapes& shapes);

  const Work& work(BlockKind kind, bool forward) const { return works_[index(kind, forward)]; }
  Seconds least_time(BlockKind kind, bool forward) const { return least_times_[index(kind, forward)]; }
  static constexpr int count = 2 * every_block.size();
  static int index(BlockKind kind, bool forward) { return 2 * static_cast<int>(kind) + (forward ? 0 : 1); }

 private:
  std::array<Work, count> works_;
  std::array<Seconds, count> least_times_;
};

// Clipping and Adam for the weights that a rank trains, with the step's own idle time.
PartTimes optimizer_step(const JobSetup& setup, const RankShare& share, Weights held, Weights trained);

}  // namespace rackcast::training
