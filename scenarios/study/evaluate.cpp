#include "scenarios/study/evaluate.hpp"

#include <algorithm>

#include "scenarios/study/parts.hpp"
#include "scenarios/study/pause_report.hpp"
#include "scenarios/study/sharing.hpp"
#include "scenarios/study/site_report.hpp"

namespace rackcast {

Result evaluate(const Scenario& scenario, const EvaluateOptions& options) {
  return evaluate(scenario, *profile_of(scenario), options);
}

Result evaluate(const Scenario& scenario, const Profile& profile, const EvaluateOptions& options) {
  if (options.checkpoint) options.checkpoint();
  Result result{scenario};
  try {
    PauseLog pauses;
    EvaluateOptions logged = options;
    logged.pauses = &pauses;
    const SharedFabric fabric(scenario, profile, logged);
    kind_of(scenario).evaluate(result, scenario, profile, fabric.options());
    add_pauses(result, pauses.summary(), options.network);
    fabric.add_to(result, scenario);
    add_site_crossing(result, scenario, profile, options);
    add_economics(result);
  } catch (const InputError& error) {
    throw scenario.origin.locate(error);
  }
  return result;
}

namespace {

// Of the job's time, that in which it waits for communication; all of it where its parts do not tell.
double exposed_share(const Summary& summary) {
  Seconds exposed;
  for (const StepPart& part : summary.parts) {
    if (is_communication(part.name)) exposed += part.time;
  }
  return exposed.value > 0 ? exposed / summary.time : 1;
}

// Each group in the file's order, with the GPUs that the job uses of it, and then the workload's own clusters.
std::vector<BilledPool> billed_pools(const Scenario& scenario, const Summary& summary) {
  std::vector<BilledPool> pools;
  std::vector<Bill> bills = bills_by_group(scenario);
  for (const ClusterGroup& group : scenario.groups) {
    const int others = (group.nodes - free_nodes(scenario, group)) * group.node.gpus;
    pools.push_back({{cluster_of(scenario, group), 0, 0, group.usd_per_gpu_hour, others, group.name},
                     std::move(bills[pools.size()]),
                     true,
                     tenure_of(scenario, group),
                     group.node_mtbf});
  }
  const std::vector<NodeKind> kinds = kinds_of_job(scenario);
  const auto deal = [&](const PoolUse& use, std::string_view from) {
    int left = use.gpus > 0 ? use.gpus : use.cluster.gpus();
    for (const NodeKind& kind : kinds) {
      for (auto group = std::ranges::find(kind.groups, from, &ClusterGroup::name); group != kind.groups.end();
           ++group) {
        BilledPool& pool = pools[*group - scenario.groups.data()];
        const int taken = std::min(left, (*group)->gpus() - pool.use.others_gpus - pool.use.gpus);
        if (taken == 0) continue;
        left -= taken;
        pool.use.gpus += taken;
        pool.use.busy_share = use.busy_share;
        pool.idle = false;
      }
    }
  };
  const auto add = [&](const PoolUse& use, bool own) {
    if (kinds.empty() || (!own && use.group.empty())) {
      pools.push_back({use, bill_of_materials(use.cluster, scenario.economics)});
      pools.back().use.group.clear();
    } else {
      deal(use, use.group.empty() ? kinds.front().groups.front()->name : use.group);
    }
  };
  add(summary.use, true);
  for (const PoolUse& use : summary.other_pools) add(use, false);
  return pools;
}

}  // namespace

void add_economics(Result& result) {
  const Summary& summary = result.summary;
  result.economics = assess_economics(billed_pools(result.scenario, summary), summary.output, result.scenario.economics,
                                      result.scenario.seed, {summary.tiers, exposed_share(summary)});
  const auto add_warnings = [&](const std::vector<std::string>& warnings) {
    for (const std::string& warning : warnings) {
      if (std::ranges::find(result.warnings, warning) == result.warnings.end()) result.warnings.push_back(warning);
    }
  };
  add_warnings(summary.warnings);
  add_warnings(result.economics.warnings);
}

}  // namespace rackcast
