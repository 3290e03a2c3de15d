#include "models/training/training.hpp"

#include "models/training/folding/step_timer.hpp"
#include "models/training/folding/typical_step.hpp"
#include "models/training/memory/memory.hpp"
#include "models/training/sketch.hpp"

namespace rackcast {

TrainingResult simulate_training(const TrainingJob& job, const Plan& plan, const Cluster& cluster,
                                 const Profile& profile, const SimulationOptions& options) {
  return training::simulate_plan(training::JobSetup(job, cluster, profile, options), plan);
}

TrainingResult sketch_training(const TrainingJob& job, const Plan& plan, const Cluster& cluster, const Profile& profile,
                               std::uint64_t seed) {
  using namespace training;
  const JobSetup setup(job, cluster, profile, {.seed = seed});
  const PlannedStep planned(setup, plan);
  return {.plan = plan,
          .step_time = StepTimer(planned.model, seed, FoldLevel::sketch).time(),
          .memory = peak_memory(planned.share, planned.layout, cluster.node.gpu.memory)};
}

}  // namespace rackcast
