#include "scenarios/study/search/plans.hpp"

#include <fmt/core.h>

#include "scenarios/keys/names.hpp"
#include "scenarios/study/evaluate.hpp"
#include "scenarios/study/sharing.hpp"

namespace rackcast {
namespace {

PlanRanking rank_among_neighbours(const Scenario& scenario, int keep, const EvaluateOptions& options) {
  const std::shared_ptr<const Profile> profile = profile_of(scenario);
  const SharedFabric fabric(scenario, *profile, options);
  PlanRanking ranking = kind_of(scenario).rank_plans(scenario, keep, fabric.options());
  for (Result& result : ranking.results) {
    fabric.add_to(result, scenario);
    add_economics(result);
  }
  return ranking;
}

}  // namespace

PlanRanking rank_plans(const Scenario& scenario, int keep, const EvaluateOptions& options) {
  try {
    const WorkloadKind& kind = kind_of(scenario);
    if (kind.has_plans()) return rank_among_neighbours(scenario, keep, options);
    const std::vector<std::string> able = kinds_that(&WorkloadKind::has_plans);
    refuse("workload.kind", std::string(kind.name()), fmt::format("only {} have plans to rank", join_words(able)),
           fmt::format("give a {} workload, or use `run`", join_words(able, "or")));
  } catch (const InputError& error) {
    throw scenario.origin.locate(error);
  }
}

}  // namespace rackcast
