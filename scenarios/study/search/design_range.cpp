#include "scenarios/study/search/design_range.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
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
                                                           {"h200-nvl", 8, 8},
                                                           {"gh200-141gb", 4, 4},
                                                           {"b200", 8, 8},
                                                           {"b300", 8, 8},
                                                           {"gb200", 4, 72},
                                                           {"gb300", 4, 72},
                                                           {"rtx-pro-6000", 8, 8},
                                                           {"mi300x", 8, 8},
                                                           {"mi325x", 8, 8},
                                                           {"mi350x", 8, 8},
                                                           {"mi355x", 8, 8}});
// No other is faster than the first.
constexpr auto usual_networks = std::to_array<UsualNetwork>({{"infiniband", "fat-tree", 1, 1},
                                                             {"infiniband", "fat-tree", 4, 1},
                                                             {"infiniband", "fat-tree", 1, 2},
                                                             {"roce", "fat-tree", 1, 1},
                                                             {"roce", "fat-tree", 2, 2},
                                                             {"roce", "rail-only", 1, 1}});

// The GPUs by which a cluster of such servers grows: a rack of them, where that is how they are sold.
int gpus_sold_together(const UsualServer& server) { return std::max(8, server.domain); }

// 1, 1.25 and 1.5 times a power of two of those: counts that plans can divide.
std::vector<int> gpu_count_ladder(int step) {
  constexpr int largest = 1 << 17;
  std::vector<int> ladder{step, 2 * step, 3 * step};
  for (int count = 4 * step; count <= largest; count *= 2) {
    ladder.insert(ladder.end(), {count, count / 4 * 5, count / 2 * 3});
  }
  std::erase_if(ladder, [](int count) { return count > largest; });
  return ladder;
}

// "nodes 32, technology roce".
std::string candidate_name(const ScenarioFile& file, const DesignCandidate& candidate, bool with_variant) {
  std::string name = with_variant ? file.variant_names()[candidate.variant] : "";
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

// `candidate` has only its variant and its cleared keys.
DesignCandidate usual_candidate(const ScenarioFile& file, DesignCandidate candidate, const UsualServer& server,
                                const UsualNetwork& network, int gpus) {
  candidate.server = fmt::format("{} {} {}", candidate.variant, server.gpu, server.gpus);
  candidate.follows = &network != usual_networks.data();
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

// Drops the sizes that are too small for a job that states its GPUs, and returns the smallest that is left.
Scenario smallest_readable(std::vector<int>& ladder, const std::function<Scenario(int)>& at) {
  for (;; ladder.erase(ladder.begin())) {
    try {
      return at(ladder.front());
    } catch (const InputError& error) {
      if (ladder.size() == 1 || !error.fault().key.ends_with(".gpus")) throw;
    }
  }
}

// The sizes worth trying for one kind of cluster, which `at` gives for a multiple of `step` GPUs.
std::vector<int> sizes_to_try(const DesignLimits& limits, int step, const std::function<Scenario(int)>& at) {
  std::vector<int> ladder = gpu_count_ladder(step);
  const Scenario smallest = smallest_readable(ladder, at);
  const auto rungs = [&](std::vector<int>::const_iterator from, std::initializer_list<int> moves) {
    std::vector<int> sizes;
    for (const int move : moves) {
      sizes.push_back(ladder[std::clamp<std::ptrdiff_t>(from - ladder.cbegin() + move, 0, std::ssize(ladder) - 1)]);
    }
    return sizes;
  };
  const bool limits_capital = limits.budget_usd && smallest.economics.cost.owned;
  const bool capped = limits_capital || limits.power;
  const std::optional<MatrixWork> run = kind_of(smallest).matrix_work(smallest);
  if (limits.deadline && run && (!capped || limits.goal != DesignGoal::fastest)) {
    // From the size that would do at 60% of the datasheet's rate to one that would at 20%.
    const double least = (run->work / *limits.deadline) / (peak_rate(smallest.cluster.node.gpu, run->precision) * 0.6);
    return rungs(std::ranges::partition_point(ladder, [&](int gpus) { return gpus < least; }), {0, 1, 2, 3, 4, 5});
  }
  if (!capped) return rungs(ladder.begin(), {0, 3, 9, 15, 21});
  const auto within = [&](int gpus) {
    try {
      const Scenario scenario = at(gpus);
      const Bill bill = bill_with_pools(scenario);
      return (!limits_capital || bill.capital_usd() <= *limits.budget_usd) &&
             (!limits.power || power_with_cooling(bill, scenario) <= *limits.power);
    } catch (const InputError&) {
      return false;  // too large to wire this way
    }
  };
  // The three largest rungs that are within the limits, a smaller one, and as many as the limits allow.
  const auto beyond = std::ranges::partition_point(ladder, within);
  std::vector<int> sizes = rungs(beyond, {-1, -2, -3, -7});
  if (beyond == ladder.begin() || beyond == ladder.end()) return sizes;
  int most = sizes.front() / step;
  for (int too_many = *beyond / step; too_many - most > 1;) {
    const int middle = (most + too_many) / 2;
    (within(middle * step) ? most : too_many) = middle;
  }
  sizes.insert(sizes.begin(), most * step);
  return sizes;
}

// The built-in range replaces the file's own hardware, and so its quote.
std::vector<std::string> keys_of_own_cluster(const ScenarioFile& file, std::size_t variant) {
  std::vector<std::string> keys{"cluster.node",   "cluster.fabric", "workload.gpus", "cluster.groups",
                                "workload.group", "cost.quote_usd", "cost.quote"};
  try {
    const Scenario own = file.variant(variant);
    std::ranges::copy(kind_of(own).cluster_bound_keys(own), std::back_inserter(keys));
  } catch (const InputError&) {
    return keys;  // the file need not have a whole cluster of its own
  }
  return keys;
}

// What is left of a variant once the range has replaced its hardware. Null where no server of the range can run it.
Json rest_of_variant(const ScenarioFile& file, const DesignCandidate& bare) {
  constexpr int gpus = 72 * 64;
  for (const UsualServer& server : usual_servers) {
    try {
      return scenario_json(read_candidate(file, usual_candidate(file, bare, server, usual_networks[0], gpus)));
    } catch (const InputError&) {
      continue;  // such as for a precision that this GPU lacks
    }
  }
  return {};
}

void require_scalable_workload(const ScenarioFile& file, const DesignCandidate& bare) {
  const WorkloadKind* kind = nullptr;
  try {
    kind = &kind_of(read_candidate(file, usual_candidate(file, bare, usual_servers[0], usual_networks[0], 8)));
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

void add_usual_candidates(const ScenarioFile& file, const DesignCandidate& bare,
                          const std::function<void()>& checkpoint, std::vector<DesignCandidate>& candidates) {
  std::set<std::string> names;
  for (const UsualServer& server : usual_servers) {
    for (const UsualNetwork& network : usual_networks) {
      if (checkpoint) checkpoint();
      const auto at = [&](int gpus) { return usual_candidate(file, bare, server, network, gpus); };
      std::vector<int> sizes;
      try {
        sizes = sizes_to_try(file.design(), gpus_sold_together(server),
                             [&](int gpus) { return read_candidate(file, at(gpus)); });
      } catch (const InputError&) {
        sizes = {server.gpus};  // the search reads it again, and reports why it is invalid
      }
      for (const int gpus : sizes) {
        DesignCandidate candidate = at(gpus);
        if (names.insert(candidate_name(file, candidate, false)).second) candidates.push_back(std::move(candidate));
      }
    }
  }
}

}  // namespace

std::vector<DesignCandidate> design_candidates(const ScenarioFile& file, const std::function<void()>& checkpoint) {
  std::vector<DesignCandidate> candidates;
  std::vector<Json> searched;
  for (std::size_t variant = 0; variant < file.variant_names().size(); ++variant) {
    if (file.sweep().empty()) {
      const DesignCandidate bare{.variant = variant, .cleared = keys_of_own_cluster(file, variant)};
      require_scalable_workload(file, bare);
      // Variants that differ only in their hardware and its quote ask the same question.
      const Json rest = rest_of_variant(file, bare);
      if (!rest.is_null() && std::ranges::count(searched, rest) > 0) continue;
      searched.push_back(rest);
      add_usual_candidates(file, bare, checkpoint, candidates);
      continue;
    }
    for (std::size_t combination = 0; combination < count_combinations(file.sweep()); ++combination) {
      candidates.push_back({variant, settings_at(file.sweep(), combination)});
    }
  }
  const bool with_variant = file.has_variants() && searched.size() != 1;
  for (DesignCandidate& candidate : candidates) candidate.name = candidate_name(file, candidate, with_variant);
  return candidates;
}

Watts power_with_cooling(const Bill& bill, const Scenario& scenario) {
  return bill.power() * scenario.economics.cost.ownership.pue;
}

Scenario read_candidate(const ScenarioFile& file, const DesignCandidate& candidate) {
  std::vector<Setting> settings;
  settings.reserve(candidate.cleared.size() + candidate.settings.size());
  for (const std::string& key : candidate.cleared) settings.push_back({key, "null"});
  settings.insert(settings.end(), candidate.settings.begin(), candidate.settings.end());
  Scenario scenario = file.variant(candidate.variant, settings);
  scenario.name = candidate.name;
  return scenario;
}

}  // namespace rackcast
