#pragma once

#include <memory>

#include "models/serving/fleet.hpp"

namespace rackcast {

// One deployment, ready to be put under any load.
class Service {
 public:
  Service(const ServingJob& job, const ServingPlan& plan, const ServingHardware& hardware,
          const SimulationOptions& options);

  const Deployment& deployment() const { return pools_->decoding->deployment; }
  // From here on, requests move in bundles that make a run many times quicker and a few percent less exact.
  void be_rough() { rough_ = true; }

  // The job's own load; where that is open, the highest that meets the target, or else the lightest.
  ServingResult serve();
  ServingResult serve(const ServingLoad& load);
  // With a queue that never empties.
  ServingResult saturate() { return serve(ServingLoad{}); }

 private:
  ServingResult highest_rate();
  ServingResult highest_concurrency();
  void add_breakdown(ServingResult& result, const FleetTotals& totals, const ServingCell& cell);
  void add_traffic(ServingResult& result, const FleetTotals& totals, const ServingCell& cell);
  void add_memory(ServingResult& result, const FleetTotals& totals) const;
  void add_warnings(ServingResult& result) const;

  const ServingJob& job_;
  SimulationOptions options_;
  const Surroundings& surroundings_;
  std::unique_ptr<Pools> pools_;
  bool rough_ = false;
};

}  // namespace rackcast
