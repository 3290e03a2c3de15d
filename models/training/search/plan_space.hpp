#pragma once

#include <vector>

#include "models/training/plan.hpp"

namespace rackcast::training {

// Every plan that the request allows and that can run the job, in a fixed order with virtual stages varying fastest.
// Throws InputError, with the nearest plan's fault, where there is none.
std::vector<Plan> plan_space(const PlanRequest& request, const TrainingJob& job, const Node& node);

}  // namespace rackcast::training
