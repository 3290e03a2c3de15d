#include "scenarios/workloads/serving/serving_keys.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "models/serving/weight_formats.hpp"
#include "scenarios/import/arrivals.hpp"
#include "scenarios/schema/cluster_keys.hpp"
#include "scenarios/schema/model_keys.hpp"

namespace rackcast {
namespace {

constexpr Range request_tokens{1, most_request_tokens};
constexpr int as_many_as_fit = -1;  // a plan's replicas, until the job's GPUs are at hand

void declare_server(Keys& keys, ServingSoftware& software, const Gpu& gpu) {
  Names names;
  for (const ServerEntry& server : known_servers()) names.emplace_back(server.usual.base);
  keys.choice({"base", "The server"}, software.base, names);
  if (keys.reading()) software = usual_server(software.base, gpu);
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
  keys.number({"output_reserve",
               "Without `reserves_output`: the share of requests' future tokens for which the cache keeps room. It "
               "falls over time to a seventh of this value",
               usual},
              software.output_reserve, zero_to_one);
  keys.number({"poll_iterations", "How many iterations a busy scheduler runs before it looks for new requests"},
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
  keys.choice({"statistic", "Which statistic of the requests' latencies must meet the limits"}, target.statistic,
              statistic_names());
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

// The keys that both pools have.
template <class Plan>
void declare_pool(Keys& keys, Plan& plan, std::string_view usual_replicas) {
  constexpr Range gpus{1, most_gpus};
  declare_open_count(keys, {"tensor", "GPUs that split each matrix", "`1`"}, plan.tensor, gpus);
  declare_open_count(keys, {"pipeline", "Stages that split the layers", "`1`"}, plan.pipeline, {1, 1000});
  declare_open_count(keys, {"expert", "GPUs of the tensor group that split the experts", "`1`"}, plan.expert, gpus);
  declare_open_count(keys, {"replicas", "Copies of the model", usual_replicas}, plan.replicas, gpus);
  keys.flag({"data_parallel_attention", "Whether each GPU of a tensor group attends for requests of its own",
             "under TensorRT-LLM where `expert` equals `tensor`, offline or from 32 clients a GPU"},
            plan.data_parallel_attention);
}

// Whether the plan's `base` leaves to the search what is not stated.
bool declare_searched(Keys& keys) {
  std::string base;
  return !keys.writing() && keys.choice({"base", "Searches the keys that are left out"}, base, {"auto"});
}

void declare_prefill(Keys& keys, ServingPlan& plan) {
  const Key key{"prefill", "A pool that only reads prompts; the rest of the plan is then the decoding pool's",
                "`none`; under a searched plan, whichever is better"};
  std::string word;
  // A search that was told to keep one pool must be told so again when its scenario is read back.
  if (keys.writing() && plan.replicas == 0 && !plan.split() && !plan.may_split) word = "none";
  if (keys.may_be(key, Shape::text) || !word.empty()) {
    if (keys.choice(key, word, {"none", "auto"})) plan.may_split = false;
    if (keys.reading() && word == "auto") plan.prefill.emplace();
    if (!keys.describing()) return;
  }
  if (keys.writing() && plan.may_split) keys.choice({"base", ""}, word = "auto", {"auto"});
  keys.optional(key, plan.prefill, [](Keys& inner, PrefillPlan& pool) {
    inner.assume(pool, declare_searched(inner) ? PrefillPlan{} : PrefillPlan{1, 1, 1, 1});
    declare_pool(inner, pool, "`1`");
  });
}

void settle_replicas(ServingJob& job) {
  ServingPlan& plan = job.plan;
  if (plan.replicas == as_many_as_fit) plan.replicas = replicas_that_fit(job);
  if (plan.replicas > 0 || plan.split()) plan.may_split = false;
}

// The formats of `Precision`, and two more words.
void declare_weights(Keys& keys, ServingJob& job, const Gpu& gpu) {
  Names names = precision_names();
  names.insert(names.end(), {"int4", "as-stored"});
  const std::optional<Quantization>& stored = job.model.quantization;
  std::string name(job.weights == WeightSource::in_precision ? precision_name(job.precision)
                   : job.weights == WeightSource::int4       ? "int4"
                                                             : "as-stored");
  keys.assume(name, stored ? "as-stored" : "bf16");
  keys.choice({"precision", "Format of the weights and the matrix products; `int4` weights are multiplied in 16 bits",
               "`as-stored` for a quantized model, and else `bf16`"},
              name, names);
  if (!keys.reading()) return;
  const WeightFormat format = main_format(job.model);
  // A checkpoint that is in that format already is taken as it is, with whatever it leaves in 16 bits.
  const bool matches = (name == "fp8" && format == WeightFormat::fp8 && gpu.fp8.value > 0) ||
                       (name == "int4" && format == WeightFormat::int4) ||
                       (name == "fp4" && (format == WeightFormat::fp4 || format == WeightFormat::mxfp4));
  if (matches || name == "as-stored") {
    if (stored && !stored->unread.empty()) {
      keys.reject("precision", fmt::format("the model is quantized by {}, whose layout is not known", stored->unread),
                  R"(state the nearest, like "precision": "int4")");
    }
    job.weights = WeightSource::as_stored;
    job.precision = arithmetic_for(format, gpu);
  } else if (name == "int4") {
    job.weights = WeightSource::int4;
    job.precision = arithmetic_for(WeightFormat::int4, gpu);
  } else {
    job.precision = static_cast<Precision>(std::ranges::find(names, name) - names.begin());
  }
}

void declare_speculation(Keys& keys, std::optional<Speculation>& speculation) {
  const Key key{"speculation",
                "Speculative decoding, in which the model checks drafted tokens; `mtp` gives the usual settings for a "
                "multi-token prediction head",
                "`none`"};
  const bool usual = speculation && speculation->draft_tokens == 0 && !speculation->acceptance;
  if (keys.may_be(key, Shape::text) || (keys.writing() && (usual || !speculation))) {
    std::string word = usual ? "mtp" : "none";
    keys.choice(key, word, {"none", "mtp"});
    if (keys.reading() && word == "mtp") speculation.emplace();
    if (!keys.describing()) return;
  }
  keys.optional(key, speculation, [](Keys& inner, Speculation& drafts) {
    inner.count(
        {"draft_tokens", "Tokens drafted in each iteration", "1 to 3, whichever is quickest at each size of batch"},
        drafts.draft_tokens, {1, 32});
    inner.number({"acceptance", "The chance that a draft is kept, if those before it were", "as fitted for `mtp`"},
                 drafts.acceptance, zero_to_one);
  });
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

int replicas_that_fit(const ServingJob& job) {
  const ServingPlan& plan = job.plan;
  if (plan.replica_gpus() <= 0 || (plan.prefill && plan.prefill->open())) return 0;
  const ServingPlan prefill = plan.prefill ? plan.prefill_pool() : ServingPlan{};
  const double left = job.gpus - 1.0 * prefill.tensor * prefill.pipeline * prefill.replicas;
  return static_cast<int>(std::max(1.0, left / plan.replica_gpus()));
}

void declare_serving_plan(Keys& keys, ServingPlan& plan) {
  keys.assume(plan, declare_searched(keys) ? ServingPlan{.may_split = true} : ServingPlan{1, 1, 1, as_many_as_fit});
  declare_pool(keys, plan, "as many as fit");
  keys.count({"prefill_replicas",
              "How many of the `replicas` only read prompts. It is short for a `prefill` pool of the same shape"},
             plan.prefill_replicas, {0, most_gpus});
  declare_prefill(keys, plan);
  if (plan.prefill && plan.prefill_replicas > 0) {
    keys.reject("prefill_replicas", "the plan has a prefill pool already", "remove it, and set prefill.replicas");
  }
}

void declare_workload(Keys& keys, ServingWorkload& workload, const Cluster& cluster) {
  ServingJob& job = workload.job;
  declare_model(keys, job.model);
  declare_weights(keys, job, cluster.node.gpu);
  keys.assume(job.kv_precision,
              job.precision == Precision::fp4 || job.precision == Precision::fp8 ? Precision::bf16 : job.precision);
  keys.choice({"kv_precision", "Format of the cache", "`precision`, but `bf16` where that is narrower"},
              job.kv_precision, precision_names());
  keys.named({"software", "The server and its limits", "`vllm`"}, base_is_a_key,
             [&](Keys& inner) { declare_server(inner, job.software, cluster.node.gpu); });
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

  declare_speculation(keys, job.speculation);
  keys.number({"prefix_hit", "Share of each prompt's tokens that is found in the cache",
               "0, or what the block hashes of recorded arrivals give"},
              job.prefix_hit, zero_to_one);
  keys.choice({"router", "How requests are dealt to replicas; `prefix` weighs what each has cached against its load"},
              job.router, {"round-robin", "least-loaded", "prefix"});

  keys.assume(job.plan.may_split, true);
  keys.object_or_auto(
      {"plan", "How the model is spread over the GPUs; `auto` searches for the best under the load and the target",
       "`auto`"},
      [&](Keys& inner) { declare_serving_plan(inner, job.plan); });
  if (keys.reading()) settle_replicas(job);
}

}  // namespace rackcast
