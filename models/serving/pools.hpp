#pragma once

#include <memory>
#include <optional>

#include "models/serving/iteration.hpp"
#include "models/serving/links/cache_links.hpp"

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

// Replicas of one shape: their memory, their links, and the timer of their iterations.
struct Pool {
  Pool(const ServingJob& job, Deployment laid_out, const std::vector<int>& firsts, ServingTraffic& traffic,
       const ServingHardware& hardware, bool exact);
  // Its parts refer to each other.
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  Deployment deployment;
  ReplicaLinks links;
  IterationModel model;
};

// A complete plan on its GPUs.
struct Pools {
  Pools(const ServingHardware& hardware, const SimulationOptions& options, std::uint64_t hash_seed);

  ServingPlan plan;  // with the defaults that each pool took
  ServingTraffic traffic;
  std::unique_ptr<Pool> decoding;
  std::unique_ptr<Pool> prefill;       // null where the decoding pool reads the prompts too
  std::unique_ptr<CacheLinks> caches;  // likewise

  Pool& readers() const { return prefill ? *prefill : *decoding; }
};

// `job` and `hardware` must outlive them. Under hashed routing they have the hash whose bulk transfers take the median
// time. Throws InputError where the plan cannot split the model, or needs more GPUs than the job has.
std::unique_ptr<Pools> open_pools(const ServingJob& job, const ServingPlan& plan, const ServingHardware& hardware,
                                  const SimulationOptions& options);

}  // namespace rackcast
