#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "models/memo.hpp"
#include "models/training/job_setup.hpp"
#include "models/training/search/plan_space.hpp"

namespace rackcast::training {

// The switches of the trainer that a search may choose.
struct Switches {
  std::optional<CudaGraphs> cuda_graphs;
  std::optional<Dispatcher> dispatcher;
  std::optional<bool> fp8_attention, fp8_weights;

  // Unlike for unlike settings.
  int number() const;

  friend auto operator<=>(const Switches&, const Switches&) = default;
};

// The user's job at one size, with one batch and one setting of the switches.
class Trial {
 public:
  Trial(TrainingJob chosen, const Switches& setting, const Trainer& trainer, const Blueprint& like)
      : switches(setting), job(std::move(chosen)), blueprint(job, trainer, like) {}

  const Switches switches;
  const TrainingJob job;
  const Blueprint blueprint;

 private:
  friend class Trials;
  mutable std::once_flag set_up_;
  mutable std::unique_ptr<const JobSetup> setup_;
};

// Makes each trial once, for any number of threads. Memory needs only its blueprint, so its setup waits until a plan is
// timed.
class Trials {
 public:
  // The cluster and the profile must outlive it.
  Trials(TrainingJob job, const Cluster& cluster, const Profile& profile, const SimulationOptions& options);

  const Trial& of(int gpus, std::int64_t batch, const Switches& switches) const;
  const Trial& of(const Draft& draft, const Switches& switches) const {
    return of(draft.gpus(), draft.batch, switches);
  }
  // On all the GPUs that the job may have, with its own batch.
  const Trial& largest(const Switches& switches) const { return of(job_.gpus, job_.global_batch, switches); }
  const JobSetup& setup(const Trial& trial) const;
  // Of the job as it was given, whose nodes all trials share.
  const JobSetup& setup() const { return *setup_; }
  // Builds those nodes, before any setup is asked for.
  const Trials& set_up();

  const TrainingJob& job() const { return job_; }
  const Blueprint& blueprint() const { return blueprint_; }
  const Node& node() const { return cluster_.node; }

 private:
  TrainingJob job_;
  const Cluster& cluster_;
  const Profile& profile_;
  SimulationOptions options_;
  Blueprint blueprint_;
  std::optional<JobSetup> setup_;
  Memo<1, Trainer> trainers_;
  Memo<3, Trial> trials_;
};

}  // namespace rackcast::training
