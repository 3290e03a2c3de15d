// ibnetdiscover lists only the links that are up, so what is missing shows only against the rest. Between two levels
// of one pod, every lower switch usually has as many cables to every upper one: with 2 to each of 9 spines, a leaf
// with 17 lacks one.

#include <fmt/core.h>

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <set>

#include "scenarios/import/clusters/host_lists.hpp"
#include "scenarios/import/clusters/ib_fabric.hpp"

namespace rackcast {
namespace {

using IbFlaw = IbFabric::Flaw;
using CablesByPair = std::map<std::pair<int, int>, int>;  // by the lower switch and the upper
using CountsByLink = std::map<std::pair<double, std::string>, int>;

// Cables from the nearest leaf of compute nodes; -1 where there is no way.
std::vector<int> levels_of(const IbFabric& fabric) {
  std::vector<std::vector<int>> neighbours(fabric.switches.size());
  for (const IbFabric::Bundle& bundle : fabric.bundles) {
    neighbours[bundle.from].push_back(bundle.to);
    neighbours[bundle.to].push_back(bundle.from);
  }
  std::vector<int> levels(fabric.switches.size(), -1), reached;
  const auto reach = [&](int at, int level) {
    if (levels[at] >= 0) return;
    levels[at] = level;
    reached.push_back(at);
  };
  for (const IbHost& host : fabric.hosts.hosts) {
    for (const IbHost::Rail& rail : host.rails) {
      if (host.compute && rail.leaf != IbHost::no_leaf) reach(rail.leaf, 0);
    }
  }
  for (std::size_t next = 0; next < reached.size();) {
    const int at = reached[next++];
    for (const int other : neighbours[at]) reach(other, levels[at] + 1);
  }
  return levels;
}

void find_missing_in_pod(const IbFabric& fabric, const CablesByPair& pod, std::vector<IbFlaw>& flaws) {
  std::set<int> lower, upper;
  std::map<int, int> counts;
  for (const auto& [pair, cables] : pod) {
    lower.insert(pair.first);
    upper.insert(pair.second);
    ++counts[cables];
  }
  const int usual = commonest(counts);
  // Without a rule that half of the pairs keep to, the fabric was cabled unevenly on purpose.
  if (2 * static_cast<std::size_t>(counts[usual]) < lower.size() * upper.size()) return;
  for (const int from : lower) {
    for (const int to : upper) {
      const auto found = pod.find({from, to});
      const int lacking = usual - (found == pod.end() ? 0 : found->second);
      if (lacking > 0)
        flaws.push_back({IbFlaw::missing, false, fabric.switches[from].name, fabric.switches[to].name, lacking});
    }
  }
}

void find_switch_flaws(const IbFabric& fabric, std::vector<IbFlaw>& flaws) {
  const std::vector<int> levels = levels_of(fabric);
  const auto upwards = [&](const IbFabric::Bundle& bundle) {
    return levels[bundle.from] <= levels[bundle.to] ? std::pair(bundle.from, bundle.to)
                                                    : std::pair(bundle.to, bundle.from);
  };
  // Each switch stands twice: as the lower end of its cables, and as the upper.
  const std::size_t count = fabric.switches.size();
  boost::disjoint_sets_with_storage<> joined(2 * count);
  std::map<int, CountsByLink> links_by_level;
  for (const IbFabric::Bundle& bundle : fabric.bundles) {
    const auto [from, to] = upwards(bundle);
    if (levels[from] < levels[to])
      joined.union_set(static_cast<std::size_t>(from), count + static_cast<std::size_t>(to));
    links_by_level[levels[from]][{bundle.rate.value, bundle.link}] += bundle.cables;
  }
  std::map<std::size_t, CablesByPair> pods;
  for (const IbFabric::Bundle& bundle : fabric.bundles) {
    const auto [from, to] = upwards(bundle);
    if (levels[from] < levels[to]) pods[joined.find_set(static_cast<std::size_t>(from))][{from, to}] += bundle.cables;
    const auto [rate, link] = commonest(links_by_level[levels[from]]);
    if (bundle.rate.value == 0 || bundle.rate.value >= rate) continue;
    flaws.push_back(
        {IbFlaw::slow, false, fabric.switches[from].name, fabric.switches[to].name, bundle.cables, bundle.link, link});
  }
  for (const auto& [root, pod] : pods) find_missing_in_pod(fabric, pod, flaws);
}

void find_node_flaws(const IbFabric& fabric, std::vector<IbFlaw>& flaws) {
  CountsByLink links;
  for (const IbHost& host : fabric.hosts.hosts) {
    for (const IbHost::Rail& rail : host.rails) {
      if (host.compute && rail.rate.value > 0) ++links[{rail.rate.value, rail.link}];
    }
  }
  const auto [rate, link] = commonest(links);
  for (const IbHost& host : fabric.hosts.hosts) {
    if (!host.compute) continue;
    const std::string name = host.name.empty() ? "a nameless node" : host.name;
    const int lacking = static_cast<int>(host.rails.size()) - host.cables();
    if (lacking > 0) flaws.push_back({IbFlaw::missing, true, name, "", lacking});
    for (const IbHost::Rail& rail : host.rails) {
      if (rail.rate.value == 0 || rail.rate.value >= rate) continue;
      flaws.push_back({IbFlaw::slow, true, name, fabric.switches[rail.leaf].name, 1, rail.link, link});
    }
  }
}

std::string word_flaw(const IbFlaw& flaw) {
  const std::string ends = flaw.to.empty() ? flaw.from : fmt::format("{} to {}", flaw.from, flaw.to);
  if (flaw.kind == IbFlaw::slow) return fmt::format("{} ({}, not {})", ends, flaw.link, flaw.usual_link);
  return flaw.cables > 1 ? fmt::format("{} ({})", ends, flaw.cables) : ends;
}

}  // namespace

std::vector<IbFabric::Flaw> find_flaws(const IbFabric& fabric) {
  std::vector<IbFlaw> flaws;
  find_switch_flaws(fabric, flaws);
  find_node_flaws(fabric, flaws);
  return flaws;
}

std::vector<std::string> word_flaws(const IbFabric& fabric) {
  std::vector<std::string> sentences;
  for (const bool of_node : {false, true}) {
    for (const IbFlaw::Kind kind : {IbFlaw::missing, IbFlaw::slow}) {
      std::vector<std::string> places;
      for (const IbFlaw& flaw : fabric.flaws) {
        if (flaw.kind == kind && flaw.of_node == of_node) places.push_back(word_flaw(flaw));
      }
      if (places.empty()) continue;
      const int cables = fabric.flawed_cables(kind, of_node);
      sentences.push_back(fmt::format("{} {} {} {}, going by the rest of the fabric: {}", so_many(cables, "cable"),
                                      of_node ? "of nodes" : "between switches", cables == 1 ? "is" : "are",
                                      kind == IbFlaw::slow ? "slow" : "missing", first_few(places)));
    }
  }
  return sentences;
}

}  // namespace rackcast
