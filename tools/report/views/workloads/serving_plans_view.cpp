#include <fmt/core.h>

#include "tools/report/views/cluster_view.hpp"
#include "tools/report/views/workloads/workload_view.hpp"

namespace rackcast {
namespace {

Table deployments_table(const PlanRanking& ranking) {
  Table table{.columns = {{"#"},
                          {"Deployment"},
                          {processors_heading(processor_noun(ranking.results))},
                          {"Tokens/s"},
                          {"p99 first"},
                          {"p99 later"},
                          {"A million"}}};
  for (const Result& result : ranking.results) {
    const ServingResult& served = std::get<ServingOutcome>(result.outcome).served;
    const Tone best = table.rows.empty() ? Tone::good : Tone::plain;
    table.rows.push_back({{static_cast<double>(table.rows.size() + 1), Measure::count},
                          {result.summary.plan, result.summary.shortfall.empty() ? best : Tone::bad},
                          {static_cast<double>(served.plan.gpus()), Measure::count},
                          {served.output_tokens_per_s, Measure::number},
                          {served.ttft.p99.value, Measure::seconds},
                          {served.tpot.p99.value, Measure::seconds},
                          {result.economics.cost.usd_per_million.value_or(0), Measure::usd}});
  }
  return table;
}

}  // namespace

PlansView view_plans(const ServingOutcome& /*best*/, const PlanRanking& ranking) {
  const Result& best = ranking.results.front();
  PlansView view{.noun = "Deployment", .heading = "The best deployments", .table = deployments_table(ranking)};
  view.verdict = fmt::format(
      "{} is {}.",
      best.summary.shortfall.empty() ? "The cheapest deployment" : "No deployment meets the demands. The nearest",
      best.summary.plan);
  view.reason = fmt::format("Of {} of a replica, {} fit in memory. The search simulated {}.",
                            format_counted(ranking.candidates, "shape"), format_count(ranking.fitting),
                            format_counted(ranking.simulated, "deployment"));
  if (!best.scenario.economics.cost.charge_idle_gpus) view.reason += " Each is priced for its own GPUs alone.";
  return view;
}

}  // namespace rackcast
