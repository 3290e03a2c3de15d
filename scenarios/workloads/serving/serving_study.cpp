#include "scenarios/workloads/serving/serving_study.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "models/serving/weight_formats.hpp"
#include "scenarios/study/result.hpp"
#include "scenarios/study/uncertainty.hpp"
#include "scenarios/workloads/outcome_json.hpp"

namespace rackcast {
namespace {

LoadPoint load_point(const ServingResult& served) {
  return {served.load.concurrency, served.requests_per_s, served.output_tokens_per_s};
}

std::optional<LoadPoint> highest_load(ServingJob job, const ServingResult& served, const Scenario& scenario,
                                      const Profile& profile, const EvaluateOptions& options) {
  if (job.load.kind != LoadKind::poisson && job.load.kind != LoadKind::closed_loop) return std::nullopt;
  job.load = {job.load.kind};
  const ServingResult highest = simulate_serving(job, scenario.cluster, profile, options.search(scenario.seed));
  // The search is only good to 1%, and may end just below a load that is known to do.
  const bool beyond =
      served.load.concurrency > highest.load.concurrency || served.load.requests_per_s > highest.load.requests_per_s;
  if (served.meets_target && (beyond || !highest.meets_target)) return load_point(served);
  return highest.meets_target ? std::optional(load_point(highest)) : std::nullopt;
}

// Under a load that fixes the throughput, deployments differ in the time of a request; otherwise in that of a token.
void summarise_time(const ServingResult& served, bool given_rate, Summary& summary) {
  summary.work = given_rate ? "request" : "token";
  summary.time = given_rate ? served.request_time.mean : Seconds{1 / served.output_tokens_per_s};
  summary.amount = given_rate ? served.output_tokens_per_s / served.requests_per_s : 1;
  summary.fastest = summary.slowest = summary.time;
  summary.parts = served.breakdown;
  if (given_rate) std::erase_if(summary.parts, [](const StepPart& part) { return part.name == "idle"; });
  Seconds total;
  for (const StepPart& part : summary.parts) total += part.time;
  for (StepPart& part : summary.parts) part.time = summary.time * (part.time / total);
}

}  // namespace

ServingOutcome finish_serving(ServingResult served, ServingJob& job, const Scenario& scenario, const Profile& profile,
                              const EvaluateOptions& options, Summary& summary) {
  ServingOutcome outcome{.load_searched = job.load.open()};
  const int spare = job.gpus - served.plan.gpus();
  job.plan = served.plan;
  job.gpus = served.plan.gpus();
  job.load.concurrency = served.load.concurrency;
  job.load.requests_per_s = served.load.requests_per_s;
  if (outcome.load_searched && served.meets_target) outcome.highest = load_point(served);
  if (!outcome.load_searched && job.target) outcome.highest = highest_load(job, served, scenario, profile, options);

  std::vector<std::string> novelties;
  if (job.plan.pipeline > 1 || job.plan.prefill_pool().pipeline > 1) novelties.emplace_back("has pipeline stages");
  if (matrix_format(job, layers::Role::expert, scenario.cluster.node.gpu).bytes < 2 &&
      bytes_per_value(job.precision) == 2) {
    novelties.emplace_back("widens its weights to 16 bits as it reads them");
  }
  const Uncertainty uncertainty = uncertainty_of(describe_run(job, scenario.cluster), profile.errors, novelties);
  outcome.low = served.output_tokens_per_s * uncertainty.low_factor;
  outcome.high = served.output_tokens_per_s * uncertainty.high_factor;
  const bool given_rate =
      !outcome.load_searched && (job.load.kind == LoadKind::poisson || job.load.kind == LoadKind::arrivals);
  if (given_rate && !served.overloaded) outcome.high = outcome.low = served.output_tokens_per_s;

  summarise_time(served, given_rate, summary);
  summary.tiers = served.tiers;
  summary.plan = describe_plan(served.plan);
  summary.fits = served.memory.fits;
  if (served.overloaded || !served.meets_target) {
    summary.shortfall = served.overloaded ? "is overloaded" : "misses the latency target";
  }
  summary.use = {scenario.cluster, job.gpus, served.busy_share};
  summary.output.per_second = served.output_tokens_per_s;
  summary.output.replicas = served.plan.decoding_pool().replicas + served.plan.prefill_pool().replicas;
  summary.warnings = served.warnings;
  if (spare > 0 && spare < served.plan.replica_gpus()) {
    summary.warnings.push_back(fmt::format("{} of the GPUs are left over, too few for another replica", spare));
  }
  summary.warnings.insert(summary.warnings.end(), uncertainty.warnings.begin(), uncertainty.warnings.end());
  if (options.network == NetworkChoice::queues && served.plan.replica_gpus() > scenario.cluster.node.local_gpus()) {
    summary.warnings.emplace_back(
        "Only the caches that pass between replicas run on queues. The collectives within a replica stay on rates.");
  }
  outcome.served = std::move(served);
  return outcome;
}

void simulate_again(ServingResult& served, ServingJob job, const Scenario& scenario, const Profile& profile,
                    const EvaluateOptions& options) {
  if (!options.differs_from_search()) return;
  job.plan = served.plan;
  job.load.concurrency = served.load.concurrency;
  job.load.requests_per_s = served.load.requests_per_s;
  ServingResult again = simulate_serving(job, scenario.cluster, profile, options.simulation(scenario.seed));
  if (options.every_rank || options.network == NetworkChoice::queues) {
    served = std::move(again);
  } else {
    served.timeline = std::move(again.timeline);
  }
}

int ServingKind::gpus_asked(const Scenario& scenario) const { return std::get<Job>(scenario.workload).job.gpus; }

void ServingKind::forget_size(Json& keys, const Scenario& scenario) const {
  const ServingJob& job = std::get<Job>(scenario.workload).job;
  if (job.plan.replicas > 0 && job.plan.replicas == replicas_that_fit(job)) keys["plan"].erase("replicas");
}

void ServingKind::declare(Keys& keys, Scenario& scenario) const {
  declare_workload(keys, std::get<Job>(scenario.workload), scenario.cluster);
}

void ServingKind::evaluate(Result& result, const Scenario& asked, const Profile& profile,
                           const EvaluateOptions& options) const {
  auto& workload = std::get<Job>(result.scenario.workload);
  Summary& summary = result.summary;
  ServingJob& job = workload.job;
  job.pays_for_own_gpus = !asked.economics.cost.charge_idle_gpus;
  const bool searches = job.plan.open() || job.load.open();
  ServingResult served = simulate_serving(job, asked.cluster, profile,
                                          searches ? options.search(asked.seed) : options.simulation(asked.seed));
  if (searches) simulate_again(served, job, asked, profile, options);
  std::vector<FrontierPoint> frontier;
  if (options.find_frontier) {
    ServingJob charted = job;
    if (served.prefix_hit > 0) charted.prefix_hit = job.prefix_hit.value_or(served.prefix_hit);
    frontier = serving_frontier(charted, asked.cluster, profile, options.search(asked.seed));
  }
  ServingOutcome outcome = finish_serving(std::move(served), job, asked, profile, options, summary);
  outcome.frontier = std::move(frontier);
  result.outcome = std::move(outcome);
  summary.warnings.insert(summary.warnings.end(), workload.arrivals.warnings.begin(), workload.arrivals.warnings.end());
}

double usd_per_million_at(const FrontierPoint& point, const Result& result) {
  const ServingResult& served = std::get<ServingOutcome>(result.outcome).served;
  const double share =
      result.scenario.economics.cost.charge_idle_gpus ? 1 : 1.0 * point.plan.gpus() / served.plan.gpus();
  return result.economics.cost.usd_per_million.value_or(0) * share * served.output_tokens_per_s /
         point.output_tokens_per_s;
}

LeftOutError describe_run(const ServingJob& job, const Cluster& cluster) {
  // Replicas are independent, so a run's size is that of one of them.
  const int gpus = std::max(1, job.plan.replica_gpus());
  const bool crosses = cluster.has_fabric() && gpus > cluster.node.local_gpus();
  return {.workload = "serving",
          .architecture = cluster.node.gpu.architecture,
          .software = job.software.base,
          .technology = crosses ? cluster.fabric.technology.name : "",
          .precision = std::string(precision_name(job.precision)),
          .experts = job.model.experts.has_value(),
          .gpus = gpus};
}

std::string_view limit_name(ServingLimit limit) {
  constexpr std::array<std::string_view, 4> names{"compute", "hbm", "network", "host"};
  return names.at(static_cast<std::size_t>(limit));
}

std::string ServingKind::model_name(const Scenario& scenario) const {
  return std::get<Job>(scenario.workload).job.model.name;
}

}  // namespace rackcast
