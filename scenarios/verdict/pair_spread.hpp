#pragma once

#include <array>
#include <string>
#include <string_view>

#include "scenarios/schema/scenario.hpp"
#include "scenarios/study/summary.hpp"

// How far the predicted ratio of two runs' speeds may be off. What two runs share cancels, so each way in which they
// differ adds an error of its own:
//
//   spread² = Σ (amount of the difference × its spread)²
//
// The spreads are half-widths of a 90% interval of ln(ratio), fitted to measured pairs and kept in the profile.

namespace rackcast {

enum class Difference { site, gpu, architecture, software, plan, traffic, size, experts, gap };

struct DifferenceEntry {
  std::string_view name;  // in a profile
  double prior = 0;       // its spread before any pair is seen
};

constexpr auto known_differences = std::to_array<DifferenceEntry>({
    {"site", 0.06},          // always: two sites with the same hardware differ
    {"gpu", 0.04},           // another model of GPU
    {"architecture", 0.06},  // of another architecture too
    {"software", 0.04},      // another trainer, switch, precision or model
    {"plan", 0.08},          // in more than its count of replicas
    {"traffic", 0.5},        // for each share of the step in exposed communication that they do not have in common
    {"size", 0.03},          // for the root of each doubling of the GPUs
    {"experts", 0.15},       // any of the above in a model with experts
    {"gap", 0.08},           // of the predicted ln(ratio) itself, for each GPU
});

// A figure for each Difference.
using ByDifference = std::array<double, known_differences.size()>;

// What two runs must share for their errors to cancel.
struct RunTraits {
  std::string workload, gpu, architecture;
  std::string software, plan;  // equal where they are alike
  bool experts = false;
  int gpus = 1;
  double speed = 1;          // work a second
  double exposed = 0;        // the share of its time in which it waits for communication
  bool all_traffic = false;  // it does nothing but communicate
};

// Of a scenario that states its plan. The last three are left for whoever times it.
RunTraits traits_of(const Scenario& scenario);
RunTraits traits_of(const Scenario& scenario, const Summary& summary);

ByDifference differences_between(const RunTraits& a, const RunTraits& b);

// A workload without pairs of its own takes training's spreads, widened as far as its single runs err by more.
ByDifference spreads_for(std::string_view workload, const Profile& profile);

double combined_spread(const ByDifference& amounts, const ByDifference& spreads);

}  // namespace rackcast
