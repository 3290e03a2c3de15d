#pragma once

#include "models/training/folding.hpp"
#include "models/training/step_graph.hpp"
#include "sim/timeline.hpp"

namespace rackcast::training {

// Runs a graph that was built with marks, and draws it.
Timeline draw_step(const StepGraph& graph, const std::vector<TaskNote>& notes, Folding& folding);

}  // namespace rackcast::training
