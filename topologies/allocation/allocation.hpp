#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "topologies/routing/router.hpp"

namespace rackcast {

// The nodes that a job was given, all of one group, with their GPUs numbered in the job's order. A job that spans
// groups holds one allocation in each. Nothing here stops two jobs from holding the same node.
class Allocation {
 public:
  // The hardware's `nodes`, in the job's order. Throws InputError unless they are distinct and of one group, with those
  // of a scale-up domain side by side.
  Allocation(std::shared_ptr<const Hardware> hardware, std::vector<int> nodes);
  // A job alone on all of `cluster`, placed as that says.
  Allocation(const Cluster& cluster, const LinkEfficiency& efficiency, std::uint64_t seed);
  // That many of its nodes from `first` on, for one of several jobs. They lie together or apart as these do.
  Allocation part(int first, int nodes) const;

  // The job's own view: its count of nodes and their kind, on the fabric that it shares.
  const Cluster& cluster() const { return cluster_; }
  const Hardware& hardware() const { return *hardware_; }
  const Hardware::Group& group() const { return *group_; }
  const Links& links() const { return hardware_->links(); }
  const Interior& interior() const { return group_->interior; }

  int node_of(int gpu) const { return gpu / cluster_.node.gpus; }
  // Domains too are numbered in the job's order, and it may hold only a part of one.
  int domain_of(int gpu) const { return domains_.empty() ? gpu / interior().domain_size() : domains_[node_of(gpu)]; }
  // Splits ascending `gpus` by scale-up domain.
  std::vector<std::span<const int>> by_domain(std::span<const int> gpus) const;

  // Where in its group a job's node or GPU stands.
  int place_of(int node) const { return places_.empty() ? node : places_[node]; }
  int place_of_gpu(int gpu) const {
    return places_.empty() ? gpu : places_[node_of(gpu)] * cluster_.node.gpus + gpu % cluster_.node.gpus;
  }
  // `gpus` themselves where the two numberings agree, and otherwise a view of `scratch`.
  std::span<const int> places_of_gpus(std::span<const int> gpus, std::vector<int>& scratch) const;
  NicPlace place_of_nic(int node, int nic) const { return {group_, place_of(node), nic}; }

  // Where on the fabric it plugs in.
  int position_of(int node) const { return hardware_->position_of(group_->first_node + place_of(node)); }
  int site_of(int gpu) const { return hardware_->site_of(group_->first_node + place_of(node_of(gpu))); }

  // The NICs nearest to a GPU, counted within its node.
  struct Nics {
    int first = 0, count = 0;
  };
  Nics nics_of(int gpu) const;
  DataRate nic_rate() const { return group_->nic_rate; }
  // Throws InputError where the nodes have no NICs.
  Port port(int node, int nic) const { return hardware_->fabric_of(*group_).port(position_of(node), nic); }
  // Whether a sender hands its data to the GPU on the receiver's rail, as NCCL's PXN does.
  bool relays_to_rail() const;
  int switches_between(int from_gpu, int to_gpu) const;

  bool hashes_flows() const { return hardware_->hashes_flows(); }
  // Keeps the hashes of jobs on one fabric apart, as their addresses would.
  std::uint64_t hash_offset() const { return hash_offset_; }

 private:
  void number_domains();

  std::shared_ptr<const Hardware> hardware_;
  const Hardware::Group* group_ = nullptr;
  Cluster cluster_;
  std::vector<int> places_;   // by node; empty where the job has its group's first nodes, in order
  std::vector<int> domains_;  // by node; empty where each but the last is whole
  std::uint64_t hash_offset_ = 0;
};

}  // namespace rackcast
