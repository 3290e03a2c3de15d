#pragma once

#include "models/training/folding/folding.hpp"
#include "models/training/step/step_graph.hpp"
#include "sim/timeline.hpp"

namespace rackcast::training {

// Runs a graph that was built with marks, and draws it. Units look much alike, so unless `every_unit` the first stands
// for its stage.
Timeline draw_step(const StepGraph& graph, const std::vector<TaskNote>& notes, Folding& folding, bool every_unit,
                   const Surroundings& surroundings);

}  // namespace rackcast::training
