#include <nlohmann/json.hpp>

#include "scenarios/workloads/outcome_json.hpp"
#include "scenarios/workloads/serving_study.hpp"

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

}  // namespace

void add_outcome_json(Json& result, const ServingOutcome& outcome, const Scenario& scenario) {
  const ServingResult& served = outcome.served;
  const ServingJob& job = std::get<ServingWorkload>(scenario.workload).job;
  result["output_tokens_per_s"] = served.output_tokens_per_s;
  result["output_tokens_interval_per_s"] = Json::array({outcome.low, outcome.high});
  result["input_tokens_per_s"] = served.input_tokens_per_s;
  result["requests_per_s"] = served.requests_per_s;
  result["ttft_s"] = serving_latency_json(served.ttft);
  result["tpot_s"] = serving_latency_json(served.tpot);
  result["request_time_s"] = serving_latency_json(served.request_time);
  result["requests"] = served.load.requests;
  result["mean_requests_in_system"] = served.mean_in_system;
  result["mean_batch"] = served.mean_batch;
  result["preemptions"] = served.preemptions;
  result["overloaded"] = served.overloaded;
  if (job.target) {
    result["meets_target"] = served.meets_target;
    result["highest_load"] = highest_load_json(outcome.highest);
  }
  if (served.plan.prefill_replicas > 0) result["cache_transfer_s"] = served.cache_transfer.value;
  result["bound_by"] = limit_name(served.limit);
  result["duration_s"] = served.duration.value;
  result["breakdown_s"] = breakdown_json(served.breakdown);
  result["gpus"] = served.plan.gpus();
  ServingPlan plan = served.plan;
  result["plan"] = write_keys([&](Keys& keys) { declare_serving_plan(keys, plan); });
  result["plan_description"] = describe_plan(served.plan);
  result["memory"] = serving_memory_json(served.memory);
  result["tiers"] = tiers_json(served.tiers);
  result["model"] = model_json(job.model, job.kv_precision);
}

}  // namespace rackcast
