#pragma once

#include <cstddef>
#include <span>

#include "topologies/hardware/cluster.hpp"
#include "topologies/hardware/links.hpp"
#include "topologies/hardware/pcie_links.hpp"

namespace rackcast {

// The links among the GPUs that need no fabric to reach each other, in a group of alike nodes; GPUs are numbered from
// the group's first. Such a domain is a node, or the nodes of one NVLink switch. Scale-up links may join only islands
// of a node, such as bridged pairs or fours, and GPUs that they do not join talk over PCIe.
class Interior {
 public:
  // `host_share` is what software gets of PCIe's rates.
  Interior(const Node& node, int nodes, DataRate scale_up_rate, double host_share, Links& links);

  int domain_size() const { return domain_size_; }
  // Whether scale-up links join all of a node, so that any GPU can hand its data to the one beside a NIC.
  bool joins_whole_node() const { return island_ >= node_gpus_; }

  void send(LoadSheet& sheet, int from, int to, double bytes) const;
  // Between a GPU and a NIC, of which `from` or `to` is the GPU beside it: only what lies between their PCIe switches.
  void pass_to_nic(LoadSheet& sheet, int from, int to, double bytes) const;
  // Rings through ascending `gpus`, in which each sends `bytes`. NCCL lays its channels over every link among them.
  void circulate(LoadSheet& sheet, std::span<const int> gpus, double bytes) const;
  // The part of that which `gpus[member]` sends.
  void circulate_hop(LoadSheet& sheet, std::span<const int> gpus, std::size_t member, double bytes) const;
  // Each of `gpus` sends `bytes` to every other.
  void exchange(LoadSheet& sheet, std::span<const int> gpus, double bytes) const;

  // How fast each of `gpus` can send in such rings, with the links to themselves.
  DataRate ring_rate(std::span<const int> gpus) const;
  bool needs_host(std::span<const int> gpus) const;

 private:
  bool one_switch() const { return kind_ == ScaleUpKind::nvswitch && joins_whole_node(); }
  int island_of(int gpu) const { return gpu / domain_size_ * domain_size_ + gpu % domain_size_ / island_; }
  std::span<const int> island_around(std::span<const int> gpus, std::size_t member) const;
  int lanes(int from, int to) const;
  LinkId direct_link(int from, int to) const { return direct_ + from * node_gpus_ + to % node_gpus_; }
  template <class Visit>
  void visit_hop(std::span<const int> gpus, std::size_t member, Visit visit) const;

  const Links& links_;
  ScaleUpKind kind_;
  int node_gpus_;
  int domain_size_;
  int island_;  // GPUs that scale-up links join
  LinkId direct_ = 0;
  LinkId out_ = 0, in_ = 0;  // of every GPU, to and from a scale-up switch
  PcieLinks pcie_;           // none where one switch joins the whole domain
};

}  // namespace rackcast
