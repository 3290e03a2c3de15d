#include "scenarios/study/export.hpp"

#include <fmt/core.h>

#include "models/trace/export.hpp"
#include "scenarios/import/chakra.hpp"
#include "scenarios/study/evaluate.hpp"

namespace rackcast {

ExportedTrace export_trace(const Scenario& scenario, const std::string& prefix) {
  try {
    if (!std::holds_alternative<TrainingWorkload>(scenario.workload)) {
      refuse("workload.kind", std::string(workload_kind(scenario.workload)), "only training exports as a trace",
             "give a training workload");
    }
    const Result result = evaluate(scenario);
    const auto& outcome = std::get<TrainingOutcome>(result.outcome);
    UnfoldedStep step = unfold_step(std::get<TrainingWorkload>(scenario.workload).job, outcome.step.plan,
                                    scenario.cluster, *profile_of(scenario), {scenario.seed});
    std::size_t nodes = 0;
    for (const auto& ops : step.ranks) nodes += ops.size() + 2;
    if (nodes > most_trace_nodes) {
      refuse("workload", "", fmt::format("its step has {} nodes, and a trace may have {}", nodes, most_trace_nodes),
             "use fewer GPUs or a smaller global_batch");
    }
    Trace trace = trace_of_step(std::move(step), outcome.stall.time);
    trace.front().version = written_chakra_version;
    return {summarise_trace(trace), save_chakra(trace, prefix), outcome.step.step_time, result.summary.plan,
            outcome.step.warnings};
  } catch (const InputError& error) {
    throw scenario.origin.locate(error);
  }
}

}  // namespace rackcast
