#include "scenarios/study/pause_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "scenarios/keys/names.hpp"

namespace rackcast {
namespace {

constexpr double notable_slowdown = 1.05;
constexpr double notable_lost_share = 0.001;
constexpr double binding_load = 0.7;
constexpr std::size_t most_named_sources = 4;

struct NamedSource {
  std::string name;
  double share = 0;
};

// The largest first.
std::vector<NamedSource> named_sources(const Result& result) {
  std::vector<NamedSource> named;
  for (const Pauses::Source& source : result.pauses->sources) {
    const std::string name = source.neighbour > 0 ? result.scenario.neighbours.at(source.neighbour - 1).name
                                                  : kind_of(result.scenario).traffic_name(source.demand);
    auto known = std::ranges::find(named, name, &NamedSource::name);
    if (known == named.end()) known = named.insert(known, {name});
    known->share += source.share;
  }
  std::ranges::stable_sort(named, std::greater{}, &NamedSource::share);
  return named;
}

std::string sources_phrase(const std::vector<NamedSource>& sources) {
  std::vector<std::string> words;
  for (std::size_t index = 0; index < std::min(sources.size(), most_named_sources); ++index) {
    const auto& [name, share] = sources[index];
    words.push_back(sources.size() == 1 ? name : fmt::format("{} ({:.0f}%)", name, share * 100));
  }
  if (sources.size() > words.size()) words.push_back(fmt::format("{} more", sources.size() - words.size()));
  return join_words(words, "and");
}

std::string no_queues_reason(const Cluster& cluster) {
  if (cluster.has_fabric() && cluster.fabric.flow_control == FlowControl::per_flow) {
    return "per-flow control keeps the queues empty, and gives each flow its fair rate";
  }
  return "none of this job's simulated transfers crosses the fabric's queues";
}

// Where rates are known to part from queues. Bare flows have a warning of their own.
bool hashed_flows_fill_a_link(const Result& result) {
  const Fabric& fabric = result.scenario.cluster.fabric;
  if (fabric.routing != Routing::ecmp || fabric.flow_control != FlowControl::pause) return false;
  // The link between two sites is one bundle, in which no hash decides anything.
  return !kind_of(result.scenario).drives_nics() &&
         load_between_switches(result.summary.tiers, Tier::group_global) >= binding_load;
}

}  // namespace

void add_pauses(Result& result, const Pauses& pauses, NetworkChoice asked) {
  std::vector<std::string>& warnings = result.summary.warnings;
  if (pauses.on_fabric.value == 0) {
    if (asked == NetworkChoice::queues) {
      warnings.push_back(
          fmt::format("--network queues changed nothing: {}.", no_queues_reason(result.scenario.cluster)));
    } else if (hashed_flows_fill_a_link(result)) {
      warnings.emplace_back(
          "hashed flows keep a link between switches full, so pauses may add up to a tenth to their time; "
          "--network queues simulates them");
    }
    return;
  }
  result.pauses = pauses;
  if (pauses.worst_slowdown < notable_slowdown || pauses.lost_share() < notable_lost_share || pauses.sources.empty()) {
    return;
  }
  warnings.push_back(fmt::format(
      "Pauses cost {:.1f}% of the transfers' time on the fabric, and one transfer took {:.2f} times as long "
      "as at its fair share of the links. They were set off by {}.",
      pauses.lost_share() * 100, pauses.worst_slowdown, sources_phrase(named_sources(result))));
}

Json pauses_json(const Result& result) {
  Json json;
  json["lost_share"] = result.pauses->lost_share();
  json["worst_slowdown"] = result.pauses->worst_slowdown;
  json["set_off_by"] = Json::array();
  for (const auto& [name, share] : named_sources(result)) {
    Json source;
    source["traffic"] = name;
    source["share"] = share;
    json["set_off_by"].push_back(std::move(source));
  }
  return json;
}

}  // namespace rackcast
