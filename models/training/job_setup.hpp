#pragma once

#include <array>
#include <memory>
#include <vector>

#include "models/collectives/tuner.hpp"
#include "models/simulation_options.hpp"
#include "models/training/rank_share.hpp"

namespace rackcast::training {

// A job on its nodes, before any plan: built once, and shared by every plan of a search.
struct JobSetup {
  JobSetup(const TrainingJob& whole_job, const Cluster& cluster, const Profile& profile, const SimulationOptions& how);
  JobSetup(const TrainingJob& whole_job, std::shared_ptr<const Allocation> given, const Profile& profile,
           SimulationOptions how);
  // On the nodes of `like`, for its job with other GPUs, another batch or other switches.
  JobSetup(const Blueprint& variant, const JobSetup& like);

  // How much longer kernels take beside a collective of that many channels.
  double slowdown_beside(double channels) const;
  double slowdown_without(int multiprocessors) const;
  // How much longer the kernels of the slowest of that many healthy GPUs take than a mean one's.
  double lag_among(int gpus) const;
  // Blocks run at the pace of a stage's slowest GPU. One stage holds the slowest of all `gpus`, and lags by this more.
  double further_lag(int gpus, int stages, int stage) const;

  const TrainingJob& job;
  SimulationOptions options;
  Blueprint blueprint;
  const Trainer& trainer = blueprint.trainer;
  Operators operators;
  std::shared_ptr<const Allocation> nodes;
  const Allocation& network = *nodes;
  Tuner tuner;
  std::vector<double> speeds;  // by rank, from the scenario's stragglers; empty without any
  double attended_share = 1;   // of attention's work, what is left where a sequence is a pack of shorter ones
};

// By rank; empty without any stragglers.
std::vector<double> straggler_speeds(const Stragglers& stragglers, int gpus, std::uint64_t seed);
// The speed of each folded stage, which is that of its slowest GPU. Where replicas meet only at the end of the step,
// the one with the slowest GPU stands for them all; where they are `coupled` in every layer, each stage's slowest does.
std::vector<double> stage_speeds(const std::vector<double>& speeds, const Plan& plan, bool coupled);

// The first group of each axis, with no help or harm from the fabric. Estimates from these never exceed a simulation.
class AxisShapes {
 public:
  AxisShapes(const JobSetup& setup, const Plan& plan);
  const GroupShape& operator[](Axis axis) const { return shapes_[static_cast<int>(axis)]; }

 private:
  std::array<GroupShape, axis_count> shapes_;
};

}  // namespace rackcast::training
