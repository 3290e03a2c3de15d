#include "calibrate/fit/pairs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "calibrate/fit/records.hpp"
#include "calibrate/readers/json_fields.hpp"
#include "scenarios/keys/text.hpp"
#include "scenarios/study/result.hpp"

namespace rackcast {
namespace {

// Keeps the count of pairs linear in that of the runs.
constexpr std::size_t most_later_partners = 32;

struct PairedRun {
  std::string job;                     // equal for runs that can form a pair; empty for one that cannot
  double measured = 0, predicted = 0;  // work a second
  RunTraits traits{};
};

PairedRun paired_run(const Measurement& measurement, const std::vector<double>& predicted) {
  const auto* scenario = std::get_if<Scenario>(&measurement.run);
  if (scenario == nullptr || predicted.empty() || !measurement.scored()) return {};
  const MeasuredFigure& figure = measurement.figures.front();
  const bool is_time = figure.kind == FigureKind::step_time || figure.kind == FigureKind::rl_step;
  if (!is_time && figure.kind != FigureKind::throughput && figure.kind != FigureKind::flop_rate) return {};
  const Json workload = scenario_json(*scenario).at("workload");
  Json job = Json::array({figure_name(figure.kind), kind_of(*scenario).work_name(*scenario)});
  for (const char* key : {"model", "sequence_length", "lora", "input_tokens", "output_tokens", "response_tokens"}) {
    job.push_back(field::member(workload, key));
  }
  const double work =
      field::number(workload, "global_batch").value_or(field::number(workload, "responses").value_or(1));
  const auto speed = [&](double value) { return is_time ? work / value : value; };
  return {job.dump(-1, ' ', false, Json::error_handler_t::replace), speed(figure.measured), speed(predicted.front())};
}

RunTraits measured_traits(const Measurement& measurement, const Profile& profile) {
  const auto& scenario = std::get<Scenario>(measurement.run);
  if (measurement.subject() != Subject::training) return traits_of(scenario);
  Result result{scenario};
  kind_of(scenario).evaluate(result, scenario, profile, {.checkpoint = measurement.checkpoint});
  return traits_of(result.scenario, result.summary);
}

using RunIndices = std::pair<std::size_t, std::size_t>;

// With what is said to differ, where the pair is named.
std::map<RunIndices, std::string> choose_pairs(const std::vector<Measurement>& measurements,
                                               const std::vector<PairedRun>& runs,
                                               const std::vector<NamedPair>& named) {
  std::map<std::string, std::size_t> by_id;
  std::map<std::pair<std::string, std::string>, std::vector<std::size_t>> alike;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    if (runs[index].job.empty()) continue;
    by_id.emplace(measurements[index].id, index);
    alike[{measurements[index].family, runs[index].job}].push_back(index);
  }
  std::map<RunIndices, std::string> chosen;
  for (const NamedPair& pair : named) {
    if (!by_id.contains(pair.a) || !by_id.contains(pair.b)) continue;
    const RunIndices both{by_id.at(pair.a), by_id.at(pair.b)};
    if (runs[both.first].job != runs[both.second].job) {
      throw InputError({pair.file, "b", scan::excerpt(pair.b),
                        "this run is of another job than " + scan::excerpt(pair.a),
                        "pair two runs of one model and sequence length"});
    }
    if (!chosen.contains({both.second, both.first})) chosen.emplace(both, pair.differs);
  }
  for (const auto& entry : alike) {
    const std::vector<std::size_t>& members = entry.second;
    for (std::size_t first = 0; first < members.size(); ++first) {
      for (std::size_t last = first + 1; last < std::min(members.size(), first + 1 + most_later_partners); ++last) {
        if (!chosen.contains({members[last], members[first]})) chosen.try_emplace({members[first], members[last]});
      }
    }
  }
  return chosen;
}

}  // namespace

bool holds_pairs(std::string_view text) {
  return scan::contains(text, "\"differs\"") && !scan::contains(text, "\"scenario\"");
}

std::vector<NamedPair> read_pairs(std::string_view text, const std::string& file) {
  std::vector<NamedPair> pairs;
  for (const auto& entry : split_records(text, file)) {
    const std::string place =
        entry.first > 0 ? fmt::format("{}:{}", file, entry.first) : fmt::format("{}, pair {}", file, pairs.size() + 1);
    const auto text_of = [&](const char* key) {
      const std::string_view found = field::text(entry.second, key);
      if (!found.empty()) return std::string(found);
      throw InputError(
          {place, key, "", "the pair needs this as text", R"(write {"a": "ID", "b": "ID", "differs": "network"})"});
    };
    const NamedPair& pair = pairs.emplace_back(NamedPair{text_of("a"), text_of("b"), text_of("differs"), place});
    if (pair.a == pair.b) throw InputError({place, "b", scan::excerpt(pair.b), "it is the same as a", "name two runs"});
  }
  return pairs;
}

std::vector<MeasuredPair> measured_pairs(const std::vector<Measurement>& measurements, const Predictions& predictions,
                                         const std::vector<NamedPair>& named, const Profile& profile, int threads) {
  std::vector<PairedRun> runs;
  runs.reserve(measurements.size());
  for (std::size_t index = 0; index < measurements.size(); ++index) {
    runs.push_back(paired_run(measurements[index], predictions[index]));
  }
  const std::map<RunIndices, std::string> chosen = choose_pairs(measurements, runs, named);
  std::set<std::size_t> in_pairs;
  for (const auto& entry : chosen) in_pairs.insert({entry.first.first, entry.first.second});
  for_each_index(runs.size(), threads, [&](std::size_t index) {
    if (!in_pairs.contains(index)) return;
    runs[index].traits = measured_traits(measurements[index], profile);
    runs[index].traits.speed = runs[index].predicted;
  });
  std::vector<MeasuredPair> pairs;
  pairs.reserve(chosen.size());
  for (const auto& [both, differs] : chosen) {
    const PairedRun& a = runs[both.first];
    const PairedRun& b = runs[both.second];
    pairs.push_back({.a = measurements[both.first].id,
                     .b = measurements[both.second].id,
                     .workload = a.traits.workload,
                     .family = measurements[both.first].family,
                     .differs = differs,
                     .amounts = differences_between(a.traits, b.traits),
                     .measured = std::log(b.measured / a.measured),
                     .predicted = std::log(b.predicted / a.predicted)});
  }
  return pairs;
}

}  // namespace rackcast
