#include "scenarios/workloads/workload_kind.hpp"

#include <array>
#include <stdexcept>

#include "scenarios/study/search/plans.hpp"
#include "scenarios/verdict/verdict.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

class NoWorkload final : public WorkloadKind {
 public:
  std::string_view name() const override { return ""; }
  void declare(Keys& /*keys*/, Scenario& /*scenario*/) const override {}
  void evaluate(Result& /*result*/, const Scenario& /*asked*/, const Profile& /*profile*/,
                const EvaluateOptions& /*options*/) const override {
    refuse("workload", "", "it is missing",
           R"(add one, like {"model": "llama-3.1-8b", "sequence_length": 8192, "global_batch": 128})");
  }
  void add_json(Json& /*document*/, const Result& /*result*/) const override {}
  std::vector<SweepFigure> sweep_figures(const Json& /*document*/) const override { return {}; }
};

template <class Kind>
const WorkloadKind* the_kind() {
  static const Kind kind;
  return &kind;
}

template <class... Kinds>
auto kinds_in(KindList<Kinds...> /*list*/) {
  return std::array{the_kind<Kinds>()...};
}

template <class... Kinds>
void start_job(Workload& workload, const WorkloadKind* kind, KindList<Kinds...> /*list*/) {
  ((kind == the_kind<Kinds>() ? void(workload.emplace<typename Kinds::Job>()) : void()), ...);
}

}  // namespace

std::optional<Scenario> WorkloadKind::borrow_plan(const Result& /*fast*/, const Result& /*slow*/) const {
  return std::nullopt;
}

std::optional<Verdict> WorkloadKind::judge(const std::vector<Result>& /*results*/) const { return std::nullopt; }

PlanRanking WorkloadKind::rank_plans(const Scenario& /*scenario*/, int /*keep*/,
                                     const EvaluateOptions& /*options*/) const {
  throw std::logic_error("a kind that has plans must rank them");
}

StepTrace WorkloadKind::trace_step(const Scenario& /*scenario*/, const EvaluateOptions& /*options*/) const {
  throw std::logic_error("a kind that exports must trace its step");
}

std::span<const WorkloadKind* const> workload_kinds() {
  static const auto kinds = kinds_in(WorkloadKinds{});
  return kinds;
}

const WorkloadKind* find_workload_kind(std::string_view name) {
  for (const WorkloadKind* kind : workload_kinds()) {
    if (kind->name() == name) return kind;
  }
  return nullptr;
}

std::vector<std::string> kinds_that(bool (WorkloadKind::*can)() const) {
  std::vector<std::string> names;
  for (const WorkloadKind* kind : workload_kinds()) {
    if ((kind->*can)()) names.emplace_back(kind->name());
  }
  return names;
}

const WorkloadKind& kind_of(const Scenario& scenario) {
  const std::size_t index = scenario.workload.index();
  return index == 0 ? *the_kind<NoWorkload>() : *workload_kinds()[index - 1];
}

void declare_any_workload(Keys& keys, Scenario& scenario) {
  Names names;
  for (const WorkloadKind* kind : workload_kinds()) names.push_back(kind->name());
  std::string name(keys.writing() ? kind_of(scenario).name() : names.front());
  keys.choice({"kind", "What sort of job it is"}, name, names);
  const WorkloadKind* named = find_workload_kind(name);
  declare_job_groups(keys, scenario, named == nullptr || named->spans_groups() ? "" : name);
  if (named != nullptr && !named->shares_a_fabric() && !named->spans_groups() && !scenario.groups.empty() &&
      scenario.cluster.fabric.sites) {
    keys.reject("kind", "it cannot run on groups in two sites", "describe the one site that it runs in");
  }
  for (const WorkloadKind* kind : workload_kinds()) {
    keys.when(kind->name() == name, "kind: " + std::string(kind->name()), [&](Keys& same) {
      if (!same.writing()) start_job(scenario.workload, kind, WorkloadKinds{});
      kind->declare(same, scenario);
    });
  }
}

}  // namespace rackcast
