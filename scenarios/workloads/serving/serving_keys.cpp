#include "scenarios/workloads/serving/serving_keys.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "scenarios/import/arrivals.hpp"
#include "scenarios/schema/cluster_keys.hpp"
#include "scenarios/schema/model_keys.hpp"

namespace rackcast {
namespace {

constexpr Range request_tokens{1, most_request_tokens};
constexpr int as_many_as_fit = -1;  // a plan's replicas, until the job's GPUs are at hand

void declare_server(Keys& keys, ServingSoftware& software) {
  Names names;
  for (const ServerEntry& server : known_servers()) names.emplace_back(server.usual.base);
  keys.choice({"base", "The server"}, software.base, names);
  for (const ServerEntry& server : known_servers()) {
    if (server.usual.base == software.base) keys.assume(software, server.usual);
  }
  constexpr std::string_view usual = "the server's usual";
  keys.count({"max_batch", "Requests that run at once", usual}, software.max_batch, {1, 1 << 20});
  keys.count({"max_batch_tokens", "Tokens of one iteration; a longer prompt is read in chunks", usual},
             software.max_batch_tokens, {16, most_request_tokens});
  keys.number({"memory_utilization", "Share of a GPU's memory that the server takes", usual},
              software.memory_utilization, {0.01, 1});
  keys.flag({"reserves_output", "Whether a request waits for room for its whole output, and is never preempted", usual},
            software.reserves_output);
  keys.flag({"mixes_prefill", "Whether prompts share an iteration with running requests", usual},
            software.mixes_prefill);
  keys.number({"poll_iterations", "Iterations between a busy scheduler's looks for new requests",
               "`0`; for `sglang`, as fitted"},
              software.poll_iterations, {0, 1e4});
}

// A count whose 0 is the word "auto".
bool declare_open_count(Keys& keys, Key key, int& count, Range range) {
  key.word = "auto";
  bool open = count == 0;
  const bool given = keys.or_word(open).count(key, count, range);
  if (given && open) count = 0;
  return given;
}

void declare_serving_load(Keys& keys, ServingWorkload& workload) {
  ServingLoad& load = workload.job.load;
  const bool has_target = workload.job.target.has_value();
  keys.choice({"kind", "How requests arrive", "`offline`; with a target, `poisson`"}, load.kind, load_kind_names());
  const auto require = [&](const char* name, const char* example) {
    if (load.open() && !has_target) {
      keys.reject(name, "it is missing",
                  fmt::format("state it, like {}, or give the workload a latency target", example));
    }
  };
  keys.when(load.kind != LoadKind::arrivals, "kind: any but arrivals", [&](Keys& same) {
    same.count({"requests", "Requests in all", "enough to fill the batch ten times; one static batch"}, load.requests);
  });
  keys.when(load.kind == LoadKind::closed_loop, "kind: closed-loop", [&](Keys& same) {
    declare_open_count(same, {"concurrency", "Clients, over all replicas", "the most that meet the target"},
                       load.concurrency, any_count);
    require("concurrency", "64");
  });
  keys.when(load.kind == LoadKind::static_batch, "kind: static-batch", [&](Keys& same) {
    same.count({"concurrency", "Requests in a batch, over all replicas", required}, load.concurrency);
  });
  keys.when(load.kind == LoadKind::poisson, "kind: poisson", [&](Keys& same) {
    bool open = load.open();
    same.or_word(open).number({"requests_per_s", "Over all replicas", "the most that meet the target", "auto"},
                              load.requests_per_s, {1e-9, 1e9});
    require("requests_per_s", "10");
  });
  keys.when(load.kind == LoadKind::arrivals, "kind: arrivals",
            [&](Keys& same) { declare_arrivals(same, load, workload.arrivals); });
}

void declare_latency_target(Keys& keys, LatencyTarget& target) {
  keys.quantity({"ttft", "The longest time to the first token"}, target.ttft);
  keys.quantity({"tpot", "The longest time for each later token"}, target.tpot);
  keys.choice({"statistic", "Which figure over the requests must be within them"}, target.statistic, statistic_names());
  if (!target.ttft && !target.tpot) {
    keys.reject("tpot", "a target needs ttft, tpot or both", R"(give one, like "tpot": "50 ms")");
  }
}

void declare_request_lengths(Keys& keys, ServingJob& job) {
  keys.count({"input_tokens", "Mean length of a prompt", required}, job.input_tokens, request_tokens);
  keys.count({"output_tokens", "Mean length of an answer", required}, job.output_tokens, request_tokens);
  // Clients whose requests are all alike would stay in step for ever, which real ones never do.
  if (job.load.kind == LoadKind::closed_loop) keys.assume(job.length_spread, 0.1);
  keys.number(
      {"length_spread", "Lengths are uniform within this share either side of their means", "0; 0.1 in a closed loop"},
      job.length_spread, zero_to_one);
}

}  // namespace

const Names& load_kind_names() {
  static const Names names{"offline", "closed-loop", "static-batch", "poisson", "arrivals"};
  return names;
}

const Names& statistic_names() {
  static const Names names{"mean", "p50", "p99"};
  return names;
}

void declare_serving_plan(Keys& keys, ServingPlan& plan) {
  if (!keys.writing()) {
    std::string base;
    const bool searched = keys.choice({"base", "Searches the keys that are left out"}, base, {"auto"});
    keys.assume(plan, searched ? ServingPlan{} : ServingPlan{1, 1, 1, as_many_as_fit});
  }
  constexpr Range gpus{1, most_gpus};
  declare_open_count(keys, {"tensor", "GPUs that split each matrix", "`1`"}, plan.tensor, gpus);
  declare_open_count(keys, {"pipeline", "Stages that split the layers", "`1`"}, plan.pipeline, {1, 1000});
  declare_open_count(keys, {"expert", "GPUs of the tensor group that split the experts", "`1`"}, plan.expert, gpus);
  declare_open_count(keys, {"replicas", "Copies of the model", "as many as fit"}, plan.replicas, gpus);
  keys.count({"prefill_replicas", "Of those, the ones that only read prompts and send the cache to the others"},
             plan.prefill_replicas, {0, most_gpus});
  keys.flag({"data_parallel_attention", "Whether each GPU of a tensor group attends for requests of its own",
             "under TensorRT-LLM where `expert` equals `tensor`, offline or from 32 clients a GPU"},
            plan.data_parallel_attention);
}

void declare_workload(Keys& keys, ServingWorkload& workload, const Cluster& cluster) {
  ServingJob& job = workload.job;
  declare_model(keys, job.model);
  keys.choice({"precision", "Format of the weights and the matrix products"}, job.precision, precision_names());
  keys.assume(job.kv_precision,
              job.precision == Precision::fp4 || job.precision == Precision::fp8 ? Precision::bf16 : job.precision);
  keys.choice({"kv_precision", "Format of the cache", "`precision`, but `bf16` for `fp8` and `fp4`"}, job.kv_precision,
              precision_names());
  keys.named({"software", "The server and its limits", "`vllm`"}, base_is_a_key,
             [&](Keys& inner) { declare_server(inner, job.software); });
  declare_job_gpus(keys, job.gpus, cluster);
  keys.optional({"target", "Latencies that the deployment must keep to"}, job.target, declare_latency_target);
  if (job.target) keys.assume(job.load.kind, LoadKind::poisson);
  keys.object({"load", "The requests"}, [&](Keys& inner) { declare_serving_load(inner, workload); });
  if (job.load.kind != LoadKind::arrivals) {
    declare_request_lengths(keys, job);
  } else {
    // A variant may swap a load for a recorded one, whose rows have lengths of their own.
    for (const char* name : {"input_tokens", "output_tokens", "length_spread"}) keys.ignored({name, ""});
  }

  keys.object_or_auto({"plan", "How the model is spread over the GPUs; `auto` searches for the cheapest", "`auto`"},
                      [&](Keys& inner) { declare_serving_plan(inner, job.plan); });
  if (job.plan.replicas == as_many_as_fit) {
    const int size = job.plan.replica_gpus();
    job.plan.replicas = size > 0 ? std::max(1, job.gpus / size) : 0;
  }
}

}  // namespace rackcast
