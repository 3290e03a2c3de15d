#include "models/training/training.hpp"

#include "models/training/memory.hpp"
#include "models/training/sketch.hpp"
#include "models/training/step_timer.hpp"
#include "models/training/typical_step.hpp"

namespace rackcast {

TrainingResult simulate_training(const TrainingJob& job, const Plan& plan, const Cluster& cluster,
                                 const Profile& profile, const SimulationOptions& options) {
  return training::simulate_plan(training::Setting(job, cluster, profile, options), plan);
}

TrainingResult sketch_training(const TrainingJob& job, const Plan& plan, const Cluster& cluster, const Profile& profile,
                               std::uint64_t seed) {
  using namespace training;
  const Setting setting(job, cluster, profile, {seed});
  const PlannedStep planned(setting, plan);
  return {.plan = plan,
          .step_time = StepTimer(planned.model, seed, FoldLevel::sketch).time(),
          .memory = peak_memory(planned.shard, planned.model.chunks, cluster.node.gpu.memory)};
}

}  // namespace rackcast
