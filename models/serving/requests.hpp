#pragma once

#include <vector>

#include "models/serving/replica.hpp"

namespace rackcast {

constexpr std::int64_t most_simulated_requests = 5'000'000;

// The replicas that are simulated, and their share of the load. `copies` such cells make up the deployment.
struct ServingCell {
  int copies = 1;
  int prefill_replicas = 0;
  int decode_replicas = 1;
  LoadKind kind = LoadKind::offline;
  int concurrency = 0;
  // In order of arrival. Under a closed loop or static batches, the arrival times are not known yet.
  std::vector<Request> requests;
  bool contends = false;  // its caches cross the simulation's network, among whatever else runs there
  double grain = 1;       // real requests that each of these stands for, and that move together
};

// What a load has where its `requests` are not stated.
std::int64_t usual_requests(const ServingLoad& load, const Deployment& decoding);

// How far a cell may depart from the whole deployment. Its `options` may forbid any folding.
struct CellRules {
  bool shares_links = false;  // caches that meet other traffic make the replicas differ
  bool rough = false;
};

// Replicas that get equal shares of the load behave alike, so only one such group is simulated, unless `every_rank`.
// `prefill` is null where there is no such pool.
ServingCell make_cell(const ServingJob& job, const ServingLoad& load, const Deployment& decoding,
                      const Deployment* prefill, const SimulationOptions& options, CellRules rules = {});

}  // namespace rackcast
