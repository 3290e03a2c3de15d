#include <nlohmann/json.hpp>

#include "scenarios/study/result.hpp"
#include "scenarios/workloads/outcome_json.hpp"
#include "scenarios/workloads/serving/serving_study.hpp"

namespace rackcast {
namespace {

Json serving_latency_json(const Latency& latency) {
  Json json;
  json["mean"] = latency.mean.value;
  json["p50"] = latency.p50.value;
  json["p99"] = latency.p99.value;
  return json;
}

Json serving_memory_json(const ServingMemory& memory) {
  Json json;
  json["peak_bytes"] = whole_number_json(memory.peak().value);
  json["capacity_bytes"] = whole_number_json(memory.capacity.value);
  json["fits"] = memory.fits;
  json["weights_bytes"] = whole_number_json(memory.weights.value);
  json["activations_bytes"] = whole_number_json(memory.activations.value);
  json["cache_bytes"] = whole_number_json(memory.cache.value);
  json["peak_cache_bytes"] = whole_number_json(memory.peak_cache.value);
  return json;
}

Json highest_load_json(const std::optional<LoadPoint>& highest) {
  Json json;
  if (!highest) return json;
  if (highest->concurrency > 0) json["concurrency"] = highest->concurrency;
  json["requests_per_s"] = highest->requests_per_s;
  json["output_tokens_per_s"] = highest->output_tokens_per_s;
  return json;
}

Json serving_plan_json(ServingPlan plan) {
  return write_keys([&](Keys& keys) { declare_serving_plan(keys, plan); });
}

Json serving_pools_json(const std::vector<ServedPool>& pools) {
  Json json;
  for (const ServedPool& pool : pools) {
    Json& own = json[pool.role];
    own["gpus"] = pool.plan.gpus();
    own["busy_share"] = pool.busy_share;
    own["memory"] = serving_memory_json(pool.memory);
  }
  return json;
}

Json frontier_json(const std::vector<FrontierPoint>& frontier, const Result& result) {
  Json list = Json::array();
  for (const FrontierPoint& point : frontier) {
    Json json;
    json["user_tokens_per_s"] = point.user_tokens_per_s;
    json["usd_per_million_tokens"] = usd_per_million_at(point, result);
    json["output_tokens_per_s"] = point.output_tokens_per_s;
    json["ttft_mean_s"] = point.ttft.value;
    json["concurrency"] = point.concurrency;
    json["gpus"] = point.plan.gpus();
    json["plan"] = serving_plan_json(point.plan);
    list.push_back(std::move(json));
  }
  return list;
}

}  // namespace

void ServingKind::add_json(Json& document, const Result& result) const {
  const auto& outcome = std::get<Outcome>(result.outcome);
  const ServingResult& served = outcome.served;
  const ServingJob& job = std::get<ServingWorkload>(result.scenario.workload).job;
  document["output_tokens_per_s"] = served.output_tokens_per_s;
  document["output_tokens_interval_per_s"] = Json::array({outcome.low, outcome.high});
  document["input_tokens_per_s"] = served.input_tokens_per_s;
  document["requests_per_s"] = served.requests_per_s;
  document["ttft_s"] = serving_latency_json(served.ttft);
  document["tpot_s"] = serving_latency_json(served.tpot);
  document["request_time_s"] = serving_latency_json(served.request_time);
  document["requests"] = served.load.requests;
  document["mean_requests_in_system"] = served.mean_in_system;
  document["mean_batch"] = served.mean_batch;
  document["preemptions"] = served.preemptions;
  document["overloaded"] = served.overloaded;
  if (job.target) {
    document["meets_target"] = served.meets_target;
    document["highest_load"] = highest_load_json(outcome.highest);
  }
  if (served.plan.split()) {
    document["cache_transfer_s"] = served.cache_transfer.value;
    document["pools"] = serving_pools_json(served.pools);
  }
  document["tokens_per_iteration"] = served.tokens_per_iteration;
  document["prefix_hit"] = served.prefix_hit;
  document["bound_by"] = limit_name(served.limit);
  document["duration_s"] = served.duration.value;
  document["breakdown_s"] = breakdown_json(served.breakdown);
  document["gpus"] = served.plan.gpus();
  document["plan"] = serving_plan_json(served.plan);
  document["launchable"] = served.launchable;
  document["plan_description"] = describe_plan(served.plan);
  document["memory"] = serving_memory_json(served.memory);
  if (!outcome.frontier.empty()) document["frontier"] = frontier_json(outcome.frontier, result);
  document["tiers"] = tiers_json(served.tiers);
  document["model"] = model_json(job.model, job.kv_precision);
}

std::vector<SweepFigure> ServingKind::sweep_figures(const Json& document) const {
  return figures_at(document, {{nullptr, "output_tokens_per_s"},
                               {"ttft_s", "p99", "ttft_p99_s"},
                               {"tpot_s", "p99", "tpot_p99_s"},
                               {"memory", "peak_bytes"}});
}

}  // namespace rackcast
