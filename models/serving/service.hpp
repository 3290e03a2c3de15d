#pragma once

#include <memory>

#include "models/serving/fleet.hpp"

namespace rackcast {

// What every deployment on one allocation shares.
struct ServingHardware {
  ServingHardware(const ServingJob& job, const Allocation& nodes, const Profile& profile, const Surroundings& others);

  const Allocation& allocation;
  const Surroundings& surroundings;
  Tuner tuner;
  Operators operators;
  ServerParameters server;
  DecodingParameters decoding;
};

// One deployment, ready to be put under any load.
class Service {
 public:
  Service(const ServingJob& job, const ServingPlan& plan, const ServingHardware& hardware,
          const SimulationOptions& options);
  // Its parts refer to each other.
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;

  // The job's own load; where that is open, the highest that meets the target, or else the lightest.
  ServingResult serve();
  ServingResult serve(const ServingLoad& load);
  // With a queue that never empties.
  ServingResult saturate() { return serve(ServingLoad{}); }

 private:
  ServingResult highest_rate();
  ServingResult highest_concurrency();
  void add_breakdown(ServingResult& result, const FleetTotals& totals, const ServingCell& cell);
  void add_warnings(ServingResult& result) const;

  const ServingJob& job_;
  SimulationOptions options_;
  const Surroundings& surroundings_;
  Deployment deployment_;
  std::unique_ptr<ReplicaLinks> links_;
  IterationModel model_;
};

}  // namespace rackcast
