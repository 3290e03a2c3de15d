#include "scenarios/study/evaluate.hpp"

#include <algorithm>

#include "scenarios/study/pause_report.hpp"
#include "scenarios/study/sharing.hpp"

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

}  // namespace

void add_economics(Result& result) {
  const Summary& summary = result.summary;
  std::vector<PoolUse> pools{summary.use};
  pools.insert(pools.end(), summary.other_pools.begin(), summary.other_pools.end());
  result.economics = assess_economics(pools, summary.output, result.scenario.economics, result.scenario.seed,
                                      {summary.tiers, exposed_share(summary)});
  const auto add_warnings = [&](const std::vector<std::string>& warnings) {
    for (const std::string& warning : warnings) {
      if (std::ranges::find(result.warnings, warning) == result.warnings.end()) result.warnings.push_back(warning);
    }
  };
  add_warnings(summary.warnings);
  add_warnings(result.economics.warnings);
}

}  // namespace rackcast
