#pragma once

#include <memory>
#include <optional>

#include "models/training/training.hpp"

namespace rackcast {

// Searches of one job on one cluster. Each reuses the layers' times, the layouts and the routes of those before it.
class PlanFinder {
 public:
  // The cluster and the profile must outlive it.
  PlanFinder(const TrainingJob& job, const PlanRequest& request, const Cluster& cluster, const Profile& profile,
             const SimulationOptions& options);
  PlanFinder(const PlanFinder&) = delete;
  PlanFinder& operator=(const PlanFinder&) = delete;
  ~PlanFinder();

  // As `search_plans`.
  PlanSearch search(const SearchOptions& options);
  // The fastest plan for any batch from the range's least to `most_batch`, if it takes less than `to_beat` for a
  // sequence. It is always folded, and on rates.
  std::optional<FoundPlan> quicker(std::int64_t most_batch, const JobRange& range, Seconds to_beat);

 private:
  class Searches;
  std::unique_ptr<Searches> searches_;
};

}  // namespace rackcast
