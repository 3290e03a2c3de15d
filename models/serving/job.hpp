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
  int max_batch = 0;              // requests that one replica runs at once
  int max_batch_tokens = 0;       // tokens of one iteration: longer prompts are taken in chunks
  double memory_utilization = 0;  // the share of a GPU's memory that the server takes
  bool reserves_output = false;   // admits a request only with room for its whole output, and so never preempts
  bool mixes_prefill = true;      // prompts share an iteration with running requests, instead of pausing them
  double poll_iterations = 0;     // between a busy scheduler's looks for new requests; 0 looks in every iteration
  double output_reserve =
      0;  // of the tokens still to come, the share that it first keeps room for; it falls to a seventh
};

struct ServerEntry {
  ServingSoftware usual;
  std::string description;
  std::string source;
};

std::span<const ServerEntry> known_servers();
// With the limits that it chooses on that GPU. Throws InputError for an unknown name.
ServingSoftware usual_server(const std::string& name, const Gpu& gpu);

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

// Replicas that only read prompts, and send each cache on. Its members are as in `ServingPlan`.
struct PrefillPlan {
  int tensor = 0;
  int pipeline = 0;
  int expert = 0;
  int replicas = 0;
  std::optional<bool> data_parallel_attention{};

  int gpus() const { return tensor * pipeline * replicas; }
  bool open() const { return tensor == 0 || pipeline == 0 || expert == 0 || replicas == 0; }
};

// A count of 0 is left to the search.
struct ServingPlan {
  int tensor = 0;
  int pipeline = 0;
  int expert = 0;            // divides `tensor`: experts share the tensor group's GPUs
  int replicas = 0;          // all of this shape
  int prefill_replicas = 0;  // of those, the ones that make up a prefill pool; here 0 is none
  // Each GPU of a tensor group attends for its own requests with whole heads, and tokens travel to their experts.
  // Unset: where the experts span the whole group and the server does so.
  std::optional<bool> data_parallel_attention;
  std::optional<PrefillPlan> prefill{};  // a pool of another shape, beside `replicas`
  bool may_split = false;                // whether a search may add one

  int replica_gpus() const { return tensor * pipeline; }
  int gpus() const { return replica_gpus() * replicas + (prefill ? prefill->gpus() : 0); }
  bool open() const {
    return tensor == 0 || pipeline == 0 || expert == 0 || replicas == 0 || (prefill && prefill->open());
  }
  bool split() const { return prefill || prefill_replicas > 0; }

  // Each pool as a plan of its own. A plan that is not split has no prefill replicas.
  ServingPlan decoding_pool() const {
    return {tensor, pipeline, expert, replicas - prefill_replicas, 0, data_parallel_attention};
  }
  ServingPlan prefill_pool() const {
    if (!prefill) return {tensor, pipeline, expert, prefill_replicas, 0, data_parallel_attention};
    return {
        prefill->tensor, prefill->pipeline, prefill->expert, prefill->replicas, 0, prefill->data_parallel_attention};
  }
};

// A small head drafts tokens, and the model checks them all in one pass.
struct Speculation {
  int draft_tokens = 0;              // 0: as many as pay at each size of batch, up to the usual three
  std::optional<double> acceptance;  // the chance that a draft is kept, if those before it were; unset: as fitted
};

enum class WeightSource { in_precision, as_stored, int4 };
enum class RouterKind { in_turn, least_loaded, prefix };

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
  WeightSource weights = WeightSource::in_precision;
  std::optional<Speculation> speculation{};
  std::optional<double> prefix_hit{};  // of each prompt's tokens; unset: what the arrivals' blocks find
  RouterKind router = RouterKind::in_turn;

  // Whether a search is for the fewest GPUs that carry the load, rather than for the best use of them all.
  bool seeks_fewest_gpus() const { return pays_for_own_gpus && target && !load.open() && plan.replicas == 0; }
};

}  // namespace rackcast
