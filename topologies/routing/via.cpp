#include "topologies/routing/via.hpp"

#include "sim/random.hpp"

namespace rackcast {

ViaRouter::ViaRouter(const SwitchFabric& fabric) {
  for (const LinkEnds& link : fabric.link_ends()) {
    leaving_[link.from].push_back(link);
    entering_[link.to].push_back(link);
  }
}

const std::map<int, int>& ViaRouter::hops_to(int target) {
  std::map<int, int>& hops = hops_[target];
  if (!hops.emplace(target, 0).second) return hops;
  std::vector<int> reached{target};
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const int at = reached[next];
    for (const LinkEnds& link : entering_[at]) {
      if (hops.emplace(link.from, hops.at(at) + 1).second) reached.push_back(link.from);
    }
  }
  return hops;
}

std::optional<std::vector<LinkId>> ViaRouter::path(int from, int via, int to, std::uint64_t hash) {
  const std::map<int, int>& to_via = hops_to(via);
  const std::map<int, int>& to_end = hops_to(to);
  if (!to_via.contains(from) || !to_end.contains(via) || to_via.at(from) + to_end.at(via) != to_end.at(from)) {
    return std::nullopt;
  }
  std::vector<LinkId> links;
  int at = from;
  for (const std::map<int, int>* hops : {&to_via, &to_end}) {
    while (hops->at(at) > 0) {
      std::vector<LinkEnds> nearer;
      for (const LinkEnds& link : leaving_[at]) {
        const auto found = hops->find(link.to);
        if (found != hops->end() && found->second < hops->at(at)) nearer.push_back(link);
      }
      const LinkEnds taken = nearer[mix(hash, at) % nearer.size()];
      links.push_back(taken.link);
      at = taken.to;
    }
  }
  return links;
}

}  // namespace rackcast
