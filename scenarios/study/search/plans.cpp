#include "scenarios/study/search/plans.hpp"

#include <fmt/core.h>

#include "scenarios/keys/names.hpp"

namespace rackcast {

PlanRanking rank_plans(const Scenario& scenario, int keep, const EvaluateOptions& options) {
  try {
    const WorkloadKind& kind = kind_of(scenario);
    if (kind.has_plans()) return kind.rank_plans(scenario, keep, options);
    const std::vector<std::string> able = kinds_that(&WorkloadKind::has_plans);
    refuse("workload.kind", std::string(kind.name()), fmt::format("only {} have plans to rank", join_words(able)),
           fmt::format("give a {} workload, or use `run`", join_words(able, "or")));
  } catch (const InputError& error) {
    throw scenario.origin.locate(error);
  }
}

}  // namespace rackcast
