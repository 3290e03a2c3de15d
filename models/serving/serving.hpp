#pragma once

#include <string>
#include <vector>

#include "models/profile.hpp"
#include "models/serving/job.hpp"
#include "models/simulation_options.hpp"
#include "models/step_part.hpp"
#include "sim/surroundings.hpp"
#include "sim/timeline.hpp"
#include "topologies/hardware/cluster.hpp"
#include "topologies/hardware/tiers.hpp"

namespace rackcast {

class Allocation;

// Over requests.
struct Latency {
  Seconds mean, p50, p99;

  Seconds at(Statistic statistic) const;
};

// The fullest GPU.
struct ServingMemory {
  Bytes weights, activations;
  Bytes cache;       // set aside for keys and values
  Bytes peak_cache;  // the most of it that was in use
  Bytes capacity;
  bool fits = false;  // the weights, and the cache of the longest request

  Bytes peak() const { return weights + activations + peak_cache; }
};

struct ServedPool {
  std::string role;  // "prefill" or "decoding"
  ServingPlan plan;
  ServingMemory memory;
  double busy_share = 0;  // of the time, in which a mean replica is in an iteration
};

enum class ServingLimit { compute, hbm, network, host };

struct ServingResult {
  ServingPlan plan;  // complete
  ServingLoad load;  // with the count of requests, and the rate or concurrency that was found; without its arrivals
  Seconds duration;  // from the first arrival to the last token
  double output_tokens_per_s = 0;  // all GPUs
  double input_tokens_per_s = 0;
  double requests_per_s = 0;
  Latency ttft, tpot, request_time;
  double mean_in_system = 0;  // requests waiting or running, averaged over time
  double mean_batch = 0;      // requests that an iteration of one replica advances
  std::int64_t preemptions = 0;
  bool overloaded = false;  // requests arrive faster than they can be served
  bool meets_target = true;
  bool launchable = true;           // whether the server would start the plan
  double tokens_per_iteration = 1;  // that a decoding request gains
  double prefix_hit = 0;            // of the prompts' tokens, the share that was found in the cache
  std::vector<ServedPool> pools;    // empty unless the plan is split
  ServingMemory memory;
  // A mean GPU's time, summing to `duration`: matrix, weight_reads, attention, cache_reads, elementwise, host,
  // tensor_parallel, expert_parallel, pipeline_sends, pipeline_bubble, drafting and idle. None is zero.
  std::vector<StepPart> breakdown;
  ServingLimit limit = ServingLimit::hbm;  // what takes the most of that time
  double busy_share = 0;                   // in which a mean GPU runs kernels
  Seconds cache_transfer;                  // of a mean request, from its prefill replica to its decode replica
  std::vector<TierLoad> tiers;
  Timeline timeline;  // empty unless asked for
  std::vector<std::string> warnings;
};

// Serves the job's load. An open plan is searched, and an open load is raised to the highest that meets the target. A
// stated plan that exceeds memory is timed too, with a warning.
ServingResult simulate_serving(const ServingJob& job, const Cluster& cluster, const Profile& profile,
                               const SimulationOptions& options);
// The same on some nodes of a larger machine. Caches on their way to a decode replica contend with the traffic of
// `surroundings`; the collectives inside an iteration are slowed by that of `options.neighbours`.
ServingResult simulate_serving(const ServingJob& job, const Allocation& allocation, const Profile& profile,
                               const SimulationOptions& options, const Surroundings& surroundings = {});

struct DeploymentSearch {
  std::vector<ServingResult> best;  // cheapest first, by GPU time a token; never empty
  int candidates = 0;
  int fitting = 0;
  int simulated = 0;  // deployments, whole or in two pools
};

// The cheapest deployments that the job's plan allows; those that miss the target come last. Where none fits in
// memory, throws an InputError that says how many GPUs would do.
DeploymentSearch search_deployments(const ServingJob& job, const Cluster& cluster, const Profile& profile,
                                    const SimulationOptions& options, int keep = 1);
DeploymentSearch search_deployments(const ServingJob& job, const Allocation& allocation, const Profile& profile,
                                    const SimulationOptions& options, int keep = 1,
                                    const Surroundings& surroundings = {});

// The same for a stated plan and load, many times quicker and only as exact as the slopes of a fit need.
ServingResult simulate_serving_roughly(const ServingJob& job, const Cluster& cluster, const Profile& profile,
                                       const SimulationOptions& options);

// One deployment under a closed loop of clients.
struct FrontierPoint {
  ServingPlan plan;
  int concurrency = 0;
  double user_tokens_per_s = 0;    // after the first
  double output_tokens_per_s = 0;  // all GPUs
  Seconds ttft;                    // mean
};

// The most tokens that the job's GPUs serve at each speed for a user, slowest first, over the plans that the job
// allows. Empty where answers have no second token.
std::vector<FrontierPoint> serving_frontier(const ServingJob& job, const Cluster& cluster, const Profile& profile,
                                            const SimulationOptions& options);

// For people: "2 replicas of tensor 4".
std::string describe_plan(const ServingPlan& plan);

}  // namespace rackcast
