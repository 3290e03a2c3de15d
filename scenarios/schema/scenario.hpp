#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>

#include "models/economics.hpp"
#include "scenarios/keys/origin.hpp"
#include "scenarios/workloads/collective_keys.hpp"
#include "scenarios/workloads/dataflow_keys.hpp"
#include "scenarios/workloads/serving_keys.hpp"
#include "scenarios/workloads/trace_keys.hpp"
#include "scenarios/workloads/training_keys.hpp"

namespace rackcast {

constexpr int scenario_version = 1;
constexpr double largest_seed = 0x1p53 - 1;  // the largest that every JSON reader keeps exactly

// A further kind is a struct with a `declare_workload`, named here and in `workload_kinds` (scenario.cpp), and an
// outcome with the two functions that study/result.hpp lists. Only `parts` can do without a workload.
using Workload =
    std::variant<std::monostate, TrainingWorkload, CollectiveJob, ServingWorkload, TraceWorkload, DataflowJob>;

// One job on one cluster, with every name looked up and every default filled in.
struct Scenario {
  std::string name;
  std::uint64_t seed = 1;
  Workload workload;
  Cluster cluster;
  Economics economics;
  std::shared_ptr<const Profile> own_profile;  // the user's alone; null where there is none
  Origin origin;
};

// "training", "collective", ...; empty without a workload.
std::string_view workload_kind(const Workload& workload);

// The shipped profile, with the scenario's own laid over it.
std::shared_ptr<const Profile> profile_of(const Scenario& scenario);

// One scenario, without variants or a sweep. `file` is named in errors, and the files that the scenario names are
// looked for beside it.
Scenario read_scenario(const Json& document, const std::string& file = {});
Scenario read_scenario(const Json& document, const Origin& origin);

// Self-contained: it names no catalog entry and no file, and reads back to the same scenario.
Json scenario_json(const Scenario& scenario);

void declare_scenario(Keys& keys, Scenario& scenario);

}  // namespace rackcast
