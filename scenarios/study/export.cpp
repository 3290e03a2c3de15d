#include "scenarios/study/export.hpp"

#include <fmt/core.h>

#include "scenarios/import/chakra.hpp"
#include "scenarios/keys/names.hpp"

namespace rackcast {
namespace {

TraceStream::Rank counted_into(TraceSummary& summary, TraceStream::Rank rank) {
  add_to_summary(summary, rank.head);
  rank.each = [&summary, each = std::move(rank.each)](const std::function<void(const TraceNode&)>& visit) {
    each([&](const TraceNode& node) {
      add_to_summary(summary, node);
      visit(node);
    });
  };
  return rank;
}

}  // namespace

ExportedTrace export_trace(const Scenario& scenario, const std::string& prefix, const EvaluateOptions& options) {
  try {
    const WorkloadKind& kind = kind_of(scenario);
    if (!kind.exports()) {
      const std::string able = join_words(kinds_that(&WorkloadKind::exports), "or");
      refuse("workload.kind", std::string(kind.name()), fmt::format("only {} exports as a trace", able),
             fmt::format("give a {} workload", able));
    }
    const StepTrace step = kind.trace_step(scenario, options);
    TraceSummary summary{.version = std::string(written_chakra_version)};
    const auto counted = [&](int rank) {
      if (options.checkpoint) options.checkpoint();
      return counted_into(summary, step.trace.rank(rank));
    };
    const Bytes size = save_chakra(TraceStream{step.trace.ranks, counted}, prefix, *scenario.origin.files);
    return {std::move(summary), size, step.step_time, step.plan, step.warnings};
  } catch (const InputError& error) {
    throw scenario.origin.locate(error);
  }
}

}  // namespace rackcast
