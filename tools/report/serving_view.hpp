#pragma once

#include "tools/report/study_views.hpp"

namespace rackcast {

// What `plan` shows for a serving workload.
Document deployments_view(const PlanRanking& ranking, Detail detail);

}  // namespace rackcast
