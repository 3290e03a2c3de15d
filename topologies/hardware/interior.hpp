#pragma once

#include <span>

#include "topologies/hardware/cluster.hpp"
#include "topologies/hardware/links.hpp"

namespace rackcast {

// The links among the GPUs of each scale-up domain, in a group of alike nodes; GPUs are numbered from the group's
// first. GPUs that no direct link joins talk over PCIe, through the host.
class Interior {
 public:
  Interior(const Node& node, int nodes, DataRate scale_up_rate, DataRate host_rate, Links& links);

  int domain_size() const { return domain_size_; }

  void send(LoadSheet& sheet, int from, int to, double bytes) const;
  // Rings through `gpus`, in which each sends `bytes`. NCCL lays its channels over every link among the members.
  void circulate(LoadSheet& sheet, std::span<const int> gpus, double bytes) const;
  // The part of that which member `from` sends on, and the next member `to` takes in.
  void circulate_hop(LoadSheet& sheet, std::span<const int> gpus, int from, int to, double bytes) const;
  // Each of `gpus` sends `bytes` to every other.
  void exchange(LoadSheet& sheet, std::span<const int> gpus, double bytes) const;

  // How fast each of `gpus` can send in such rings, with the links to themselves.
  DataRate ring_rate(std::span<const int> gpus) const;
  bool needs_host(std::span<const int> gpus) const;

 private:
  int lanes(int from, int to) const;
  LinkId direct_link(int from, int to) const { return direct_ + from * node_gpus_ + to % node_gpus_; }
  template <class Visit>
  void visit_ring(std::span<const int> gpus, Visit visit) const;

  const Links& links_;
  ScaleUpKind kind_;
  int node_gpus_;
  int domain_size_;
  LinkId direct_ = 0;
  // One link each way for every GPU: to the switch where there is one, else to the host.
  LinkId out_ = 0, in_ = 0;
};

}  // namespace rackcast
