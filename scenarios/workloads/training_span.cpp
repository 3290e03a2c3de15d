// Training on a cluster whose groups offer it several kinds of node.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "models/training/launch/rules.hpp"
#include "scenarios/keys/names.hpp"
#include "scenarios/study/group_nodes.hpp"
#include "scenarios/study/search/plans.hpp"
#include "scenarios/workloads/training_study.hpp"

namespace rackcast {
namespace {

std::vector<std::string> names_of(const NodeKind& kind) {
  std::vector<std::string> names;
  names.reserve(kind.groups.size());
  for (const ClusterGroup* group : kind.groups) names.push_back(group->name);
  return names;
}

StageDeal stated_deal(const TrainingWorkload& workload, const std::vector<NodeKind>& kinds) {
  StageDeal deal{.layers = workload.stage_layers};
  for (const std::string& name : workload.stage_groups) {
    const auto kind =
        std::ranges::find_if(kinds, [&](const NodeKind& it) { return std::ranges::count(names_of(it), name) > 0; });
    if (kind == kinds.end()) {
      Names known;
      for (const NodeKind& each : kinds) known.emplace_back(each.groups.front()->name);
      refuse("workload.plan.stage_groups", fmt::format("\"{}\"", name), "the job has no group of this name",
             suggest_name(name, known));
    }
    deal.kinds.push_back(static_cast<int>(kind - kinds.begin()));
  }
  return deal;
}

// What `finish_training` said of the first kind, it says of all.
void add_spans(Result& result, const SpannedPlan& spanned, const std::vector<NodeKind>& kinds) {
  auto& workload = std::get<TrainingWorkload>(result.scenario.workload);
  auto& outcome = std::get<TrainingOutcome>(result.outcome);
  Summary& summary = result.summary;
  for (const int kind : spanned.deal.kinds) workload.stage_groups.push_back(kinds[kind].groups.front()->name);
  workload.stage_layers = spanned.deal.layers;
  std::vector<std::string> dealt;
  for (const KindShare& share : spanned.shares) {
    const NodeKind& kind = kinds[share.kind];
    const PoolUse use{.cluster = kind.cluster,
                      .gpus = share.gpus,
                      .busy_share = outcome.step.busy_share,
                      .group = kind.groups.front()->name};
    (outcome.spans.empty() ? summary.use : summary.other_pools.emplace_back()) = use;
    outcome.spans.push_back({join_words(names_of(kind)), kind.cluster.node.gpu.name, share});
    dealt.push_back(fmt::format("{} on {}", share.layers, outcome.spans.back().groups));
    const LaunchRules rules(workload.job.software.base, kind.cluster.node);
    for (std::string& broken : rules.warnings(rules.broken(workload.job, outcome.step.plan))) {
      outcome.launchable = false;
      summary.warnings.push_back(std::move(broken));
    }
  }
  summary.plan += fmt::format("; layers {}", fmt::join(dealt, ", "));
  summary.warnings.emplace_back(
      "no measured run spans kinds of node, so the interval only reflects the kind of node that the first stage runs "
      "on");
}

Result result_of(const SpannedPlan& spanned, const Scenario& asked, const std::vector<NodeKind>& kinds,
                 const Profile& profile) {
  Result result{asked};
  auto& workload = std::get<TrainingWorkload>(result.scenario.workload);
  workload.stage_groups.clear();
  const NodeKind& first = kinds[spanned.shares.front().kind];
  const bool one_kind = spanned.deal.kinds.empty();
  // The first stage reads the samples, from storage that is sized for the whole job.
  Scenario reading = asked;
  reading.cluster = first.cluster;
  reading.cluster.nodes = std::max(first.cluster.nodes, nodes_used(first.cluster, spanned.found.job.gpus));
  result.outcome = finish_training(spanned.found, workload, reading, profile, result.summary);
  if (one_kind) {
    result.scenario.job_groups = names_of(first);
    result.scenario.cluster = first.cluster;
    result.summary.plan += "; on " + join_words(names_of(first));
  } else {
    add_spans(result, spanned, kinds);
  }
  for (const NodeKind& kind : kinds) {
    const Gpu& gpu = kind.cluster.node.gpu;
    if (peak_rate(gpu, workload.job.precision).value > 0) continue;
    result.summary.warnings.push_back(fmt::format("{} stays idle, since {} has no {}", join_words(names_of(kind)),
                                                  gpu.name, precision_name(workload.job.precision)));
  }
  return result;
}

}  // namespace

bool is_offered_kinds(const Scenario& scenario) {
  if (kinds_of_job(scenario).size() > 1) return true;
  const auto& workload = std::get<TrainingWorkload>(scenario.workload);
  if (workload.stage_groups.empty() && workload.stage_layers.empty()) return false;
  refuse(workload.stage_groups.empty() ? "workload.plan.stage_layers" : "workload.plan.stage_groups", "",
         "the job runs on one kind of node", "leave the key out, or let it span cluster.groups of different nodes");
}

int gpus_offered(const Scenario& scenario) {
  if (scenario.groups.empty()) return nodes_left(scenario) * scenario.cluster.node.gpus;
  int gpus = 0;
  for (const NodeKind& kind : kinds_of_job(scenario)) gpus += kind.cluster.gpus();
  return gpus;
}

PlanRanking rank_across_kinds(const Scenario& asked, int keep, const Profile& profile, const EvaluateOptions& options) {
  const auto& workload = std::get<TrainingWorkload>(asked.workload);
  const std::vector<NodeKind> kinds = kinds_of_job(asked);
  const NodesByKind nodes = nodes_of_job(asked, options.hardware ? options.hardware : hardware_of(asked, profile));
  const StageDeal deal = stated_deal(workload, kinds);
  const SimulationOptions simulation = options.simulation(asked.seed);
  SpanSearch search;
  if (workload.plan.needs_search() || workload.range.least_batch) {
    JobRange range = workload.range;
    range.idle_gpus = range.idle_gpus && workload.plan.needs_search();
    search =
        search_spanning(workload.job, workload.plan, deal, nodes, profile, simulation, {.keep = keep, .range = range});
  } else {
    PlanRequest request = workload.plan;
    if (request.pipeline.kind == request.pipeline.usual && !deal.kinds.empty()) {
      request.pipeline = {request.pipeline.stated, static_cast<int>(deal.kinds.size())};
    }
    search.best = {
        simulate_spanning(workload.job, complete_plan(request, workload.job), deal, nodes, profile, simulation)};
  }
  PlanRanking ranking{{}, {}, search.candidates, search.fitting, search.simulated};
  for (const SpannedPlan& spanned : search.best) ranking.results.push_back(result_of(spanned, asked, kinds, profile));
  return ranking;
}

}  // namespace rackcast
