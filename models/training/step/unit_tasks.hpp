#pragma once

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "models/training/folding/folding.hpp"
#include "models/training/step/compute_stream.hpp"
#include "models/training/step/step_graph.hpp"

namespace rackcast::training {

// Makes each unit's tasks once, for every pass and every graph that repeats them.
class UnitTasks {
 public:
  UnitTasks(const StepModel& step, Folding& folding);

  const std::vector<SegmentTasks>& block(int unit, BlockKind kind, bool forward);
  // A pass as one task: its blocks simulated once each, with their links to themselves.
  const Task& whole_pass(int unit, int chunk, bool forward);
  const Task& whole_block(int unit, BlockKind kind, bool forward);
  Task kernels(int unit, PartTimes times);
  CollectiveTask collective(int unit, const Exchange& exchange, bool overlapped);
  const Task& send(int unit, bool forward);
  Task barrier();

  const std::vector<TaskNote>& notes() const { return notes_; }
  const std::vector<Drag>& drags() const { return drags_; }

 private:
  struct Unit {
    std::array<std::vector<SegmentTasks>, Blocks::count> blocks;
    std::array<std::optional<PartTimes>, Blocks::count> block_times;
    std::array<std::optional<Task>, Blocks::count> whole_blocks;
    std::vector<std::optional<Task>> passes;
    std::array<std::optional<Task>, 2> sends;
  };
  // The last simulation of each block, which most units can reuse.
  struct Simulated {
    std::vector<Time> inputs;
    PartTimes times;
  };

  const PartTimes& block_time(int unit, BlockKind kind, bool forward);
  PartTimes simulate_block(const std::vector<SegmentTasks>& segments) const;
  Task merge(int unit, const Chunk& chunk, bool forward, Seconds gap);
  Task kernel_task(int unit, const PartTimes& times);
  std::int32_t note(const TaskNote& entry);

  const StepModel& step_;
  Folding& folding_;
  std::vector<Unit> units_;
  std::vector<TaskNote> notes_;
  std::vector<Drag> drags_;
  std::array<Simulated, Blocks::count> simulated_;
  std::map<std::tuple<int, Operation, double, bool>, CollectiveTask> collectives_;
};

}  // namespace rackcast::training
