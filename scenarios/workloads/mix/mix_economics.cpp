#include <algorithm>

#include "scenarios/workloads/mix/mix_jobs.hpp"

namespace rackcast {
namespace {

// `weight` is the job's share of the cluster's hours, and `copies` how many of it fill the cluster.
void blend_failures(ReliabilityResult& blend, const ReliabilityResult& job, double weight, double copies) {
  for (const FailureCause& cause : job.causes) {
    auto known = std::ranges::find(blend.causes, cause.name, &FailureCause::name);
    if (known == blend.causes.end()) known = blend.causes.insert(known, {cause.name, 0, cause.loses_node});
    known->per_day += cause.per_day * copies * weight;
  }
  for (double WallTimeShares::* share :
       {&WallTimeShares::useful, &WallTimeShares::checkpoints, &WallTimeShares::lost_work, &WallTimeShares::restarts,
        &WallTimeShares::waiting_for_repair, &WallTimeShares::degraded}) {
    blend.outcome.shares.*share += job.outcome.shares.*share * weight;
  }
  blend.process.restart += job.process.restart * weight;
  blend.degradation.links_down += job.degradation.links_down * copies * weight;
  blend.degradation.slowdown += job.degradation.slowdown * weight;
}

// The jobs' bills are of one cluster, and differ only in the power that it draws.
void blend_draws(CostResult& blend, const CostResult& job, double weight) {
  blend.basis.drawn_power += job.basis.drawn_power * weight;
  for (std::size_t index = 0; index < blend.groups.size(); ++index) {
    GroupCost& group = blend.groups[index];
    group.basis.drawn_power += job.groups[index].basis.drawn_power * weight;
    group.gpus_used = std::max(group.gpus_used, job.groups[index].gpus_used);
  }
}

CostResult whole_bill_without_draw(CostResult cost) {
  cost.charged_share = 1;
  cost.charged_groups.reset();
  cost.run_usd = cost.median_run_usd = cost.p90_run_usd = cost.run_kwh = std::nullopt;
  cost.basis.drawn_power = {};
  for (GroupCost& group : cost.groups) {
    group.basis.drawn_power = {};
    group.gpus_used = 0;
  }
  return cost;
}

}  // namespace

WholeClusterPace whole_cluster_pace(const Result& job) {
  const Summary& summary = job.summary;
  const CostResult& cost = job.economics.cost;
  const bool counted = summary.output.per_second > 0;
  const double whole = hourly_cost(cost.basis, cost.settings).total();
  const double copies = cost.usd_per_hour > 0 ? whole / cost.usd_per_hour : 1 / cost.charged_share;
  return {(counted ? summary.output.per_second : summary.amount / summary.time.value) * copies,
          counted ? job.economics.goodput : 1, cost.usd_per_hour * copies, copies};
}

EconomicsResult blend_economics(std::span<const JobResult> jobs, const JobOutput& output) {
  Seconds all;
  for (const JobResult& job : jobs) all += job.time;
  EconomicsResult blend{.output = output};
  CostResult& cost = blend.cost =
      whole_bill_without_draw(std::ranges::max(jobs, {}, &JobResult::time).result->economics.cost);
  blend.reliability.outcome.shares.useful = 0;
  Seconds healthy;
  for (const JobResult& job : jobs) {
    if (job.time.value == 0) continue;
    const EconomicsResult& own = job.result->economics;
    const WholeClusterPace pace = whole_cluster_pace(*job.result);
    blend_failures(blend.reliability, own.reliability, job.time / all, pace.copies);
    blend_draws(cost, own.cost, job.time / all);
    healthy += job.time * pace.goodput;
  }
  blend.goodput = healthy / all;
  blend.reliability.process.mtbf = days(1) / blend.reliability.failures_per_day();
  for (GroupCost& group : cost.groups) group.hourly = hourly_cost(group.basis, cost.settings);
  cost.hourly = hourly_cost(cost.basis, cost.settings);
  cost.usd_per_hour = cost.hourly.total();
  cost.usd_per_million = cost.usd_per_hour * (all / hours(1)) * 1e6 / units_in_a_mix;
  return blend;
}

}  // namespace rackcast
