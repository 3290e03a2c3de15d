#pragma once

#include <limits>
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
  const Least& least(Block block) const { return least_[block.index]; }
  // The same of one block, where `time_of(work)` times each kind of pass.
  template <class TimeOf>
  Least least(Block block, TimeOf time_of) const {
    constexpr Seconds unused{std::numeric_limits<double>::infinity()};
    std::array quickest{unused, unused, unused, unused};
    const auto of = [&](Phase phase) -> Seconds& { return quickest[static_cast<int>(phase)]; };
    for (const PassKind kind : kinds_) of(kind.phase) = std::min(of(kind.phase), time_of(work(block, kind)));
    return {of(Phase::forward), std::min(of(Phase::backward), of(Phase::input_gradient)),
            std::min(of(Phase::backward), of(Phase::input_gradient) + of(Phase::weight_gradient))};
  }
  // See `exposed_kernels`.
  Seconds least_kernels(Block block) const;

  // For arrays by block and kind of pass.
  int size() const { return static_cast<int>(works_.size()); }
  int index(Block block, PassKind kind) const {
    return block.index * static_cast<int>(kinds_.size()) + places_[kind.index()];
  }

 private:
  std::vector<PassKind> kinds_;
  std::array<int, PassKind::count> places_{};
  std::vector<Work> works_;
  std::vector<Seconds> least_times_;
  std::array<Least, Block::most> least_;
};

}  // namespace rackcast::training
