#include "topologies/hardware/interior.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "sim/error.hpp"

namespace rackcast {
namespace {

// NVLinks between each two GPUs of a DGX-1 with V100s; six to a GPU.
constexpr std::array<std::array<int, 8>, 8> cube_mesh_lanes{{{0, 1, 1, 2, 2, 0, 0, 0},
                                                             {1, 0, 2, 1, 0, 2, 0, 0},
                                                             {1, 2, 0, 2, 0, 0, 1, 0},
                                                             {2, 1, 2, 0, 0, 0, 0, 1},
                                                             {2, 0, 0, 0, 0, 1, 1, 2},
                                                             {0, 2, 0, 0, 1, 0, 2, 1},
                                                             {0, 0, 1, 0, 1, 2, 0, 2},
                                                             {0, 0, 0, 1, 2, 1, 2, 0}}};

int checked_domain(const Node& node) {
  const ScaleUp& scale_up = node.scale_up;
  const std::string domain = std::to_string(scale_up.domain);
  if (node.local_gpus() % std::min(scale_up.domain, node.gpus) != 0) {
    refuse("cluster.node.scale_up.domain", domain, fmt::format("it does not fit nodes of {} GPUs", node.gpus),
           fmt::format("use a multiple or a divisor of {}", node.gpus));
  }
  if (scale_up.domain > node.gpus && scale_up.kind != ScaleUpKind::nvswitch) {
    refuse("cluster.node.scale_up.domain", domain, "only a switched domain can span nodes",
           fmt::format(R"(set kind to "switch", or domain to {})", node.gpus));
  }
  if (scale_up.kind == ScaleUpKind::cube_mesh && node.gpus > 8) {
    refuse("cluster.node.gpus", std::to_string(node.gpus), "a cube mesh joins at most 8 GPUs",
           "use 8, or another scale_up.kind");
  }
  if (scale_up.kind == ScaleUpKind::cube_mesh && scale_up.domain < node.gpus) {
    refuse("cluster.node.scale_up.domain", domain, "a cube mesh joins the whole node",
           fmt::format(R"(use {}, or the kind "mesh")", node.gpus));
  }
  constexpr int most_wired_gpus = 64;
  if ((scale_up.kind == ScaleUpKind::mesh || scale_up.kind == ScaleUpKind::pairs) && node.gpus > most_wired_gpus) {
    refuse("cluster.node.gpus", std::to_string(node.gpus),
           fmt::format("direct links join at most {} GPUs", most_wired_gpus),
           R"(use smaller nodes, or set scale_up.kind to "switch")");
  }
  return node.local_gpus();
}

int island_size(const ScaleUp& scale_up) {
  if (scale_up.kind == ScaleUpKind::pcie) return 1;
  return scale_up.kind == ScaleUpKind::pairs ? std::min(2, scale_up.domain) : scale_up.domain;
}

}  // namespace

Interior::Interior(const Node& node, int nodes, DataRate scale_up_rate, double host_share, Links& links)
    : links_(links),
      kind_(node.scale_up.kind),
      node_gpus_(node.gpus),
      domain_size_(checked_domain(node)),
      island_(island_size(node.scale_up)) {
  const int gpus = nodes * node.gpus;
  if (kind_ == ScaleUpKind::nvswitch) {
    out_ = links.add(std::int64_t{2} * gpus, Tier::scale_up, scale_up_rate);
    in_ = out_ + gpus;
  }
  if (!one_switch()) pcie_ = PcieLinks(node, nodes, host_share, links);
  if (kind_ == ScaleUpKind::nvswitch || kind_ == ScaleUpKind::pcie) return;

  const int lanes_per_gpu = kind_ == ScaleUpKind::cube_mesh ? 6 : std::max(1, island_ - 1);
  direct_ = links.add(std::int64_t{gpus} * node_gpus_, Tier::scale_up, scale_up_rate / lanes_per_gpu);
}

// Of the direct links between two GPUs.
int Interior::lanes(int from, int to) const {
  if (from == to || island_of(from) != island_of(to)) return 0;
  return kind_ == ScaleUpKind::cube_mesh ? cube_mesh_lanes[from % node_gpus_][to % node_gpus_] : 1;
}

void Interior::send(LoadSheet& sheet, int from, int to, double bytes) const {
  if (from == to) return;
  if (kind_ == ScaleUpKind::nvswitch && (joins_whole_node() || island_of(from) == island_of(to))) {
    sheet.add(out_ + from, bytes);
    sheet.add(in_ + to, bytes);
  } else if (const int count = lanes(from, to); count > 0) {
    sheet.add(direct_link(from, to), bytes / count);
  } else {
    pcie_.visit_path(from, to, [&](LinkId link) { sheet.add(link, bytes); });
  }
}

void Interior::pass_to_nic(LoadSheet& sheet, int from, int to, double bytes) const {
  if (island_of(from) == island_of(to)) return;
  pcie_.visit_between_switches(from, to, [&](LinkId link) { sheet.add(link, bytes); });
}

// Those of `gpus` that are on the island of `gpus[member]`.
std::span<const int> Interior::island_around(std::span<const int> gpus, std::size_t member) const {
  if (joins_whole_node()) return gpus;
  const auto found =
      std::ranges::equal_range(gpus, island_of(gpus[member]), {}, [&](int gpu) { return island_of(gpu); });
  return {found.begin(), found.end()};
}

// Calls `visit(link, share)` with the share of one member's ring traffic that each link carries.
template <class Visit>
void Interior::visit_hop(std::span<const int> gpus, std::size_t member, Visit visit) const {
  const int from = gpus[member];
  const std::span<const int> island = island_around(gpus, member);
  const auto begin = static_cast<std::size_t>(island.data() - gpus.data());
  const int next = island[(member - begin + 1) % island.size()];
  const auto over_pcie = [&](int to, double share) {
    pcie_.visit_path(from, to, [&](LinkId link) { visit(link, share); });
  };
  double within = 1;
  if (island.size() < gpus.size()) {
    // A ring through several islands leaves each once. The channels take turns in the GPUs that they leave and enter
    // by.
    const double leaving = 1 / static_cast<double>(island.size());
    const std::span<const int> onward = island_around(gpus, (begin + island.size()) % gpus.size());
    for (const int to : onward) over_pcie(to, leaving / static_cast<double>(onward.size()));
    within -= leaving;
  }
  if (island.size() == 1) return;
  if (kind_ == ScaleUpKind::nvswitch) {
    visit(out_ + from, within);
    visit(in_ + next, within);
    return;
  }
  int total = 0;
  for (const int to : island) total += lanes(from, to);
  if (total == 0) over_pcie(next, within);
  for (const int to : island) {
    if (lanes(from, to) > 0) visit(direct_link(from, to), within / total);
  }
}

void Interior::circulate(LoadSheet& sheet, std::span<const int> gpus, double bytes) const {
  if (gpus.size() < 2) return;
  for (std::size_t member = 0; member < gpus.size(); ++member) {
    if (one_switch()) {
      sheet.add(out_ + gpus[member], bytes);
      sheet.add(in_ + gpus[member], bytes);
    } else {
      circulate_hop(sheet, gpus, member, bytes);
    }
  }
}

void Interior::circulate_hop(LoadSheet& sheet, std::span<const int> gpus, std::size_t member, double bytes) const {
  visit_hop(gpus, member, [&](LinkId link, double share) { sheet.add(link, bytes * share); });
}

void Interior::exchange(LoadSheet& sheet, std::span<const int> gpus, double bytes) const {
  if (one_switch()) {
    circulate(sheet, gpus, bytes * static_cast<double>(gpus.size() - 1));
    return;
  }
  for (const int from : gpus) {
    for (const int to : gpus) send(sheet, from, to, bytes);
  }
}

DataRate Interior::ring_rate(std::span<const int> gpus) const {
  double slowest = 0;
  std::map<LinkId, double> shared;  // only PCIe's links carry several members' traffic
  for (std::size_t member = 0; member < gpus.size(); ++member) {
    visit_hop(gpus, member, [&](LinkId link, double share) {
      if (links_.tier(link) != Tier::scale_up) share = shared[link] += share;
      slowest = std::max(slowest, share * links_.seconds_per_byte(link));
    });
  }
  return {1 / slowest};
}

bool Interior::needs_host(std::span<const int> gpus) const {
  bool host = false;
  for (std::size_t member = 0; member < gpus.size() && !one_switch(); ++member) {
    visit_hop(gpus, member, [&](LinkId link, double /*share*/) { host = host || links_.tier(link) == Tier::pcie; });
  }
  return host;
}

}  // namespace rackcast
