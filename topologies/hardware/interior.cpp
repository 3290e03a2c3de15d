#include "topologies/hardware/interior.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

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
  if (scale_up.domain < node.gpus || scale_up.domain % node.gpus != 0) {
    refuse("cluster.node.scale_up.domain", domain, fmt::format("it is not a whole number of {}-GPU nodes", node.gpus),
           fmt::format("use a multiple of {}", node.gpus));
  }
  if (scale_up.domain > node.gpus && scale_up.kind != ScaleUpKind::nvswitch) {
    refuse("cluster.node.scale_up.domain", domain, "only a switched domain can span nodes",
           fmt::format(R"(set kind to "switch", or domain to {})", node.gpus));
  }
  if (scale_up.kind == ScaleUpKind::cube_mesh && node.gpus > 8) {
    refuse("cluster.node.gpus", std::to_string(node.gpus), "a cube mesh joins at most 8 GPUs",
           "use 8, or another scale_up.kind");
  }
  constexpr int most_wired_gpus = 64;
  if ((scale_up.kind == ScaleUpKind::mesh || scale_up.kind == ScaleUpKind::pairs) && node.gpus > most_wired_gpus) {
    refuse("cluster.node.gpus", std::to_string(node.gpus),
           fmt::format("direct links join at most {} GPUs", most_wired_gpus),
           R"(use smaller nodes, or set scale_up.kind to "switch")");
  }
  return scale_up.domain;
}

}  // namespace

Interior::Interior(const Node& node, int nodes, DataRate scale_up_rate, DataRate host_rate, Links& links)
    : links_(links), kind_(node.scale_up.kind), node_gpus_(node.gpus), domain_size_(checked_domain(node)) {
  const int gpus = nodes * node.gpus;
  const bool switched = kind_ == ScaleUpKind::nvswitch;
  out_ =
      links.add(std::int64_t{2} * gpus, switched ? Tier::scale_up : Tier::pcie, switched ? scale_up_rate : host_rate);
  in_ = out_ + gpus;
  if (switched || kind_ == ScaleUpKind::pcie) return;

  int lanes_per_gpu = 1;
  if (kind_ == ScaleUpKind::mesh) lanes_per_gpu = std::max(1, node_gpus_ - 1);
  if (kind_ == ScaleUpKind::cube_mesh) lanes_per_gpu = 6;
  direct_ = links.add(std::int64_t{gpus} * node_gpus_, Tier::scale_up, scale_up_rate / lanes_per_gpu);
}

int Interior::lanes(int from, int to) const {
  if (from == to) return 0;
  switch (kind_) {
    case ScaleUpKind::mesh:
      return 1;
    case ScaleUpKind::cube_mesh:
      return cube_mesh_lanes[from % node_gpus_][to % node_gpus_];
    case ScaleUpKind::pairs:
      return from % node_gpus_ / 2 == to % node_gpus_ / 2 ? 1 : 0;
    default:
      return 0;
  }
}

void Interior::send(LoadSheet& sheet, int from, int to, double bytes) const {
  if (from == to) return;
  if (const int count = lanes(from, to); count > 0) {
    sheet.add(direct_link(from, to), bytes / count);
  } else {
    sheet.add(out_ + from, bytes);
    sheet.add(in_ + to, bytes);
  }
}

// Calls `visit(link, share)` with the share of a member's ring traffic that each link carries.
template <class Visit>
void Interior::visit_ring(std::span<const int> gpus, Visit visit) const {
  if (gpus.size() < 2) return;
  const bool wired = kind_ != ScaleUpKind::nvswitch && kind_ != ScaleUpKind::pcie;
  for (const int from : gpus) {
    int total = 0;
    if (wired) {
      for (const int to : gpus) total += lanes(from, to);
    }
    double direct = total > 0 ? 1 : 0;
    // A ring through several bridged pairs leaves each pair once; half of the channels leave by each of its GPUs.
    if (kind_ == ScaleUpKind::pairs && gpus.size() > 2) direct /= 2;
    if (direct < 1) {
      visit(out_ + from, 1 - direct);
      visit(in_ + from, 1 - direct);
    }
    if (total == 0) continue;
    for (const int to : gpus) {
      if (lanes(from, to) > 0) visit(direct_link(from, to), direct / total);
    }
  }
}

void Interior::circulate(LoadSheet& sheet, std::span<const int> gpus, double bytes) const {
  visit_ring(gpus, [&](LinkId link, double share) { sheet.add(link, bytes * share); });
}

void Interior::circulate_hop(LoadSheet& sheet, std::span<const int> gpus, int from, int to, double bytes) const {
  visit_ring(gpus, [&](LinkId link, double share) {
    const bool direct = direct_ > 0 && link >= direct_ && (link - direct_) / node_gpus_ == from;
    if (direct || link == out_ + from || link == in_ + to) sheet.add(link, bytes * share);
  });
}

void Interior::exchange(LoadSheet& sheet, std::span<const int> gpus, double bytes) const {
  if (kind_ == ScaleUpKind::nvswitch) {
    circulate(sheet, gpus, bytes * static_cast<double>(gpus.size() - 1));
    return;
  }
  for (const int from : gpus) {
    for (const int to : gpus) send(sheet, from, to, bytes);
  }
}

DataRate Interior::ring_rate(std::span<const int> gpus) const {
  double slowest = 0;
  visit_ring(gpus,
             [&](LinkId link, double share) { slowest = std::max(slowest, share * links_.seconds_per_byte(link)); });
  return {1 / slowest};
}

bool Interior::needs_host(std::span<const int> gpus) const {
  bool host = false;
  visit_ring(gpus, [&](LinkId link, double /*share*/) { host = host || links_.tier(link) == Tier::pcie; });
  return host;
}

}  // namespace rackcast
