#include "scenarios/study/compare.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "scenarios/io/paths.hpp"
#include "scenarios/study/caveats/calibration_cover.hpp"
#include "scenarios/study/caveats/nearby_batch.hpp"
#include "scenarios/study/evaluate.hpp"
#include "scenarios/study/parallel.hpp"
#include "scenarios/verdict/ranking.hpp"
#include "scenarios/verdict/wording.hpp"

namespace rackcast {
namespace {

// The kind of workload, with its model where it has one and `with_model` holds.
std::string work_name(const Scenario& scenario, bool with_model) {
  const WorkloadKind& kind = kind_of(scenario);
  const std::string model = with_model ? kind.model_name(scenario) : "";
  return kind.work_name(scenario) + (model.empty() ? "" : " " + model);
}

// Whether workloads like this one run several models, each in several ways. Otherwise the models are what is compared.
bool runs_models_apart(const std::vector<Scenario>& scenarios, const Scenario& like) {
  std::map<std::string, int> ways;
  for (const Scenario& scenario : scenarios) {
    if (&kind_of(scenario) == &kind_of(like)) ++ways[work_name(scenario, true)];
  }
  return ways.size() > 1 && std::ranges::all_of(ways, [](const auto& entry) { return entry.second > 1; });
}

// Scenarios are like when their work has one name.
std::vector<ComparisonGroup> group_like_work(const std::vector<Scenario>& scenarios) {
  std::vector<ComparisonGroup> groups;
  for (std::size_t index = 0; index < scenarios.size(); ++index) {
    const std::string name = work_name(scenarios[index], runs_models_apart(scenarios, scenarios[index]));
    // Evaluating says more of a missing workload.
    if (name.empty()) return {};
    const auto known = std::ranges::find(groups, name, &ComparisonGroup::name);
    (known != groups.end() ? *known : groups.emplace_back(ComparisonGroup{name})).places.push_back(index);
  }
  if (groups.size() < 2 || groups.size() < scenarios.size()) return groups;
  const Scenario& other = scenarios[1];
  const bool one_kind = &kind_of(other) == &kind_of(scenarios[0]);
  throw other.origin.locate(InputError(
      {"", one_kind ? kind_of(other).work_key() : "workload.kind", fmt::format("\"{}\"", groups[1].name),
       fmt::format("it cannot be compared with the {} workload of \"{}\"", groups[0].name, scenarios[0].name),
       "compare workloads of one kind, or give at least two variants of the same kind"}));
}

// What two results must share for their networks to be priced against each other.
std::string setting_of(const Result& result) {
  const Json scenario = scenario_json(result.scenario);
  const Cluster& cluster = result.scenario.cluster;
  const Json gpu = scenario["cluster"].value("node", Json::object()).value("gpu", Json());
  Json groups = scenario["cluster"].value("groups", Json::object());
  for (Json& group : groups) {
    for (const char* key : {"nics", "nic_rate", "scale_up"}) group["node"].erase(key);
  }
  Json neighbours = scenario.value("neighbours", Json::array());
  for (Json& neighbour : neighbours) neighbour.erase("name");
  return Json::array({work_name(result.scenario, true), result.summary.work == "step" ? result.summary.amount : 0,
                      cluster.nodes, cluster.node.gpus, gpu, scenario["cluster"]["placement"], neighbours, groups})
      .dump(-1, ' ', false, Json::error_handler_t::replace);
}

void conclude(Comparison& comparison) {
  comparison.verdict = judge(comparison.results);
  add_batch_caveat(comparison.verdict.sentences, comparison.results);
  std::vector<Candidate> candidates;
  candidates.reserve(comparison.results.size());
  for (const Result& result : comparison.results) {
    candidates.emplace_back(candidate_of(result)).setting = setting_of(result);
  }
  std::optional<std::array<std::size_t, 2>> finalists;
  if (const Recommendation& advice = comparison.verdict.advice; advice.choice && advice.rival) {
    finalists =
        advice.for_speed ? std::array{*advice.rival, *advice.choice} : std::array{*advice.choice, *advice.rival};
  }
  comparison.decisions = decide(candidates, finalists);
}

// The whole's decisions hold the premiums of every group, and the first group's sensitivities.
void gather_decisions(Comparison& comparison) {
  Decisions& all = comparison.decisions;
  for (const Result& result : comparison.results) all.names.push_back(result.name());
  all.sensitivities = comparison.groups.front().comparison.decisions.sensitivities;
  for (const ComparisonGroup& group : comparison.groups) {
    for (NetworkPremium premium : group.comparison.decisions.premiums) {
      premium.candidate = group.places[premium.candidate];
      premium.against = group.places[premium.against];
      all.premiums.push_back(premium);
    }
    for (const BreakEven& pair : group.comparison.decisions.break_evens) {
      all.break_evens.push_back({group.places[pair.owned], group.places[pair.rented], pair.utilization});
    }
  }
}

// "For training llama-3.1-70b, choose RoCE."
std::string group_advice(const ComparisonGroup& group) {
  const std::vector<Result>& results = group.comparison.results;
  const Recommendation& advice = group.comparison.verdict.advice;
  if (results.size() == 1) return fmt::format("For {}, there is only {}.", group.name, name_words(results[0].name()));
  if (!advice.choice) return fmt::format("For {}, no variant can run the job as asked.", group.name);
  return fmt::format("For {}, choose {}{}.", group.name, name_words(results[*advice.choice].name()),
                     advice.close_call ? " (a close call)" : "");
}

// The whole's verdict names the winners of the first group, and tells of all.
void judge_groups(Comparison& comparison) {
  std::string advice;
  std::vector<std::string> sentences{fmt::format(
      "The variants do {} kinds of work, so only those that do the same kind are compared.", comparison.groups.size())};
  for (ComparisonGroup& group : comparison.groups) {
    for (const std::size_t place : group.places) group.comparison.results.push_back(comparison.results[place]);
    conclude(group.comparison);
    const std::vector<std::string>& own = group.comparison.verdict.sentences;
    sentences.insert(sentences.end(), own.begin(), own.begin() + (group.places.size() > 1 ? 2 : 1));
    advice += (advice.empty() ? "" : " ") + group_advice(group);
  }
  const ComparisonGroup& first = comparison.groups.front();
  const Verdict& own = first.comparison.verdict;
  comparison.verdict = {.fastest = first.places[own.fastest],
                        .cheapest = first.places[own.cheapest],
                        .runner_up = first.places[own.runner_up],
                        .has_winner = own.has_winner,
                        .too_close_to_call = own.too_close_to_call,
                        .gap = own.gap,
                        .margin = own.margin,
                        .sentences = std::move(sentences),
                        .advice = {.sentence = std::move(advice)}};
}

}  // namespace

std::vector<Scenario> variants_of(const std::vector<ScenarioFile>& files) {
  std::vector<Scenario> scenarios;
  std::map<std::string, int> uses;
  for (const ScenarioFile& file : files) {
    for (Scenario& scenario : file.variants()) {
      ++uses[scenario.name];
      scenarios.push_back(std::move(scenario));
    }
  }
  std::map<std::string, int> taken;
  for (Scenario& scenario : scenarios) {
    const std::string stem = path_stem(scenario.origin.file);
    if (uses[scenario.name] > 1 && stem != scenario.name) scenario.name += fmt::format(" ({})", stem);
    while (++taken[scenario.name] > 1) scenario.name += fmt::format(" #{}", taken[scenario.name]);
  }
  return scenarios;
}

Comparison compare(const std::vector<Scenario>& scenarios, const EvaluateOptions& options,
                   const StudyControl& control) {
  std::vector<ComparisonGroup> groups = group_like_work(scenarios);
  Comparison comparison;
  comparison.results.resize(scenarios.size());
  WorkTally tally(control, scenarios.size());
  for_each_index(scenarios.size(), control.threads, [&](std::size_t index) {
    comparison.results[index] = evaluate(scenarios[index], options);
    tally.advance();
  });
  for (const ComparisonGroup& group : groups) {
    std::vector<Result*> like;
    like.reserve(group.places.size());
    for (const std::size_t place : group.places) like.push_back(&comparison.results[place]);
    measure_alike(like);
  }
  warn_of_uneven_calibration(comparison.results);
  if (groups.size() > 1) {
    comparison.groups = std::move(groups);
    judge_groups(comparison);
    gather_decisions(comparison);
  } else {
    conclude(comparison);
  }
  return comparison;
}

}  // namespace rackcast
