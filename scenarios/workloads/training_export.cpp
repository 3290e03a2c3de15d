#include <fmt/core.h>

#include <utility>

#include "models/trace/export.hpp"
#include "scenarios/import/chakra.hpp"
#include "scenarios/study/evaluate.hpp"
#include "scenarios/workloads/training_study.hpp"

namespace rackcast {

StepTrace TrainingKind::trace_step(const Scenario& scenario, const EvaluateOptions& options) const {
  const Result result = rackcast::evaluate(scenario, {.checkpoint = options.checkpoint});
  const auto& outcome = std::get<Outcome>(result.outcome);
  if (!outcome.spans.empty()) {
    refuse("workload.group", "", "a trace is replayed on one kind of node, and this job spans several",
           "name one group");
  }
  UnfoldedStep step = unfold_step(std::get<Job>(result.scenario.workload).job, outcome.step.plan,
                                  result.summary.use.cluster, *profile_of(scenario), {scenario.seed},
                                  [files = scenario.origin.files] { return files->open_scratch(); });
  const std::size_t nodes = step.operations + 2 * static_cast<std::size_t>(step.ranks);
  if (nodes > most_trace_nodes) {
    refuse("workload", "", fmt::format("its step has {} nodes, and a trace may have {}", nodes, most_trace_nodes),
           "use fewer GPUs or a smaller global_batch");
  }
  return {trace_of_step(std::move(step), outcome.stall.time), outcome.step.step_time, result.summary.plan,
          outcome.step.warnings};
}

}  // namespace rackcast
