#include "scenarios/study/result_json.hpp"

#include <nlohmann/json.hpp>

#include "scenarios/io/safe_text.hpp"
#include "scenarios/study/parts.hpp"
#include "scenarios/study/pause_report.hpp"
#include "scenarios/study/sharing.hpp"
#include "scenarios/study/site_report.hpp"
#include "scenarios/verdict/verdict_json.hpp"

namespace rackcast {
namespace {

Json versioned_document(const std::string& name) {
  Json document;
  document["version"] = result_version;
  document["name"] = name;
  return document;
}

Json results_json(const std::vector<Result>& results) {
  Json list = Json::array();
  for (const Result& result : results) list.push_back(result_json(result));
  return list;
}

// The whole's verdict has the first group's advice, and every group's factors.
void lend_advice(Json& whole, const Json& group, const std::string& name, bool is_first) {
  for (const char* key : {"recommended", "runner_up", "close_call", "speed_tiers", "cost_tiers", "overturned_by"}) {
    if (is_first) whole[key] = group.at(key);
  }
  for (const Json& factor : group.at("factors")) whole["factors"].emplace_back(factor)["group"] = name;
}

}  // namespace

Json result_json(const Result& result) {
  Json document = versioned_document(result.name());
  const WorkloadKind& kind = kind_of(result.scenario);
  document["kind"] = kind.name();
  kind.add_json(document, result);
  if (result.pauses) document["pauses"] = pauses_json(result);
  add_sharing_json(document, result);
  add_site_json(document, result);
  add_economics_json(document, result.economics);
  document["warnings"] = result.warnings;
  document["scenario"] = scenario_json(result.scenario);
  return document;
}

Json comparison_json(const Comparison& comparison) {
  const Verdict& verdict = comparison.verdict;
  Json json;
  json["fastest"] = comparison.results[verdict.fastest].name();
  json["cheapest"] = comparison.results[verdict.cheapest].name();
  if (!verdict.has_winner) json["fastest"] = json["cheapest"] = nullptr;
  json["too_close_to_call"] = verdict.too_close_to_call;
  json["reason"] = verdict.reason();
  json["gap"] = verdict.gap;
  json["margin"] = verdict.margin;
  Json document;
  document["version"] = result_version;
  document["verdict"] = std::move(json);
  document["results"] = results_json(comparison.results);
  add_advice_json(document, verdict, comparison.results);
  add_decisions_json(document, comparison.decisions);
  for (const ComparisonGroup& group : comparison.groups) {
    Json own = comparison_json(group.comparison);
    for (std::size_t index = 0; index < group.places.size(); ++index) {
      document["results"][group.places[index]] = std::move(own["results"][index]);
    }
    lend_advice(document["verdict"], own["verdict"], group.name, &group == &comparison.groups.front());
    own.erase("version");
    own.erase("results");
    own["name"] = group.name;
    own["result_indices"] = group.places;
    document["groups"].push_back(std::move(own));
  }
  return document;
}

Json ranking_json(const PlanRanking& ranking) {
  Json document = versioned_document(ranking.results.front().name());
  document["search"]["candidates"] = ranking.candidates;
  document["search"]["fitting"] = ranking.fitting;
  document["search"]["simulated"] = ranking.simulated;
  document["megatron_flags"] = ranking.megatron.flags;
  if (!ranking.megatron.script.empty()) {
    document["megatron_script"] = ranking.megatron.script;
    document["megatron_environment"] = ranking.megatron.environment;
    document["launcher"] = ranking.megatron.launcher;
  }
  if (!ranking.torchtitan.script.empty()) {
    document["torchtitan_flags"] = ranking.torchtitan.flags;
    document["torchtitan_environment"] = ranking.torchtitan.environment;
  }
  document["results"] = results_json(ranking.results);
  for (std::size_t index = 1; index < ranking.results.size(); ++index) {
    document["results"][index]["reason"] = ranking.reasons[index];
  }
  return document;
}

Json design_json(const Design& design) {
  Json document = versioned_document(design.name);
  document["reason"] = "The best cluster is " + design.points.front().result.name() + ". " + design.reason;
  Json search;
  search["considered"] = design.considered;
  search["over_budget"] = design.over_budget;
  search["over_power"] = design.over_power;
  search["too_slow"] = design.too_slow;
  search["invalid"] = design.invalid;
  search["outclassed"] = design.outclassed;
  search["complete"] = design.complete;
  document["search"] = std::move(search);
  document["frontier"] = design.frontier;
  Json parts = Json::object();
  add_parts_json(parts, design.parts);
  document["parts"] = std::move(parts);
  Json results = Json::array();
  for (const DesignPoint& point : design.points) {
    Json json;
    json["settings"] = settings_json(point.settings);
    json["cost_usd"] = point.cost_usd;
    json["time_s"] = point.time.value;
    json["power_w"] = point.power.value;
    json["site_power_w"] = point.site_power.value;
    json["on_frontier"] = point.on_frontier;
    results.push_back(point.saved ? parse_json(point.saved->json, "") : result_json(point.result));
    results.back()["point"] = std::move(json);
  }
  document["results"] = std::move(results);
  return document;
}

Json parts_json(const Scenario& scenario, const Bill& bill) {
  Json document = versioned_document(scenario.name);
  add_parts_json(document, bill);
  document["scenario"] = scenario_json(scenario);
  return document;
}

Json settings_json(const std::vector<Setting>& settings) {
  Json object = Json::object();
  for (const Setting& setting : settings) object[setting.key] = parse_json(setting.value, setting.key);
  return object;
}

std::string json_text(const Json& document, int indent) {
  return printable_json(document.dump(indent, ' ', false, Json::error_handler_t::replace)) + (indent < 0 ? "" : "\n");
}

}  // namespace rackcast
