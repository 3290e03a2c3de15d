#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "topologies/fabrics/switch_fabric.hpp"
#include "topologies/hardware/interior.hpp"
#include "topologies/hardware/machine.hpp"

namespace rackcast {

class SwitchGraph;

// A machine as one graph of links: its groups of nodes, joined by their fabric. It knows of no job and never changes,
// so any number of jobs and threads may share it.
class Hardware {
 public:
  // The links of one group. Its nodes and GPUs are counted from its own first.
  struct Group {
    int first_node = 0, nodes = 0;
    int gpus = 0, nics = 0;  // of a node
    Interior interior;
    DataRate nic_rate;  // that software gets
    LinkId nic_links = 0;

    int domain_nodes() const { return interior.domain_size() / gpus; }
    LinkId nic_out(int node, int nic) const { return nic_links + node * nics + nic; }
    LinkId nic_in(int node, int nic) const { return nic_out(node + nodes, nic); }
  };

  // Throws InputError where the machine cannot be wired. Nodes plug into the fabric in order, or at `positions`.
  explicit Hardware(Machine machine, std::vector<int> positions = {});
  // Its parts refer to each other.
  Hardware(const Hardware&) = delete;
  Hardware& operator=(const Hardware&) = delete;
  ~Hardware();

  const Machine& machine() const { return machine_; }
  const Links& links() const { return links_; }
  int nodes() const { return groups_.back().first_node + groups_.back().nodes; }
  const Group& group(int index) const { return groups_.at(index); }
  int group_of(int node) const;
  // Where a node plugs in: the fabric's number for it.
  int position_of(int node) const { return positions_.empty() ? node : positions_[node]; }
  // 0, or 1 in the second of two sites.
  int site_of(int node) const {
    const std::optional<Sites>& sites = machine_.fabric.sites;
    return sites && position_of(node) >= sites->first_nodes ? 1 : 0;
  }

  // Throws InputError where the nodes of `group` have no NICs, or nothing to reach with them.
  const SwitchFabric& fabric_of(const Group& group) const {
    if (!fabric_ || group.nics == 0) refuse_unjoined();
    return *fabric_;
  }
  // Routing needs only flat arrays, so this is built at the first call. It is empty without a fabric, and shows failed
  // cables as they are.
  const SwitchGraph& switch_graph() const;

  // Whether some NICs of one node cannot reach some of another.
  bool has_planes() const { return machine_.fabric.topology == Topology::rail_only || machine_.fabric.planes > 1; }
  // The links between switches are the last, from this one on.
  LinkId first_fabric_link() const { return first_fabric_link_; }
  // Whether ECMP decides anything, so that one hash is not enough to judge by.
  bool hashes_flows() const { return hashes_flows_; }

 private:
  void add_group(const NodeGroup& group, bool joined);
  void limit_nics_to_cables();
  [[noreturn]] static void refuse_unjoined();

  Machine machine_;
  std::vector<int> positions_;
  Links links_;
  std::vector<Group> groups_;
  std::unique_ptr<SwitchFabric> fabric_;
  LinkId first_fabric_link_ = 0;
  bool hashes_flows_ = false;
  mutable std::mutex graph_mutex_;
  mutable std::unique_ptr<const SwitchGraph> graph_;
};

}  // namespace rackcast
