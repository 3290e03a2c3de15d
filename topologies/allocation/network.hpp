#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "topologies/fabrics/switch_fabric.hpp"
#include "topologies/hardware/interior.hpp"

namespace rackcast {

// What software gets out of the links, as shares of their line rates.
struct LinkEfficiency {
  double scale_up = 1;
  double host = 1;      // of PCIe, from GPU to GPU
  double nic = 1;       // of the payload rate
  double nic_pcie = 1;  // of PCIe, between a GPU and its NICs
};

// A cluster as a graph of links, with a job placed on it: GPUs and nodes are numbered in the job's order.
class Network {
 public:
  Network(const Cluster& cluster, const LinkEfficiency& efficiency, std::uint64_t seed);
  // Its parts refer to each other.
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;

  const Cluster& cluster() const { return cluster_; }
  const Links& links() const { return links_; }
  const Interior& interior() const { return interior_; }
  // Throws InputError where the nodes have no NICs.
  const SwitchFabric& fabric() const;

  int node_of(int gpu) const { return gpu / cluster_.node.gpus; }
  int domain_of(int gpu) const { return gpu / interior_.domain_size(); }
  // Splits ascending `gpus` by scale-up domain.
  std::vector<std::span<const int>> by_domain(std::span<const int> gpus) const;

  // The NICs nearest to a GPU, counted within its node.
  struct Nics {
    int first = 0, count = 0;
  };
  Nics nics_of(int gpu) const;
  DataRate nic_rate() const { return nic_rate_; }
  LinkId nic_out(int node, int nic) const { return nic_links_ + node * cluster_.node.nics + nic; }
  LinkId nic_in(int node, int nic) const { return nic_out(node + cluster_.nodes, nic); }
  Port port(int node, int nic) const { return fabric().port(place_of(node), nic); }
  // Where in the machine room a job's node stands.
  int place_of(int node) const { return places_.empty() ? node : places_[node]; }
  // Whether some NICs of one node cannot reach some of another.
  bool has_planes() const { return cluster_.fabric.topology == Topology::rail_only || cluster_.fabric.planes > 1; }
  // Whether a sender hands its data to the GPU on the receiver's rail, as NCCL's PXN does.
  bool relays_to_rail() const;
  // Whether ECMP decides anything, so that one hash is not enough to judge by.
  bool hashes_flows() const;
  int switches_between(int from_gpu, int to_gpu) const;

 private:
  void scatter(std::uint64_t seed);

  Cluster cluster_;
  Links links_;
  Interior interior_;
  std::unique_ptr<SwitchFabric> fabric_;
  DataRate nic_rate_;
  LinkId nic_links_ = 0;
  LinkId fabric_links_ = 0;
  std::vector<int> places_;  // empty when packed
};

}  // namespace rackcast
