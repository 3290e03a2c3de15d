#include "scenarios/import/clusters/ib_hosts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <deque>
#include <map>
#include <set>

#include "scenarios/import/clusters/host_lists.hpp"
#include "scenarios/keys/text.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_host_rails = 64;

using IbLeaves = std::vector<int>;  // of a node's rails

// What a host calls itself before it is configured.
bool is_default_host_name(const std::string& name) {
  return name == "localhost" || name == "ubuntu" || name == "debian" || name == "linux";
}

// An adapter keeps its maker's description until the host writes its own.
bool is_makers_name(const std::string& name) {
  constexpr auto names = std::to_array<std::string_view>({"mellanox", "nvidia", "qlogic", "intel", "voltaire"});
  constexpr auto starts = std::to_array<std::string_view>({"connectx", "hca-", "mlx4_", "mlx5_", "bluefield"});
  constexpr std::size_t shortest_part_number = 6;
  return std::ranges::count(names, name) > 0 ||
         std::ranges::any_of(starts, [&](std::string_view start) { return name.starts_with(start); }) ||
         (name.starts_with("mt") && name.size() >= shortest_part_number && name[2] != '0' &&
          scan::integer(name.substr(2)));
}

IbHost::Rail rail_of(const IbHostPort& port) {
  const std::size_t space = port.description.find(' ');
  const std::string device = space == std::string::npos ? "" : port.description.substr(space + 1);
  return {port.leaf, device.empty() ? "" : fmt::format("{}/{}", scan::trim(device), port.port), port.link, port.rate};
}

IbLeaves leaves_of(const IbHost& host) {
  IbLeaves leaves(host.rails.size());
  std::ranges::transform(host.rails, leaves.begin(), &IbHost::Rail::leaf);
  return leaves;
}

std::string without_digits(std::string name) {
  std::erase_if(name, scan::is_digit);
  return name;
}

class HostFinder {
 public:
  explicit HostFinder(std::vector<IbHostPort> ports) : ports_(std::move(ports)) {
    std::ranges::stable_sort(ports_, {}, [](const IbHostPort& port) { return std::pair(port.leaf, port.leaf_port); });
  }

  IbHosts find() {
    gather_named();
    if (found_.hosts.empty()) {
      take_adapters_for_hosts();
    } else {
      choose_compute_nodes();
      place_rails();
      piece_together_nameless();
    }
    order_by_leaf();
    return std::move(found_);
  }

 private:
  // A name under which one device comes up twice is shared by several hosts, and so tells nothing.
  void gather_named() {
    std::map<std::string, std::vector<const IbHostPort*>> by_name;
    for (const IbHostPort& port : ports_) {
      const std::string name = port.description.substr(0, port.description.find(' '));
      by_name[is_host_name(name) && !is_makers_name(host_key(name)) ? host_key(name) : ""].push_back(&port);
    }
    std::set<std::size_t> nameless, default_named;
    for (const auto& [name, ports] : by_name) {
      IbHost host{name};
      for (const IbHostPort* port : ports) host.rails.push_back(rail_of(*port));
      std::ranges::stable_sort(host.rails, naturally_before, &IbHost::Rail::device);
      const auto same = [](const IbHost::Rail& a, const IbHost::Rail& b) {
        return !a.device.empty() && a.device == b.device;
      };
      if (!name.empty() && !is_default_host_name(name) && ports.size() <= most_host_rails &&
          std::ranges::adjacent_find(host.rails, same) == host.rails.end()) {
        found_.hosts.push_back(std::move(host));
        continue;
      }
      for (const IbHostPort* port : ports) {
        spare_[port->leaf].push_back(port);
        nameless.insert(port->adapter);
        if (!name.empty()) default_named.insert(port->adapter);
      }
    }
    found_.nameless_adapters = static_cast<int>(nameless.size());
    found_.default_named_adapters = static_cast<int>(default_named.size());
  }

  void take_adapters_for_hosts() {
    std::map<std::size_t, IbHost> by_adapter;
    for (const IbHostPort& port : ports_) by_adapter[port.adapter].rails.push_back(rail_of(port));
    for (auto& [adapter, host] : by_adapter) {
      host.compute = true;
      found_.hosts.push_back(std::move(host));
    }
    find_usual_rails();
  }

  // GPU nodes have more adapters than the storage and login nodes, which may outnumber them: so the count is squared.
  void find_usual_rails() {
    std::map<std::size_t, std::size_t> weights;
    for (const IbHost& host : found_.hosts) weights[host.rails.size()] += host.rails.size() * host.rails.size();
    std::size_t most = 0;
    for (const auto& [rails, weight] : weights) {
      if (weight >= most) found_.usual_rails = static_cast<int>(rails);
      most = std::max(most, weight);
    }
  }

  // With over half of the usual adapters, or with half and a name like the others'.
  void choose_compute_nodes() {
    find_usual_rails();
    std::set<std::string> patterns;
    for (const IbHost& host : found_.hosts) {
      if (host.cables() == found_.usual_rails) patterns.insert(without_digits(host.name));
    }
    for (IbHost& host : found_.hosts) {
      const int twice = 2 * host.cables();
      host.compute =
          !scan::contains(host.name, "ufm") &&
          (twice > found_.usual_rails || (twice == found_.usual_rails && patterns.contains(without_digits(host.name))));
    }
  }

  // A node that lacks a cable keeps a gap at that rail, which the device names of whole nodes show.
  void place_rails() {
    const auto rails = static_cast<std::size_t>(found_.usual_rails);
    std::map<std::string, std::size_t> rail_of_device;
    for (const IbHost& host : found_.hosts) {
      if (host.rails.size() != rails) continue;
      for (std::size_t rail = 0; rail < rails; ++rail) rail_of_device.emplace(host.rails[rail].device, rail);
    }
    for (IbHost& host : found_.hosts) {
      if (!host.compute || host.rails.size() >= rails) continue;
      std::vector<IbHost::Rail> placed(rails);
      for (const IbHost::Rail& cabled : host.rails) {
        const auto known = rail_of_device.find(cabled.device);
        std::size_t rail = known == rail_of_device.end() ? 0 : known->second;
        while (placed[rail].leaf != IbHost::no_leaf) rail = (rail + 1) % rails;
        placed[rail] = cabled;
      }
      host.rails = std::move(placed);
    }
  }

  // The ways in which compute nodes are cabled, from the commonest.
  std::vector<IbLeaves> cabling_patterns() const {
    std::map<IbLeaves, int> counts;
    for (const IbHost& host : found_.hosts) {
      if (host.compute) ++counts[leaves_of(host)];
    }
    std::vector<IbLeaves> patterns;
    patterns.reserve(counts.size());
    for (const auto& [leaves, count] : counts) patterns.push_back(leaves);
    std::ranges::stable_sort(patterns, std::greater{}, [&](const IbLeaves& leaves) { return counts.at(leaves); });
    return patterns;
  }

  // False where the leaves have too few nameless adapters left to make a node.
  bool take_nameless_node(const IbLeaves& pattern) {
    IbHost host{.rails = std::vector<IbHost::Rail>(pattern.size()), .compute = true};
    std::map<int, std::size_t> taken;
    for (std::size_t rail = 0; rail < pattern.size(); ++rail) {
      const auto spare = spare_.find(pattern[rail]);
      if (spare == spare_.end() || taken[spare->first] == spare->second.size()) continue;
      host.rails[rail] = rail_of(*spare->second[taken[spare->first]++]);
    }
    if (2 * host.cables() <= found_.usual_rails) return false;
    for (const auto& [leaf, count] : taken) {
      for (std::size_t each = 0; each < count; ++each) spare_[leaf].pop_front();
    }
    found_.hosts.push_back(std::move(host));
    return true;
  }

  void piece_together_nameless() {
    std::vector<IbLeaves> patterns = cabling_patterns();
    mark_crossed(patterns);
    if (found_.usual_rails == 1) {
      for (const auto& [leaf, ports] : spare_) patterns.push_back({leaf});
    }
    for (const IbLeaves& pattern : patterns) {
      while (take_nameless_node(pattern)) {
      }
    }
    std::set<std::size_t> strays;
    for (const auto& [leaf, ports] : spare_) {
      for (const IbHostPort* port : ports) strays.insert(port->adapter);
    }
    found_.stray_adapters = static_cast<int>(strays.size());
  }

  void mark_crossed(const std::vector<IbLeaves>& patterns) {
    const auto sorted = [](IbLeaves leaves) {
      std::ranges::sort(leaves);
      return leaves;
    };
    std::map<IbLeaves, IbLeaves> usual_order;
    for (const IbLeaves& pattern : patterns) usual_order.emplace(sorted(pattern), pattern);
    for (IbHost& host : found_.hosts) {
      host.crossed = host.compute && usual_order.at(sorted(leaves_of(host))) != leaves_of(host);
    }
  }

  // Neighbours in the list are then neighbours in the fabric, as a scheduler would give them to a job.
  void order_by_leaf() {
    std::ranges::stable_sort(found_.hosts, [](const IbHost& a, const IbHost& b) {
      return a.name.empty() != b.name.empty() ? b.name.empty() : naturally_before(a.name, b.name);
    });
    std::map<int, std::size_t> place_of_leaf;
    for (const bool compute : {true, false}) {
      for (const IbHost& host : found_.hosts) {
        if (host.compute != compute) continue;
        for (const IbHost::Rail& rail : host.rails) place_of_leaf.emplace(rail.leaf, place_of_leaf.size());
      }
    }
    std::ranges::stable_sort(found_.hosts, {}, [&](const IbHost& host) {
      std::size_t first = place_of_leaf.size();
      for (const IbHost::Rail& rail : host.rails) {
        if (rail.leaf != IbHost::no_leaf) first = std::min(first, place_of_leaf.at(rail.leaf));
      }
      return first;
    });
  }

  std::vector<IbHostPort> ports_;
  std::map<int, std::deque<const IbHostPort*>> spare_;  // the nameless, by leaf
  IbHosts found_;
};

}  // namespace

int IbHost::cables() const {
  return static_cast<int>(std::ranges::count_if(rails, [](const Rail& rail) { return rail.leaf != no_leaf; }));
}

IbHosts find_ib_hosts(std::vector<IbHostPort> ports) { return HostFinder(std::move(ports)).find(); }

}  // namespace rackcast
