#include "scenarios/study/export.hpp"

#include <fmt/core.h>

#include "scenarios/import/chakra.hpp"
#include "scenarios/keys/names.hpp"

namespace rackcast {

ExportedTrace export_trace(const Scenario& scenario, const std::string& prefix, const EvaluateOptions& options) {
  try {
    const WorkloadKind& kind = kind_of(scenario);
    if (!kind.exports()) {
      const std::string able = join_words(kinds_that(&WorkloadKind::exports), "or");
      refuse("workload.kind", std::string(kind.name()), fmt::format("only {} exports as a trace", able),
             fmt::format("give a {} workload", able));
    }
    StepTrace step = kind.trace_step(scenario, options);
    step.trace.front().version = written_chakra_version;
    return {summarise_trace(step.trace), save_chakra(step.trace, prefix, *scenario.origin.files), step.step_time,
            step.plan, step.warnings};
  } catch (const InputError& error) {
    throw scenario.origin.locate(error);
  }
}

}  // namespace rackcast
