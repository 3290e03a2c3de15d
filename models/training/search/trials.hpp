#pragma once

#include <map>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>

#include "models/training/job_setup.hpp"
#include "models/training/search/plan_space.hpp"

namespace rackcast::training {

// The switches of the trainer that a search may choose.
struct Switches {
  std::optional<CudaGraphs> cuda_graphs;
  std::optional<Dispatcher> dispatcher;
  std::optional<bool> fp8_attention, fp8_weights;

  friend auto operator<=>(const Switches&, const Switches&) = default;
};

// The user's job at one size, with one batch and one setting of the switches.
class Trial {
 public:
  Trial(TrainingJob chosen, const Profile& profile, const Node& node)
      : job(std::move(chosen)), blueprint(job, profile, node) {}

  const TrainingJob job;
  const Blueprint blueprint;

 private:
  friend class Trials;
  std::optional<JobSetup> setup_;
};

// Makes each trial once. Memory needs only its blueprint, so its setup waits until a plan is timed.
class Trials {
 public:
  // The job, the cluster and the profile must outlive it.
  Trials(const TrainingJob& job, const Cluster& cluster, const Profile& profile, const SimulationOptions& options)
      : job_(job), cluster_(cluster), profile_(profile), options_(options.for_search()) {}

  Trial& of(int gpus, std::int64_t batch, const Switches& switches);
  Trial& of(const Draft& draft, const Switches& switches) { return of(draft.gpus(), draft.batch, switches); }
  // On all the GPUs that the job may have, with its largest batch.
  Trial& largest(const Switches& switches) { return of(job_.gpus, job_.global_batch, switches); }
  const JobSetup& setup(Trial& trial);

  const TrainingJob& job() const { return job_; }
  const Node& node() const { return cluster_.node; }

 private:
  const TrainingJob& job_;
  const Cluster& cluster_;
  const Profile& profile_;
  SimulationOptions options_;
  std::shared_ptr<const Allocation> nodes_;  // whose graph all setups share
  std::map<std::tuple<int, std::int64_t, Switches>, Trial> trials_;
};

}  // namespace rackcast::training
