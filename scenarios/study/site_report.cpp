#include "scenarios/study/site_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "scenarios/study/sharing.hpp"

namespace rackcast {
namespace {

constexpr DataRate any_rate{1e18};
// The link binds where it lengthens the job by this much.
constexpr double binding_slowdown = 1.02;

const TierLoad* site_load(const Summary& summary) {
  const auto load = std::ranges::find(summary.tiers, Tier::site_link, &TierLoad::tier);
  return load == summary.tiers.end() ? nullptr : &*load;
}

Summary over_link(Scenario scenario, const Sites& link, const Profile& profile, const EvaluateOptions& options) {
  scenario.cluster.fabric.sites = link;
  Result result{scenario};
  const SharedFabric fabric(scenario, profile, {.every_rank = options.every_rank, .checkpoint = options.checkpoint});
  kind_of(scenario).evaluate(result, scenario, profile, fabric.options());
  return result.summary;
}

// "rate", "latency", or empty where neither binds.
std::string binding_limit(Seconds time, const SiteCrossing& crossing) {
  if (time < crossing.without_limits * binding_slowdown) return "";
  return time - crossing.without_latency > crossing.without_latency - crossing.without_limits ? "latency" : "rate";
}

}  // namespace

void add_site_crossing(Result& result, const Scenario& asked, const Profile& profile, const EvaluateOptions& options) {
  const Summary& summary = result.summary;
  if (!asked.cluster.fabric.sites || site_load(summary) == nullptr) return;
  Sites link = *asked.cluster.fabric.sites;
  const auto time_over = [&] {
    Summary better = over_link(result.scenario, link, profile, options);
    // Where the load was searched for, it is the highest load that the link costs.
    if (better.work != summary.work) better = over_link(asked, link, profile, options);
    return better.time * (summary.amount / better.amount);
  };
  link.latency = {};
  const Seconds without_latency = time_over();
  link.rate = any_rate;
  result.crossing = {without_latency, time_over()};
}

std::string explain_site_link(const Result& result) {
  if (!result.crossing) {
    const bool unused =
        result.scenario.cluster.fabric.sites && !result.summary.tiers.empty() && site_load(result.summary) == nullptr;
    return unused ? "Nothing crosses the link between the sites." : "";
  }
  const Summary& summary = result.summary;
  const double slowdown = summary.time / result.crossing->without_limits;
  const std::string limit = binding_limit(summary.time, *result.crossing);
  if (limit.empty()) {
    return fmt::format("The link between the sites is not a bottleneck: it adds {:.1f}% to the {}.",
                       100 * std::max(0.0, slowdown - 1), summary.work);
  }
  return fmt::format(
      "The link between the sites is a bottleneck: it makes the {} {}, mostly by its {}.", summary.work,
      slowdown < 2 ? fmt::format("{:.0f}% longer", 100 * (slowdown - 1))
                   : fmt::format("{:.1f} times as long", slowdown),
      limit == "rate" ? limit : "latency, which also limits each connection to one window of data for each round trip");
}

void add_site_json(Json& document, const Result& result) {
  const TierLoad* load = site_load(result.summary);
  if (!result.crossing || load == nullptr) return;
  const std::string limit = binding_limit(result.summary.time, *result.crossing);
  Json& json = document["site_link"];
  json["binds"] = limit.empty() ? Json() : Json(limit);
  json["slowdown"] = result.summary.time / result.crossing->without_limits;
  json["time_without_latency_s"] = result.crossing->without_latency.value;
  json["time_without_limits_s"] = result.crossing->without_limits.value;
  json["mean_load"] = load->mean;
}

}  // namespace rackcast
