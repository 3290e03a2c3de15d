#include "library/commands/studies.hpp"

#include <nlohmann/json.hpp>

#include "library/commands/scenario_input.hpp"
#include "scenarios/study/evaluate.hpp"
#include "scenarios/study/parts.hpp"
#include "scenarios/study/result_json.hpp"
#include "scenarios/study/spread/design_shards.hpp"

namespace rackcast::command {
namespace {

// Only the few results that people read one by one are worth further searches.
EvaluateOptions with_advice(const Context& context) {
  EvaluateOptions options = context.evaluation();
  options.nearby_batches = true;
  options.find_frontier = true;
  return options;
}

}  // namespace

Result run(const ScenarioFile& file, const Context& context) {
  return context.in_one_step([&] { return evaluate(chosen_scenario(file, context), with_advice(context)); });
}

Comparison compare(const std::vector<ScenarioFile>& files, const Context& context) {
  if (files.empty()) refuse("sources", "", "there is nothing to compare", "give at least one scenario");
  return rackcast::compare(variants_of(files), with_advice(context), context.control);
}

Parts parts(const ScenarioFile& file, const Context& context) {
  const Scenario scenario = chosen_scenario(file, context);
  try {
    Bill bill = context.in_one_step([&] { return bill_of_cluster(scenario); });
    if (const WorkloadKind& kind = kind_of(scenario); !kind.other_clusters(scenario).empty()) {
      bill.warnings.push_back("This is the bill of `cluster` alone; rackcast run prices the " +
                              std::string(kind.name()) + "'s pools too.");
    }
    return {scenario, std::move(bill)};
  } catch (const InputError& error) {
    throw scenario.origin.locate(error);
  }
}

void check_trace_prefix(const std::string& prefix) {
  if (!prefix.empty() && prefix != "-" && !prefix.ends_with('/')) return;
  refuse("-o", prefix, "a trace is a file for each rank, and they need a common prefix",
         "add -o step, or -o FOLDER/step");
}

Export export_trace(const ScenarioFile& file, const std::string& prefix, const Context& context) {
  check_trace_prefix(prefix);
  const Scenario scenario = chosen_scenario(file, context);
  return {scenario.name, prefix,
          context.in_one_step([&] { return rackcast::export_trace(scenario, prefix, context.evaluation()); })};
}

PlanRanking plan(const ScenarioFile& file, int top, const Context& context) {
  require_within("--top", top, 1, most_plans_shown);
  EvaluateOptions options = context.evaluation();
  options.nearby_batches = true;
  options.record_timeline = false;
  return context.in_one_step([&] { return rank_plans(chosen_scenario(file, context), top, options); });
}

Sweep sweep(const ScenarioFile& file, Shard shard, const std::string& progress_file, const Context& context) {
  return run_sweep(
      file, {{.every_rank = context.every_rank, .network = context.network}, context.control, shard, progress_file});
}

Design design(const ScenarioFile& file, const Context& context) {
  if (context.findings) return design_from_findings(file, *context.findings, context.evaluation(), context.control);
  return design_cluster(file, {.every_rank = context.every_rank, .network = context.network}, context.control);
}

void record_timeline(Result& winner, const Context& context) {
  // A result of several jobs is measured by another, which evaluating it again would forget.
  if (context.record_timeline && kind_of(winner.scenario).jobs(winner).empty())
    winner.outcome = evaluate(winner.scenario, context.evaluation()).outcome;
}

std::string json_of(const Result& result) { return json_text(result_json(result)); }
std::string json_of(const Comparison& comparison) { return json_text(comparison_json(comparison)); }
std::string json_of(const Parts& parts) { return json_text(parts_json(parts.scenario, parts.bill)); }
std::string json_of(const PlanRanking& ranking) { return json_text(ranking_json(ranking)); }
std::string json_of(const Sweep& sweep) { return sweep_json_text(sweep); }
std::string json_of(const Design& design) { return json_text(design_json(design)); }

std::string json_of(const Export& exported) {
  Json json;
  json["version"] = result_version;
  json["name"] = exported.name;
  json["chakra"] = exported.prefix;
  json["step_time_s"] = exported.trace.step_time.value;
  json["written_bytes"] = exported.trace.size.value;
  add_trace_summary_json(json, exported.trace.summary);
  json["warnings"] = exported.trace.warnings;
  return json_text(json);
}

}  // namespace rackcast::command
