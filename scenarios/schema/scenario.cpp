#include "scenarios/schema/scenario.hpp"

#include <nlohmann/json.hpp>
#include <utility>

#include "scenarios/io/paths.hpp"
#include "scenarios/keys/key_notes.hpp"
#include "scenarios/schema/cluster_keys.hpp"
#include "scenarios/schema/economics_keys.hpp"
#include "scenarios/schema/profile_file.hpp"
#include "scenarios/schema/scenario_file.hpp"
#include "scenarios/workloads/neighbour_keys.hpp"

namespace rackcast {

std::shared_ptr<const Profile> profile_of(const Scenario& scenario) {
  if (!scenario.own_profile) return shipped_profile();
  return std::make_shared<const Profile>(lay_over(*shipped_profile(), *scenario.own_profile));
}

int nodes_left(const Scenario& scenario) {
  if (!scenario.groups.empty()) return scenario.cluster.nodes;
  std::int64_t left = scenario.cluster.nodes;
  for (const NeighbourJob& neighbour : scenario.neighbours) left -= neighbour.nodes;
  return static_cast<int>(left);
}

void declare_scenario(Keys& keys, Scenario& scenario) {
  int version = scenario_version;
  keys.count({"version", "Version of the scenario's format"}, version);
  if (version > scenario_version) keys.reject("version", "this file is for a later Rackcast", "upgrade Rackcast");
  keys.text({"name", "What reports call it", "its file's"}, scenario.name);
  keys.ignored({"description", "Notes for people"});
  keys.ignored({"$schema", "For editors: where the JSON Schema is"});
  keys.count({"seed", "Seed of every random draw: placement, hashes, stragglers and failures"}, scenario.seed,
             {0, largest_seed});
  keys.object({"cluster", "The hardware", required}, [&](Keys& inner) {
    declare_grouped_cluster(inner, scenario);
    declare_cluster_profile(inner, scenario.own_profile);
  });
  keys.assume(scenario.economics.reliability.stated, keys.shape({"reliability", ""}) != Shape::absent);
  declare_neighbours(keys, scenario);
  const Key workload{"workload", "The job", "required, but for `parts`"};
  if (keys.describing() || scenario.workload.index() != 0 || keys.shape(workload) != Shape::absent) {
    keys.object(workload, [&](Keys& inner) { declare_workload_among_neighbours(inner, scenario); });
  }
  std::vector<std::string> gpus;
  for (const ClusterGroup& group : groups_of(scenario)) gpus.push_back(group.node.gpu.name);
  declare_economics(keys, scenario.economics, gpus);
  if (keys.reading()) settle_tenures(scenario);
  if (keys.describing()) declare_study_keys(keys);
}

Scenario read_scenario(const Json& document, const Origin& origin) {
  Scenario scenario;
  scenario.name = origin.file.empty() ? "scenario" : path_stem(origin.file);
  try {
    read_keys(document, "", origin.directory(), [&](Keys& keys) { declare_scenario(keys, scenario); }, *origin.files);
  } catch (const InputError& error) {
    throw origin.locate(error);
  }
  scenario.origin = origin;
  return scenario;
}

Scenario read_scenario(const Json& document, const std::string& file, SharedFiles files) {
  return read_scenario(document, Origin{.file = file, .files = std::move(files)});
}

Json scenario_json(const Scenario& scenario) {
  Scenario copy = scenario;
  return write_keys([&](Keys& keys) { declare_scenario(keys, copy); }, *scenario.origin.files);
}

std::vector<KeyNote> scenario_notes() {
  Scenario scenario;
  return describe_keys([&](Keys& keys) { declare_scenario(keys, scenario); });
}

}  // namespace rackcast
