#include "models/training/training.hpp"

#include "models/training/step_timer.hpp"

namespace rackcast {

TrainingResult simulate_training(const TrainingJob& job, const Plan& plan, const Cluster& cluster,
                                 const Profile& profile, const SimulationOptions& options) {
  return training::simulate_plan(training::Setting(job, cluster, profile, options), plan);
}

}  // namespace rackcast
