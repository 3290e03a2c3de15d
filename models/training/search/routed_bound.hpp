#pragma once

#include "models/training/search/route_book.hpp"
#include "models/training/step/step_model.hpp"

namespace rackcast::training {

// A lower bound on the time of a step, for a job on one kind of node, without a simulation. Every call takes what its
// own route allows, and every stage runs at the pace of its slowest GPU. So a slow link, a slow GPU and the collisions
// within a call all count. Once it is sure to exceed `to_beat`, it is any time that does.
Seconds routed_step_time(const StepModel& step, const RouteBook& routes, Seconds to_beat);
// Another such bound, which follows a pipeline pass by pass. It sees every stall, but little of the data-parallel
// calls.
Seconds scheduled_step_time(const StepModel& step, const RouteBook& routes, Seconds to_beat);

}  // namespace rackcast::training
