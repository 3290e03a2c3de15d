#pragma once

#include "topologies/hardware/cluster.hpp"
#include "topologies/hardware/links.hpp"

namespace rackcast {

// The PCIe links of a group of alike nodes: each GPU's own, each switch's to its socket, and each socket's to the
// others, all in both directions. GPUs are numbered from the group's first.
class PcieLinks {
 public:
  PcieLinks() = default;
  // `share` is what software gets of the line rates.
  PcieLinks(const Node& node, int nodes, double share, Links& links);

  // Calls `visit(link)` along the way from one GPU to another of its node.
  template <class Visit>
  void visit_path(int from, int to, Visit visit) const {
    visit(own_ + 2 * from);
    visit_between_switches(from, to, visit);
    visit(own_ + 2 * to + 1);
  }
  // The same without the two GPUs' own links.
  template <class Visit>
  void visit_between_switches(int from, int to, Visit visit) const {
    const int up = switch_of(from);
    const int down = switch_of(to);
    if (up == down) return;
    if (gpus_per_switch_ > 1) visit(uplinks_ + 2 * up);
    if (socket_of(up) != socket_of(down)) {
      visit(socket_links_ + 2 * socket_of(up));
      visit(socket_links_ + 2 * socket_of(down) + 1);
    }
    if (gpus_per_switch_ > 1) visit(uplinks_ + 2 * down + 1);
  }

 private:
  int switch_of(int gpu) const { return gpu / node_gpus_ * switches_ + gpu % node_gpus_ / gpus_per_switch_; }
  int socket_of(int pcie_switch) const {
    return pcie_switch / switches_ * sockets_ + pcie_switch % switches_ * sockets_ / switches_;
  }

  int node_gpus_ = 1, gpus_per_switch_ = 1;
  int switches_ = 1, sockets_ = 1;  // of a node
  LinkId own_ = 0, uplinks_ = 0, socket_links_ = 0;
};

}  // namespace rackcast
