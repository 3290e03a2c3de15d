#include "scenarios/study/caveats/calibration_cover.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>

#include "scenarios/keys/names.hpp"

namespace rackcast {
namespace {

// One thing that a result runs on. Its name is empty where the result has none of that sort.
struct Covered {
  std::string name;
  bool measured = false;
};

using Cover = std::array<Covered, 3>;

Cover cover_of(const Result& result) {
  const Scenario& scenario = result.scenario;
  const Profile none;
  const Profile& own = scenario.own_profile ? *scenario.own_profile : none;
  const auto measured = [&](std::string LeftOutError::* key, const std::string& home, const std::string& name) {
    const auto fitted = own.values.lower_bound(home + name + ".");
    return (fitted != own.values.end() && fitted->first.starts_with(home + name + ".")) ||
           std::ranges::count(own.errors, name, key) > 0;
  };
  Cover cover;
  const Cluster& cluster = scenario.cluster;
  const std::string& architecture = cluster.node.gpu.architecture;
  cover[0] = {architecture + " GPUs", measured(&LeftOutError::architecture, "gpu.", architecture)};
  if (cluster.has_fabric() && cluster.gpus() > cluster.node.local_gpus()) {
    const std::string& technology = cluster.fabric.technology.name;
    cover[1] = {"the " + technology + " network", measured(&LeftOutError::technology, "network.", technology)};
  }
  if (const auto* training = std::get_if<TrainingWorkload>(&scenario.workload)) {
    const std::string& trainer = training->job.software.base;
    cover[2] = {"the " + trainer + " trainer", measured(&LeftOutError::software, "software.", trainer)};
  }
  return cover;
}

}  // namespace

void warn_of_uneven_calibration(std::vector<Result>& results) {
  std::vector<Cover> covers;
  covers.reserve(results.size());
  for (const Result& result : results) covers.push_back(cover_of(result));
  for (std::size_t index = 0; index < results.size(); ++index) {
    std::vector<std::string> missing;
    std::string rival;
    for (std::size_t sort = 0; sort < covers[index].size(); ++sort) {
      const auto other = std::ranges::find_if(covers, [&](const Cover& cover) { return cover[sort].measured; });
      const Covered& own = covers[index][sort];
      if (own.measured || own.name.empty() || other == covers.end()) continue;
      missing.push_back(own.name);
      if (rival.empty()) rival = results[other - covers.begin()].name();
    }
    if (missing.empty()) continue;
    results[index].warnings.push_back(fmt::format(
        "your calibration covers {} better: for this variant it has no measurement of {}, so part of the gap may come "
        "from comparing a measured site with a typical one; calibrate both, or compare without the profile as well",
        rival, join_words(missing, "or")));
  }
}

}  // namespace rackcast
