#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "scenarios/study/export.hpp"
#include "scenarios/study/result_json.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/scenario_input.hpp"
#include "tools/report/views/workloads/trace_view.hpp"

namespace rackcast {

Answer perform_export(const Options& options) {
  const std::string& prefix = options.output;
  if (prefix.empty() || prefix == "-" || prefix.ends_with('/')) {
    refuse("-o", prefix, "a trace is a file for each rank, and they need a common prefix",
           "add -o step, or -o FOLDER/step");
  }
  const ScenarioFile file = load_scenario_file(options.arguments[0], options);
  const Scenario scenario = chosen_scenario(file, options);
  const ExportedTrace exported = export_trace(scenario, prefix);

  Json json;
  json["version"] = result_version;
  json["name"] = scenario.name;
  json["chakra"] = prefix;
  json["step_time_s"] = exported.step_time.value;
  json["written_bytes"] = exported.size.value;
  add_trace_summary_json(json, exported.summary);
  json["warnings"] = exported.warnings;
  Answer answer{.document = {.title = scenario.name,
                             .subtitle = fmt::format("One step of {}, with {}.", format_duration(exported.step_time),
                                                     exported.plan),
                             .warnings = exported.warnings},
                .json = json_text(json)};
  add_trace_summary(answer.document, exported.summary);
  answer.document.verdict = fmt::format("Wrote {0}.RANK.et for {1}, and {0}.groups.json: {2} in {3}.", prefix,
                                        format_counted(exported.summary.files, "rank"),
                                        format_counted(exported.summary.nodes, "node"), format_bytes(exported.size));
  return answer;
}

}  // namespace rackcast
