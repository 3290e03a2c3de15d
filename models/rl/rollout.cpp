#include "models/rl/rollout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "models/rl/lengths.hpp"
#include "models/rl/site.hpp"
#include "models/serving/serving.hpp"
#include "sim/arithmetic.hpp"

namespace rackcast {
namespace {

// NeMo-RL's recipes leave the server this share of a GPU beside the trainer, and this share of one of its own.
constexpr double shared_memory_share = 0.6;
constexpr double own_memory_share = 0.8;
// Where the weights would leave less than this share for the cache, users raise the server's.
constexpr double least_cache_share = 0.15;
constexpr double most_memory_share = 0.95;
constexpr double most_responses_of_a_replica = 1 << 17;
constexpr int widest_rollout_tensor = 64;

ServingSoftware rollout_software(const RlSite& site, const RolloutPlan& plan) {
  const RolloutSide& side = site.job.rollout;
  ServingSoftware software = usual_server(side.server, site.cluster().node.gpu);
  const Bytes weights{total_parameters(site.job.model) * bytes_per_value(side.precision) / plan.replica_gpus()};
  const double needed = std::min(weights / site.cluster().node.gpu.memory + least_cache_share, most_memory_share);
  software.memory_utilization =
      side.memory_utilization.value_or(std::max(needed, side.split() ? own_memory_share : shared_memory_share));
  if (side.max_batch) software.max_batch = *side.max_batch;
  return software;
}

// Nobody knows a response's length beforehand, so long and short ones are mixed evenly along the queue.
std::vector<Arrival> rollout_requests(const RlJob& job, int count, int longest) {
  std::vector<int> lengths = ResponseLengths(job).sample(count);
  lengths.back() = longest;
  std::vector<std::pair<double, int>> places;
  places.reserve(lengths.size());
  for (int index = 0; index < count; ++index) {
    places.emplace_back(std::fmod(0.5 + (count - 1 - index) * std::numbers::phi, 1.0), lengths[index]);
  }
  std::ranges::sort(places);
  std::vector<Arrival> requests;
  requests.reserve(places.size());
  for (const auto& place : places)
    requests.push_back({.input_tokens = job.prompt_tokens, .output_tokens = place.second});
  return requests;
}

ServingResult serve_rollout(const RlSite& site, const RolloutPlan& plan, std::vector<Arrival> requests) {
  ServingJob serving;
  serving.model = site.job.model;
  serving.precision = site.job.rollout.precision;
  serving.kv_precision = bytes_per_value(serving.precision) < 2 ? Precision::bf16 : serving.precision;
  serving.software = rollout_software(site, plan);
  serving.gpus = plan.replica_gpus();
  serving.load.kind = LoadKind::arrivals;
  serving.load.arrivals = std::move(requests);
  serving.plan.tensor = plan.tensor;
  serving.plan.pipeline = plan.pipeline;
  serving.plan.expert = plan.expert;
  serving.plan.replicas = 1;
  serving.plan.data_parallel_attention = plan.data_parallel_attention;
  try {
    return simulate_serving(serving, *site.nodes, site.profile, site.options.for_search());
  } catch (const InputError& error) {
    Fault fault = error.fault();
    for (const char* key : {"workload.plan", "workload.software", "workload.precision"}) {
      if (fault.key.starts_with(key)) fault.key.insert(fault.key.find('.'), ".rollout");
    }
    if (fault.key.starts_with("workload.load")) {
      fault.key = "workload.responses";
      fault.remedy = "state fewer or shorter responses";
    }
    throw InputError(fault);
  }
}

// The shapes of a replica with that many stages which the job's plan allows within `gpus`.
std::vector<RolloutPlan> rollout_shapes(const RlSite& site, int gpus, int pipeline) {
  const Transformer& model = site.job.model;
  const RolloutPlan& asked = site.job.rollout.plan;
  const double weights = total_parameters(model) * bytes_per_value(site.job.rollout.precision);
  std::vector<RolloutPlan> shapes;
  for (const int tensor : asked.tensor > 0 ? std::vector{asked.tensor} : divisors(model.heads)) {
    if (asked.tensor == 0 && tensor > widest_rollout_tensor) break;
    if (1.0 * tensor * pipeline * std::max(1, asked.replicas) > gpus) break;
    if (weights / tensor / pipeline > site.cluster().node.gpu.memory.value) continue;
    RolloutPlan shape = asked;
    shape.tensor = tensor;
    shape.pipeline = pipeline;
    shape.expert = std::max(1, asked.expert);
    shapes.push_back(shape);
    shape.expert = tensor;
    if (asked.expert == 0 && model.experts && tensor > 1) shapes.push_back(shape);
  }
  return shapes;
}

}  // namespace

std::vector<std::string_view> rollout_servers() {
  std::vector<std::string_view> names;
  for (const ServerEntry& server : known_servers()) names.emplace_back(server.usual.base);
  return names;
}

RolloutRun simulate_rollout(const RlSite& site, RolloutPlan plan, int gpus, int steps) {
  const RlJob& job = site.job;
  if (const double needed = 1.0 * plan.tensor * plan.pipeline * std::max(1, plan.replicas); needed > gpus) {
    refuse("workload.rollout.plan", "", fmt::format("it needs {:.0f} GPUs, and the rollout has {}", needed, gpus),
           "use a smaller plan, or give the rollout more GPUs");
  }
  if (plan.replicas == 0) plan.replicas = gpus / plan.replica_gpus();
  const double responses = 1.0 * job.responses * steps;
  if (responses / plan.replicas > most_responses_of_a_replica) {
    refuse("workload.responses", std::to_string(job.responses),
           fmt::format("a replica would hold more than {} at once", most_responses_of_a_replica),
           "use fewer, a lower staleness or more replicas");
  }
  RolloutRun run{.plan = plan,
                 .steps = steps,
                 .responses = round_up(responses / plan.replicas),
                 .longest = ResponseLengths(job).longest_of(responses)};
  const ServingResult served = serve_rollout(site, plan, rollout_requests(job, run.responses, run.longest));
  run.time = served.duration;
  run.mean_batch = served.mean_batch;
  run.iterations =
      std::max<double>(run.longest, served.output_tokens_per_s * run.time.value / std::max(1.0, run.mean_batch));
  run.preemptions = static_cast<double>(served.preemptions);
  run.busy_share = served.busy_share;
  run.memory = {served.memory.weights, served.memory.activations, served.memory.peak_cache, served.memory.fits};
  run.tiers = served.tiers;
  return run;
}

std::vector<RolloutRun> simulate_rollouts(const RlSite& site, int gpus, int steps) {
  const RolloutPlan& asked = site.job.rollout.plan;
  if (!asked.open()) return {simulate_rollout(site, asked, gpus, steps)};
  std::vector<RolloutRun> runs;
  std::optional<Fault> first_fault;
  bool any_ran = false;
  // Stages make every token slower, so they are tried only until something fits.
  for (const int pipeline : asked.pipeline > 0 ? std::vector{asked.pipeline} : std::vector{1, 2, 4, 8, 16}) {
    for (const RolloutPlan& shape : rollout_shapes(site, gpus, pipeline)) {
      try {
        RolloutRun run = simulate_rollout(site, shape, gpus, steps);
        any_ran = true;
        if (run.memory.fits) runs.push_back(std::move(run));
      } catch (const InputError& error) {
        if (!first_fault) first_fault = error.fault();
      }
    }
    if (!runs.empty()) break;
  }
  if (!any_ran && first_fault) throw InputError(*first_fault);
  return runs;
}

}  // namespace rackcast
