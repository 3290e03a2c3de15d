#pragma once

#include <vector>

#include "models/training/job_setup.hpp"
#include "models/training/work/work.hpp"

namespace rackcast::training {

// What one rank does in each block for one micro-batch, in each kind of pass that the plan's schedule runs.
class Blocks {
 public:
  Blocks(const JobSetup& setup, const RankShare& share, const AxisShapes& shapes, const BlockCounts& used);

  const Work& work(Block block, PassKind kind) const { return works_[index(block, kind)]; }
  Seconds least_time(Block block, PassKind kind) const { return least_times_[index(block, kind)]; }

  // The least that a micro-batch can take in those blocks, however the schedule runs it.
  struct Least {
    Seconds forward;
    Seconds input_gradient;  // until it can go on to the chunk before
    Seconds backward;        // in all
  };
  Least least(const BlockCounts& counts) const;

  // For arrays by block and kind of pass.
  int size() const { return static_cast<int>(works_.size()); }
  int index(Block block, PassKind kind) const { return block.index * kinds_ + places_[kind.index()]; }

 private:
  int kinds_ = 0;
  std::array<int, PassKind::count> places_{};
  std::vector<Work> works_;
  std::vector<Seconds> least_times_;
  std::array<Least, Block::most> least_;
};

}  // namespace rackcast::training
