#include "scenarios/study/sharing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "models/collectives/parameters.hpp"
#include "models/neighbours/neighbourhood.hpp"
#include "scenarios/study/group_nodes.hpp"

namespace rackcast {
namespace {

std::shared_ptr<const Neighbourhood> nobody_around(std::shared_ptr<const Allocation> nodes, std::uint64_t seed) {
  return std::make_shared<const Neighbourhood>(std::move(nodes), std::vector<Neighbour>{}, seed);
}

// Runs the scenario's `index`-th neighbour by itself, and leaves its rhythm in `neighbour`.
Result run_neighbour(const Scenario& scenario, std::size_t index, Neighbour& neighbour, const Profile& profile,
                     const EvaluateOptions& options) {
  Scenario own = scenario;
  own.workload = scenario.neighbours[index].workload;
  own.neighbours.clear();
  if (!scenario.groups.empty()) {
    own.job_groups = {scenario.neighbours[index].group};
    own.cluster = kinds_of_job(own).front().cluster;
  }
  // The job's data loader is not the neighbour's.
  own.economics = {};
  Result result{own};
  try {
    kind_of(own).evaluate(result, own, profile,
                          {.checkpoint = options.checkpoint,
                           .network = NetworkChoice::rates,
                           .neighbours = nobody_around(neighbour.nodes, scenario.seed),
                           .rhythm = &neighbour.rhythm});
  } catch (const InputError& error) {
    Fault fault = error.fault();
    if (!fault.file.empty() || !fault.key.starts_with("workload")) throw;
    fault.key = fmt::format("neighbours.{}.{}", index, fault.key);
    throw InputError(std::move(fault));
  }
  for (Pulse& pulse : neighbour.rhythm) pulse.belong_to(static_cast<int>(index) + 1);
  return result;
}

// The job's nodes, and then each neighbour's. `hardware` is null without groups.
std::vector<std::shared_ptr<const Allocation>> place_jobs(const Scenario& scenario, const Profile& profile,
                                                          const std::shared_ptr<const Hardware>& hardware) {
  std::vector<std::shared_ptr<const Allocation>> places;
  if (hardware) {
    places.push_back(nodes_of_job(scenario, hardware).front());
    for (std::size_t index = 0; index < scenario.neighbours.size(); ++index) {
      places.push_back(nodes_of_neighbour(scenario, index, hardware));
    }
    return places;
  }
  const Allocation whole = kind_of(scenario).drives_nics() ? Allocation(scenario.cluster, {}, scenario.seed)
                                                           : alone_on(scenario.cluster, profile, scenario.seed);
  int taken = nodes_left(scenario);
  places.push_back(std::make_shared<const Allocation>(whole.part(0, taken)));
  for (const NeighbourJob& job : scenario.neighbours) {
    places.push_back(std::make_shared<const Allocation>(whole.part(taken, job.nodes)));
    taken += job.nodes;
  }
  return places;
}

// Where the job and its neighbours together ask the most of a link.
std::optional<TierLoad> most_contested(std::vector<TierLoad> tiers) {
  std::erase_if(tiers, [](const TierLoad& tier) { return tier.others == 0; });
  if (tiers.empty()) return std::nullopt;
  return std::ranges::max(tiers, {}, [](const TierLoad& tier) { return tier.peak + tier.others; });
}

}  // namespace

SharedFabric::SharedFabric(const Scenario& scenario, const Profile& profile, EvaluateOptions options)
    : profile_(profile), options_(std::move(options)) {
  const bool in_groups = !scenario.groups.empty() && kind_of(scenario).shares_a_fabric();
  if (scenario.neighbours.empty() && !in_groups) return;
  options_.hardware = in_groups ? hardware_of(scenario, profile) : nullptr;
  const std::vector<std::shared_ptr<const Allocation>> places = place_jobs(scenario, profile, options_.hardware);
  std::vector<Neighbour> others;
  for (std::size_t index = 0; index < scenario.neighbours.size(); ++index) {
    const NeighbourJob& job = scenario.neighbours[index];
    Neighbour& other = others.emplace_back(Neighbour{places[index + 1]});
    const Result result = run_neighbour(scenario, index, other, profile, options_);
    const WorkloadKind& kind = kind_of(result.scenario);
    const Summary& summary = result.summary;
    neighbours_.push_back({job.name, std::string(kind.name()), kind.model_name(result.scenario), summary.plan,
                           summary.work, summary.use.gpus, job.nodes, summary.time,
                           load_between_switches(summary.tiers)});
    if (!summary.fits) warnings_.push_back(fmt::format("{} does not fit in memory, and runs as if it did", job.name));
    for (const std::string& warning : summary.warnings) {
      if (kind.drives_nics() && warning.find("--network queues") != std::string::npos) {
        unseen_pauses_.push_back(job.name + ": " + warning);
      }
    }
  }
  options_.neighbours = std::make_shared<const Neighbourhood>(places.front(), std::move(others), scenario.seed);
}

Summary SharedFabric::summary_alone(const Scenario& scenario) const {
  Result alone{scenario};
  // A search may have left some of the groups idle.
  const auto nodes =
      options_.hardware ? nodes_of_job(scenario, options_.hardware).front() : options_.neighbours->nodes();
  kind_of(scenario).evaluate(alone, scenario, profile_,
                             {.every_rank = options_.every_rank,
                              .checkpoint = options_.checkpoint,
                              .network = options_.network,
                              .neighbours = nobody_around(nodes, scenario.seed),
                              .hardware = options_.hardware});
  return alone.summary;
}

void SharedFabric::add_to(Result& result, const Scenario& asked) const {
  if (neighbours_.empty()) return;
  Summary& summary = result.summary;
  Sharing sharing{neighbours_, summary.time, most_contested(summary.tiers)};
  if (sharing.contested) {
    Summary alone = summary_alone(result.scenario);
    // Where the load was searched for, it is the highest load that the neighbours cost.
    if (alone.work != summary.work) alone = summary_alone(asked);
    sharing.alone = alone.time * (summary.amount / alone.amount);
  }
  result.sharing = std::move(sharing);
  summary.use.others_gpus = (asked.cluster.nodes - nodes_left(asked)) * asked.cluster.node.gpus;
  summary.warnings.insert(summary.warnings.end(), warnings_.begin(), warnings_.end());
  if (result.sharing->contested && !result.pauses) {
    summary.warnings.insert(summary.warnings.end(), unseen_pauses_.begin(), unseen_pauses_.end());
  }
}

void add_sharing_json(Json& document, const Result& result) {
  if (!result.sharing) return;
  const Sharing& sharing = *result.sharing;
  Json& list = document["neighbours"] = Json::array();
  for (const Sharing::Neighbour& neighbour : sharing.neighbours) {
    Json& json = list.emplace_back();
    json["name"] = neighbour.name;
    json["kind"] = neighbour.kind;
    if (!neighbour.model.empty()) json["model"] = neighbour.model;
    if (!neighbour.plan.empty()) json["plan_description"] = neighbour.plan;
    json["gpus"] = neighbour.gpus;
    json["nodes"] = neighbour.nodes;
    json["work"] = neighbour.work;
    json["time_alone_s"] = neighbour.time.value;
    json["load_between_switches"] = neighbour.load;
  }
  Json& json = document["sharing"];
  json["work"] = result.summary.work;
  json["time_alone_s"] = sharing.alone.value;
  json["time_s"] = result.summary.time.value;
  json["slowdown"] = result.summary.time / sharing.alone;
  json["tier"] = sharing.contested ? Json(tier_name(sharing.contested->tier)) : Json();
  json["neighbours_load"] = sharing.contested ? sharing.contested->others : 0;
}

}  // namespace rackcast
