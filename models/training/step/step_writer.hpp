#pragma once

#include "models/training/step/unit_tasks.hpp"

namespace rackcast {
struct PagedGraph;
}  // namespace rackcast

namespace rackcast::training {

// How finely a step is written. A pass that gathers or reduces is cut into `blocks`, or further into their `segments`;
// any other pass is one task, but under `every_segment`.
enum class Detail { blocks, segments, every_segment };

// Departures from the step as it is usually written.
struct Variation {
  bool with_marks = false;
  bool cut_passes = false;      // so that no pass is one task
  bool recurring_only = false;  // without the gathers and reductions that come once a step
  PagedGraph* paged = nullptr;  // takes the tasks and edges as they are written; not with marks
};

struct StepWriting {
  const StepModel& step;
  const Folding& folding;
  UnitTasks& tasks;
  Detail detail = Detail::blocks;
  int micro_batches = 0;
  Variation variation;
  std::size_t expected_tasks = 0;
};

// Writes a step as tasks on streams: each unit's passes in the pipeline's order, its sends, its gathers and reductions,
// and the optimizer. Overlap and bubbles are left to the dependencies.
StepGraph write_step(const StepWriting& writing);

}  // namespace rackcast::training
