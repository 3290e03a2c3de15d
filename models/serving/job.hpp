#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "models/compute/precision.hpp"
#include "models/layers/transformer.hpp"

namespace rackcast {

// A server and the switches that its users set.
struct ServingSoftware {
  std::string base = "vllm";
  int max_batch = 0;                      // requests that one replica runs at once
  int max_batch_tokens = 0;               // tokens of one iteration: longer prompts are taken in chunks
  double memory_utilization = 0;          // the share of a GPU's memory that the server takes
  bool reserves_output = false;           // admits a request only with room for its whole output, and so never preempts
  bool mixes_prefill = true;              // prompts share an iteration with running requests, instead of pausing them
  std::optional<double> poll_iterations;  // in place of the fitted one; 0 looks for new requests in every iteration
};

struct ServerEntry {
  ServingSoftware usual;
  std::string description;
  std::string source;
};

std::span<const ServerEntry> known_servers();

struct Arrival {
  Seconds at;
  int input_tokens = 0;
  int output_tokens = 0;
  std::vector<std::uint32_t> blocks;  // of its prompt, where a trace names them; equal numbers are equal prefixes
};

enum class LoadKind { offline, closed_loop, static_batch, poisson, arrivals };

// Of all replicas together.
struct ServingLoad {
  LoadKind kind = LoadKind::offline;
  std::int64_t requests = 0;      // 0: enough to fill the batch ten times
  int concurrency = 0;            // 0: the highest that meets the job's target
  double requests_per_s = 0;      // 0: likewise
  std::vector<Arrival> arrivals;  // in order of time
  int block_tokens = 0;           // in each of an arrival's `blocks`

  bool open() const {
    if (kind == LoadKind::poisson) return requests_per_s == 0;
    return (kind == LoadKind::closed_loop || kind == LoadKind::static_batch) && concurrency == 0;
  }
};

enum class Statistic { mean, p50, p99 };

struct LatencyTarget {
  std::optional<Seconds> ttft, tpot;
  Statistic statistic = Statistic::p99;
};

// A count of 0 is left to the search.
struct ServingPlan {
  int tensor = 0;
  int pipeline = 0;
  int expert = 0;            // divides `tensor`: experts share the tensor group's GPUs
  int replicas = 0;          // all of them
  int prefill_replicas = 0;  // of those, the ones that only read prompts and send the cache on; here 0 is none
  // Each GPU of a tensor group attends for its own requests with whole heads, and tokens travel to their experts.
  // Unset: where the experts span the whole group and the server does so.
  std::optional<bool> data_parallel_attention;

  int replica_gpus() const { return tensor * pipeline; }
  int gpus() const { return replica_gpus() * replicas; }
  bool open() const { return tensor == 0 || pipeline == 0 || expert == 0 || replicas == 0; }
};

struct ServingJob {
  Transformer model;
  Precision precision = Precision::bf16;
  Precision kv_precision = Precision::bf16;
  ServingSoftware software;
  int gpus = 0;
  int input_tokens = 0;
  int output_tokens = 0;
  double length_spread = 0;  // lengths are uniform within this share either side of the two above
  ServingLoad load;
  std::optional<LatencyTarget> target;
  ServingPlan plan;
  bool pays_for_own_gpus = false;  // and not for those that it leaves idle

  // Whether a search is for the fewest GPUs that carry the load, rather than for the best use of them all.
  bool seeks_fewest_gpus() const { return pays_for_own_gpus && target && !load.open() && plan.replicas == 0; }
};

}  // namespace rackcast
