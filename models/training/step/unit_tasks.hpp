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

  const std::vector<SegmentTasks>& segments(int unit, Block block, PassKind kind);
  // A pass as one task: its blocks simulated once each, with their links to themselves.
  const Task& whole_pass(int unit, int chunk, PassKind kind);
  const Task& whole_block(int unit, Block block, PassKind kind);
  Task kernels(int unit, PartTimes times);
  CollectiveTask collective(int unit, const Exchange& exchange, bool overlapped);
  const Task& send(int unit, Heading heading);
  Task barrier();

  const std::vector<TaskNote>& notes() const { return notes_; }
  const std::vector<Drag>& drags() const { return drags_; }

 private:
  struct BlockTasks {
    std::vector<SegmentTasks> segments;
    std::optional<PartTimes> times;
    std::optional<Task> whole;
  };
  struct Unit {
    std::vector<BlockTasks> blocks;  // as Blocks::index counts them
    std::vector<std::optional<Task>> passes;
    std::array<std::optional<Task>, 2> sends;
  };
  // The last simulation of each block, which most units can reuse.
  struct Simulated {
    std::vector<Time> inputs;
    PartTimes times;
  };

  BlockTasks& tasks_of(int unit, Block block, PassKind kind);
  const PartTimes& block_time(int unit, Block block, PassKind kind);
  PartTimes simulate_block(const std::vector<SegmentTasks>& segments) const;
  Task merge(int unit, const BlockCounts& counts, PassKind kind, Seconds gap);
  Task kernel_task(int unit, const PartTimes& times);
  std::int32_t note(const TaskNote& entry);

  const StepModel& step_;
  Folding& folding_;
  std::vector<Unit> units_;
  std::vector<TaskNote> notes_;
  std::vector<Drag> drags_;
  std::vector<Simulated> simulated_;
  std::map<std::tuple<int, Operation, double, bool>, CollectiveTask> collectives_;
};

}  // namespace rackcast::training
