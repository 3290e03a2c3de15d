#include "scenarios/study/search/design_range.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "scenarios/keys/names.hpp"
#include "scenarios/study/parts.hpp"
#include "scenarios/study/search/sweep.hpp"

namespace rackcast {
namespace {

struct UsualServer {
  const char* gpu;
  int gpus;
  int domain;
};

struct UsualNetwork {
  const char* technology;
  const char* topology;
  int oversubscription;
  int gpus_per_nic;
};

constexpr auto usual_servers = std::to_array<UsualServer>({{"a100-sxm-80gb", 8, 8},
                                                           {"h100-sxm", 8, 8},
                                                           {"h100-sxm", 4, 4},
                                                           {"h200-sxm", 8, 8},
                                                           {"b200", 8, 8},
                                                           {"gb200", 4, 72},
                                                           {"mi300x", 8, 8}});
constexpr auto usual_networks = std::to_array<UsualNetwork>({{"infiniband", "fat-tree", 1, 1},
                                                             {"infiniband", "fat-tree", 4, 1},
                                                             {"infiniband", "fat-tree", 1, 2},
                                                             {"roce", "fat-tree", 1, 1},
                                                             {"roce", "fat-tree", 2, 2},
                                                             {"roce", "rail-only", 1, 1}});

// 1, 1.25 and 1.5 times a power of two: counts that plans can divide.
std::vector<int> gpu_count_ladder() {
  constexpr int largest = 1 << 17;
  std::vector<int> ladder{8, 16, 24};
  for (int count = 32; count < largest; count *= 2) ladder.insert(ladder.end(), {count, count / 4 * 5, count / 2 * 3});
  ladder.push_back(largest);
  return ladder;
}

// "nodes 32, technology roce".
std::string candidate_name(const ScenarioFile& file, const DesignCandidate& candidate) {
  std::string name = file.has_variants() ? file.variant_names()[candidate.variant] : "";
  for (const Setting& setting : candidate.settings) {
    const std::string leaf = setting.key.substr(setting.key.rfind('.') + 1);
    const bool speaks_for_itself = leaf == "gpu" || leaf == "node" || leaf == "technology" || leaf == "topology";
    if (!name.empty()) name += ", ";
    if (speaks_for_itself) {
      name += setting.shown();
    } else if (leaf == "gpus") {
      name += setting.shown() + (setting.key == "cluster.node.gpus" ? " a node" : " GPUs");
    } else if (leaf == "oversubscription" && setting.value.find_first_of("[:") == std::string::npos) {
      name += setting.shown() + ":1";
    } else if (leaf == "nodes" || leaf == "nics") {
      name += setting.shown() + (leaf == "nodes" ? " node" : " NIC") + (setting.shown() == "1" ? "" : "s");
    } else {
      name += leaf + " " + setting.shown();
    }
  }
  return name;
}

DesignCandidate usual_candidate(const ScenarioFile& file, std::size_t variant, const UsualServer& server,
                                const UsualNetwork& network, int gpus) {
  DesignCandidate candidate{variant};
  const auto set = [&](const std::string& key, std::string value) {
    // What the command line fixes is not varied.
    const auto holds_key = [&](const std::string& fixed) { return (key + ".").starts_with(fixed + "."); };
    if (std::ranges::none_of(file.origin().set_keys, holds_key)) candidate.settings.push_back({key, std::move(value)});
  };
  set("cluster.gpus", std::to_string(gpus));
  set("cluster.node.gpu", fmt::format("\"{}\"", server.gpu));
  set("cluster.node.gpus", std::to_string(server.gpus));
  if (server.domain != server.gpus) set("cluster.node.scale_up.domain", std::to_string(server.domain));
  if (gpus > server.gpus) {
    set("cluster.node.nics", std::to_string(server.gpus / network.gpus_per_nic));
    set("cluster.fabric.technology", fmt::format("\"{}\"", network.technology));
    set("cluster.fabric.topology", fmt::format("\"{}\"", network.topology));
    set("cluster.fabric.oversubscription", std::to_string(network.oversubscription));
  }
  return candidate;
}

// The sizes worth trying for one kind of cluster, which `at` gives for a count of GPUs.
std::vector<int> sizes_to_try(const DesignLimits& limits, const std::function<Scenario(int)>& at) {
  static const std::vector<int> ladder = gpu_count_ladder();
  const auto rungs = [&](std::vector<int>::const_iterator from, std::initializer_list<int> steps) {
    std::vector<int> sizes;
    for (const int step : steps) {
      sizes.push_back(ladder[std::clamp<std::ptrdiff_t>(from - ladder.begin() + step, 0, std::ssize(ladder) - 1)]);
    }
    return sizes;
  };
  const Scenario smallest = at(ladder.front());
  const bool limits_capital = limits.budget_usd && smallest.economics.cost.owned;
  const bool capped = limits_capital || limits.power;
  const std::optional<MatrixWork> run = kind_of(smallest).matrix_work(smallest);
  if (limits.deadline && run && (!capped || limits.goal != DesignGoal::fastest)) {
    // From the size that would do at 60% of the datasheet's rate to one that would at 20%.
    const double least = (run->work / *limits.deadline) / (peak_rate(smallest.cluster.node.gpu, run->precision) * 0.6);
    return rungs(std::ranges::partition_point(ladder, [&](int gpus) { return gpus < least; }), {0, 1, 2, 3, 4, 5});
  }
  if (!capped) return {8, 32, 128, 512, 2048};
  const auto within = [&](int gpus) {
    try {
      const Bill bill = bill_with_pools(at(gpus));
      return (!limits_capital || bill.capital_usd() <= *limits.budget_usd) &&
             (!limits.power || bill.power() <= *limits.power);
    } catch (const InputError&) {
      return false;  // too large to wire this way
    }
  };
  // The five largest that are within the limits, and a quarter of the largest.
  return rungs(std::ranges::partition_point(ladder, within), {-1, -2, -3, -4, -5, -7});
}

void require_scalable_workload(const ScenarioFile& file, std::size_t variant) {
  const WorkloadKind* kind = nullptr;
  try {
    kind = &kind_of(read_candidate(file, usual_candidate(file, variant, usual_servers[0], usual_networks[0], 8)));
  } catch (const InputError&) {
    return;  // each candidate reports it
  }
  if (kind->suits_any_cluster()) return;
  std::vector<std::string> unsuited;
  for (const WorkloadKind* each : workload_kinds()) {
    if (!each->suits_any_cluster()) unsuited.push_back(each->plural());
  }
  throw file.origin().locate(InputError({"", "workload.kind", std::string(kind->name()),
                                         "the built-in range of clusters is not for " + join_words(unsuited, "or"),
                                         R"(list the clusters in a sweep, like {"cluster.nodes": [2, 4, 8]})"}));
}

void add_usual_candidates(const ScenarioFile& file, std::size_t variant, const std::function<void()>& checkpoint,
                          std::vector<DesignCandidate>& candidates) {
  std::set<std::string> names;
  for (const UsualServer& server : usual_servers) {
    for (const UsualNetwork& network : usual_networks) {
      if (checkpoint) checkpoint();
      const auto at = [&](int gpus) { return usual_candidate(file, variant, server, network, gpus); };
      std::vector<int> sizes;
      try {
        sizes = sizes_to_try(file.design(), [&](int gpus) { return read_candidate(file, at(gpus)); });
      } catch (const InputError&) {
        sizes = {server.gpus};  // the search reads it again, and reports why it is invalid
      }
      for (const int gpus : sizes) {
        DesignCandidate candidate = at(gpus);
        if (names.insert(candidate_name(file, candidate)).second) candidates.push_back(std::move(candidate));
      }
    }
  }
}

}  // namespace

std::vector<DesignCandidate> design_candidates(const ScenarioFile& file, const std::function<void()>& checkpoint) {
  std::vector<DesignCandidate> candidates;
  for (std::size_t variant = 0; variant < file.variant_names().size(); ++variant) {
    if (file.sweep().empty()) {
      require_scalable_workload(file, variant);
      add_usual_candidates(file, variant, checkpoint, candidates);
      continue;
    }
    for (std::size_t combination = 0; combination < count_combinations(file.sweep()); ++combination) {
      candidates.push_back({variant, settings_at(file.sweep(), combination)});
    }
  }
  for (DesignCandidate& candidate : candidates) candidate.name = candidate_name(file, candidate);
  return candidates;
}

Scenario read_candidate(const ScenarioFile& file, const DesignCandidate& candidate) {
  std::vector<Setting> settings;
  // The built-in range replaces the file's own hardware.
  if (file.sweep().empty()) {
    settings = {{"cluster.node", "null"},
                {"cluster.fabric", "null"},
                {"workload.gpus", "null"},
                {"cluster.groups", "null"},
                {"workload.group", "null"}};
  }
  settings.insert(settings.end(), candidate.settings.begin(), candidate.settings.end());
  Scenario scenario = file.variant(candidate.variant, settings);
  scenario.name = candidate.name;
  return scenario;
}

}  // namespace rackcast
