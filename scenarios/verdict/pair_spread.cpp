#include "scenarios/verdict/pair_spread.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>

#include "scenarios/verdict/explain.hpp"
#include "sim/median.hpp"

namespace rackcast {
namespace {

constexpr std::string_view best_measured_workload = "training";

std::string members_text(const Json& object, std::initializer_list<const char*> keys) {
  Json members = Json::array();
  for (const char* key : keys) members.push_back(object.value(key, Json()));
  return members.dump(-1, ' ', false, Json::error_handler_t::replace);
}

// Zero where no run of the workload was scored.
double middle_error(std::string_view workload, const Profile& profile) {
  std::vector<double> errors;
  for (const LeftOutError& error : profile.errors) {
    if (error.workload == workload) errors.push_back(std::abs(error.log_error));
  }
  return errors.empty() ? 0 : middle_of(std::move(errors));
}

// Whether the profile has spreads for the workload.
bool take_spreads(ByDifference& spreads, std::string_view workload, const Profile& profile) {
  const auto fitted = profile.pair_spreads.find(workload);
  if (fitted == profile.pair_spreads.end()) return false;
  for (std::size_t index = 0; index < spreads.size(); ++index) {
    const auto found = fitted->second.find(known_differences.at(index).name);
    if (found != fitted->second.end()) spreads.at(index) = found->second;
  }
  return true;
}

}  // namespace

RunTraits traits_of(const Scenario& scenario) {
  Json workload = scenario_json(scenario).value("workload", Json::object());
  if (Json& plan = workload["plan"]; plan.is_object()) {
    for (const char* count : {"data", "shard_group", "replicas"}) plan.erase(count);
  }
  const Json& gpus = workload["gpus"];
  const int used = gpus.is_number() && gpus > 0 ? gpus.get<int>() : scenario.cluster.gpus();
  return {.workload = std::string(kind_of(scenario).name()),
          .gpu = scenario.cluster.node.gpu.name,
          .architecture = scenario.cluster.node.gpu.architecture,
          .software = members_text(workload, {"software", "precision", "model"}),
          .plan = members_text(workload, {"plan", "load", "rollout"}),
          .experts = workload.value("model", Json()).contains("experts"),
          .gpus = std::max(1, used)};
}

RunTraits traits_of(const Scenario& scenario, const Summary& summary) {
  RunTraits traits = traits_of(scenario);
  traits.speed = summary.amount / summary.time.value;
  traits.exposed = exposed_communication(summary);
  traits.all_traffic = summary.parts.empty();
  return traits;
}

ByDifference differences_between(const RunTraits& a, const RunTraits& b) {
  ByDifference amounts{};
  const auto set = [&](Difference difference, double amount) {
    amounts.at(static_cast<std::size_t>(difference)) = amount;
  };
  const auto flag = [&](Difference difference, bool differs) { set(difference, differs ? 1 : 0); };
  const double size = std::log(1.0 * a.gpus / b.gpus);
  const double gap = std::log(a.speed / b.speed);
  flag(Difference::site, true);
  flag(Difference::gpu, a.gpu != b.gpu);
  flag(Difference::architecture, a.architecture != b.architecture);
  flag(Difference::software, a.software != b.software);
  flag(Difference::plan, a.plan != b.plan);
  flag(Difference::experts, (a.experts || b.experts) &&
                                (a.gpu != b.gpu || a.software != b.software || a.plan != b.plan || a.gpus != b.gpus));
  set(Difference::size, std::sqrt(std::abs(size) / std::numbers::ln2));
  set(Difference::gap, std::abs(gap - size));
  if (a.all_traffic && b.all_traffic) {
    set(Difference::traffic, -std::expm1(-std::abs(gap)));
  } else {
    // Under one plan they send the same, and only the excess is not shared.
    set(Difference::traffic, a.plan != b.plan ? std::max(a.exposed, b.exposed) : std::abs(a.exposed - b.exposed));
  }
  return amounts;
}

ByDifference spreads_for(std::string_view workload, const Profile& profile) {
  ByDifference spreads{};
  std::ranges::transform(known_differences, spreads.begin(), &DifferenceEntry::prior);
  take_spreads(spreads, best_measured_workload, profile);
  const double site = spreads.front();
  if (!take_spreads(spreads, workload, profile)) {
    const double known = middle_error(best_measured_workload, profile);
    const double widening = known > 0 ? std::max(1.0, middle_error(workload, profile) / known) : 1;
    std::for_each(spreads.begin() + 1, spreads.end(), [&](double& spread) { spread *= widening; });
  }
  // Only training was measured at two sites with the same hardware.
  spreads.front() = std::max(site, spreads.front());
  return spreads;
}

double combined_spread(const ByDifference& amounts, const ByDifference& spreads) {
  double variance = 0;
  for (std::size_t index = 0; index < amounts.size(); ++index) {
    variance += std::pow(amounts.at(index) * spreads.at(index), 2);
  }
  return std::sqrt(variance);
}

}  // namespace rackcast
