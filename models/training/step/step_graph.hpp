#pragma once

#include <vector>

#include "models/training/schedule/schedule.hpp"
#include "models/training/work/work.hpp"
#include "sim/executor.hpp"

namespace rackcast::training {

// What a task's label stands for.
struct TaskNote {
  enum class Kind { kernels, collective, send, barrier };
  struct Folded {
    DemandId demand = absent;
    Bytes bytes;
    int calls = 0;
  };
  Kind kind = Kind::kernels;
  PartTimes kernels;
  Part part = Part::pipeline_bubble;  // that a wait for this task counts toward
  Call call;
  int communicator = absent;
  int sender = absent, receiver = absent;  // units
  std::vector<Folded> folded_in;           // what the collectives inside a whole pass move
};

// A stretch of a unit's stream, for the timeline.
struct StepMark {
  enum class Lane { compute, data, forward_sends, backward_sends };
  int unit = 0;
  Lane lane = Lane::compute;
  std::optional<Pass> pass;
  TaskId first = absent, last = absent;
};

struct StepGraph {
  TaskGraph tasks;
  std::vector<StepMark> marks;  // only for a timeline
  TaskId barrier = absent;      // where every unit meets for the gradients' norm
};

// Where a mean unit's time went. The parts sum to the execution's length.
PartTimes attribute_time(const StepGraph& graph, const std::vector<TaskNote>& notes, const Execution& execution,
                         bool pipelined);

}  // namespace rackcast::training
