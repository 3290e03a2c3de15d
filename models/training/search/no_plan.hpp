#pragma once

#include "models/training/training.hpp"

namespace rackcast::training {

// Says why a search found nothing. `least_memory` is what the leanest plan needs: infinite where none can run the job.
[[noreturn]] void refuse_search(const TrainingJob& job, const PlanRequest& request, const Cluster& cluster,
                                const Profile& profile, const JobRange& range, Bytes least_memory);

}  // namespace rackcast::training
