#include "scenarios/schema/scenario.hpp"

#include <array>
#include <nlohmann/json.hpp>

#include "scenarios/io/paths.hpp"
#include "scenarios/keys/key_notes.hpp"
#include "scenarios/schema/cluster_keys.hpp"
#include "scenarios/schema/economics_keys.hpp"
#include "scenarios/schema/profile_file.hpp"
#include "scenarios/schema/scenario_file.hpp"

namespace rackcast {
namespace {

struct WorkloadKind {
  std::string_view name;
  void (*declare)(Keys& keys, Workload& workload, const Cluster& cluster);
};

template <class Kind>
void declare_kind(Keys& keys, Workload& workload, const Cluster& cluster) {
  if (!keys.writing()) workload.emplace<Kind>();
  declare_workload(keys, std::get<Kind>(workload), cluster);
}

// In the order of `Workload`, after its first alternative.
constexpr auto workload_kinds = std::to_array<WorkloadKind>({
    {"training", declare_kind<TrainingWorkload>},
    {"collective", declare_kind<CollectiveJob>},
    {"serving", declare_kind<ServingWorkload>},
    {"trace", declare_kind<TraceWorkload>},
    {"pipeline", declare_kind<DataflowJob>},
});
static_assert(workload_kinds.size() + 1 == std::variant_size_v<Workload>);

void declare_any_workload(Keys& keys, Workload& workload, const Cluster& cluster) {
  Names names;
  for (const WorkloadKind& kind : workload_kinds) names.push_back(kind.name);
  std::string name(keys.writing() ? workload_kind(workload) : names.front());
  keys.choice({"kind", "What sort of job it is"}, name, names);
  for (const WorkloadKind& kind : workload_kinds) {
    keys.when(kind.name == name, "kind: " + std::string(kind.name),
              [&](Keys& same) { kind.declare(same, workload, cluster); });
  }
}

}  // namespace

std::string_view workload_kind(const Workload& workload) {
  return workload.index() == 0 ? "" : workload_kinds.at(workload.index() - 1).name;
}

std::shared_ptr<const Profile> profile_of(const Scenario& scenario) {
  if (!scenario.own_profile) return shipped_profile();
  return std::make_shared<const Profile>(lay_over(*shipped_profile(), *scenario.own_profile));
}

void declare_scenario(Keys& keys, Scenario& scenario) {
  int version = scenario_version;
  keys.count({"version", "Of the scenario's format"}, version);
  if (version > scenario_version) keys.reject("version", "this file is for a later Rackcast", "upgrade Rackcast");
  keys.text({"name", "What reports call it", "its file's"}, scenario.name);
  keys.ignored({"description", "Notes for people"});
  keys.ignored({"$schema", "For editors: where the JSON Schema is"});
  keys.count({"seed", "Of every random draw: placement, hashes, stragglers and failures"}, scenario.seed,
             {0, largest_seed});
  keys.object({"cluster", "The hardware", required}, [&](Keys& inner) {
    declare_cluster(inner, scenario.cluster);
    declare_cluster_profile(inner, scenario.own_profile);
  });
  const Key workload{"workload", "The job", "required, but for `parts`"};
  if (keys.describing() || scenario.workload.index() != 0 || keys.shape(workload) != Shape::absent) {
    keys.object(workload, [&](Keys& inner) { declare_any_workload(inner, scenario.workload, scenario.cluster); });
  }
  declare_economics(keys, scenario.economics, scenario.cluster);
  if (keys.describing()) declare_study_keys(keys);
}

Scenario read_scenario(const Json& document, const Origin& origin) {
  Scenario scenario;
  scenario.name = origin.file.empty() ? "scenario" : path_stem(origin.file);
  try {
    read_keys(document, "", origin.directory(), [&](Keys& keys) { declare_scenario(keys, scenario); });
  } catch (const InputError& error) {
    throw origin.locate(error);
  }
  scenario.origin = origin;
  return scenario;
}

Scenario read_scenario(const Json& document, const std::string& file) { return read_scenario(document, Origin{file}); }

Json scenario_json(const Scenario& scenario) {
  Scenario copy = scenario;
  return write_keys([&](Keys& keys) { declare_scenario(keys, copy); });
}

std::vector<KeyNote> scenario_notes() {
  Scenario scenario;
  return describe_keys([&](Keys& keys) { declare_scenario(keys, scenario); });
}

}  // namespace rackcast
