#include "scenarios/study/evaluate.hpp"

#include <algorithm>

#include "scenarios/study/memory/simulation_memory.hpp"
#include "scenarios/study/parts.hpp"
#include "scenarios/study/pause_report.hpp"
#include "scenarios/study/pricing/copies.hpp"
#include "scenarios/study/pricing/quotes.hpp"
#include "scenarios/study/sharing.hpp"
#include "scenarios/study/site_report.hpp"
#include "topologies/fabrics/drawn_hosts.hpp"

namespace rackcast {
namespace {

Result result_before_economics(const Scenario& scenario, const Profile& profile, const EvaluateOptions& options) {
  Result result{scenario};
  PauseLog pauses;
  EvaluateOptions logged = options;
  logged.pauses = &pauses;
  const SharedFabric fabric(scenario, profile, logged);
  kind_of(scenario).evaluate(result, scenario, profile, fabric.options());
  add_pauses(result, pauses.summary(), options.network);
  fabric.add_to(result, scenario);
  if (const CustomFabric& graph = scenario.cluster.fabric.custom; !graph.hosts.empty() || !graph.notes.empty()) {
    std::ranges::move(graph_warnings(machine_of(scenario)), std::back_inserter(result.summary.warnings));
  }
  add_site_crossing(result, scenario, profile, options);
  if (options.in_a_mix) result.summary.copies = copies_that_fit(result);
  return result;
}

}  // namespace

Result evaluate(const Scenario& scenario, const EvaluateOptions& options) {
  return evaluate(scenario, *profile_of(scenario), options);
}

Result evaluate(const Scenario& scenario, const Profile& profile, const EvaluateOptions& options) {
  if (options.checkpoint) options.checkpoint();
  const auto simulate = [&](const Scenario& asked) { return result_before_economics(asked, profile, options); };
  try {
    // The jobs of a mix are remembered one by one.
    const bool remembers = scenario.memory && !kind_of(scenario).measures_by_first();
    Result result = remembers ? scenario.memory->recall(scenario, options, simulate) : simulate(scenario);
    add_economics(result, options.in_a_mix);
    return result;
  } catch (const InputError& error) {
    throw scenario.origin.locate(error);
  }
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
  std::vector<Bill*> bought;
  for (BilledPool& pool : pools) {
    if (pool.tenure != Tenure::rented) bought.push_back(&pool.bill);
  }
  spread_quote(bought, scenario.economics.cost);
  return pools;
}

// What all the copies of a job in a mix use. The other jobs pay for the groups that it is not offered.
std::vector<BilledPool> pools_of_copies(const Scenario& scenario, Summary summary) {
  summary.use.gpus *= summary.copies;
  std::vector<BilledPool> pools = billed_pools(scenario, summary);
  const std::vector<std::string>& offered = scenario.job_groups;
  for (BilledPool& pool : pools) {
    if (!offered.empty() && std::ranges::count(offered, pool.use.group) == 0)
      pool.use.others_gpus = pool.use.cluster.gpus();
  }
  return pools;
}

EconomicsResult economics_of(const Result& result, bool in_a_mix) {
  const Scenario& scenario = result.scenario;
  const Summary& summary = result.summary;
  if (std::optional<EconomicsResult> own = kind_of(scenario).own_economics(result)) return std::move(*own);
  const std::vector<BilledPool> all = in_a_mix ? pools_of_copies(scenario, summary) : std::vector<BilledPool>{};
  return assess_economics(billed_pools(scenario, summary), summary.output, scenario.economics, scenario.seed,
                          {summary.tiers, exposed_share(summary)}, {summary.copies, all});
}

}  // namespace

void add_economics(Result& result, bool in_a_mix) {
  const Summary& summary = result.summary;
  result.economics = economics_of(result, in_a_mix);
  const auto add_warnings = [&](const std::vector<std::string>& warnings) {
    for (const std::string& warning : warnings) {
      if (std::ranges::find(result.warnings, warning) == result.warnings.end()) result.warnings.push_back(warning);
    }
  };
  add_warnings(summary.warnings);
  add_warnings(result.economics.warnings);
}

bool ran_whole(const Result& result) {
  return std::ranges::all_of(kind_of(result.scenario).jobs(result),
                             [](const JobResult& job) { return job.result != nullptr; });
}

void measure_alike(std::span<Result* const> results) {
  if (results.empty()) return;
  const auto whole = std::ranges::find_if(results, [](const Result* result) { return ran_whole(*result); });
  const Result& first = whole == results.end() ? *results.front() : **whole;
  for (Result* result : results) {
    if (result != &first) kind_of(result->scenario).measure_by(*result, first);
  }
}

}  // namespace rackcast
