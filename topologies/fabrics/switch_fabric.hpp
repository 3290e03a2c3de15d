#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "topologies/hardware/cluster.hpp"
#include "topologies/hardware/links.hpp"

namespace rackcast {

// Where a NIC plugs in.
struct Port {
  int leaf = 0;
  int index = 0;
};

// Traffic between two different leaves.
struct LeafFlow {
  int from = 0;
  Port to;
  double bytes = 0;
  std::uint64_t hash = 0;  // of its queue pair
};

// Traffic too dense to list: each leaf sends `bytes` x its weight x the other's weight to every other leaf.
struct LeafExchange {
  struct Member {
    int leaf = 0;
    double weight = 0;
  };
  std::vector<Member> members;  // by ascending leaf
  double bytes = 0;
  double flow_bytes = 0;   // of one queue pair
  std::uint64_t seed = 0;  // 0 unless flows are hashed
};

// The switches and the cables between them: the vertices and the edges of a SwitchGraph.
struct Wiring {
  enum class Level : std::uint8_t { leaf, spine, core, empty };  // `empty` keeps the place of a leaf not needed
  struct Bundle {
    int from = 0, to = 0;
    int cables = 0;
    Tier tier = Tier::leaf_spine;
    DataRate rate;
    int number = 0;  // of a lone cable, among its pod's uplinks or between its two groups
  };
  std::vector<Level> switches;
  std::vector<Bundle> bundles;
  int pods = 1;
  int nics_per_leaf = 0;
};

// The switches that a working link leaves and enters.
struct LinkEnds {
  LinkId link = 0;
  int from = 0, to = 0;
  int cables = 1;
};

// One cable of a wiring's bundle.
struct FailedCable {
  std::size_t bundle_index = 0;
  Wiring::Bundle bundle;
  int cable = 0;
};

// A network of switches, and the way that it routes.
class SwitchFabric {
 public:
  virtual ~SwitchFabric() = default;

  // These cables of `wiring()` run at the fabric's `failed_links.speed`. Comes before `add_links`.
  void fail(std::vector<FailedCable> cables) { failed_cables_ = std::move(cables); }
  const std::vector<FailedCable>& failed_cables() const { return failed_cables_; }
  // Registers its links. Comes before any routing.
  virtual void add_links(Links& links) = 0;
  // As it was built, with every cable whole.
  virtual Wiring wiring() const = 0;
  // Empty where a flow's links are crossed one after another, and never side by side.
  virtual std::span<const LinkEnds> link_ends() const { return {}; }
  virtual Port port(int node, int nic) const = 0;
  // Switches on a shortest path, both leaves included.
  virtual int switches_between(int from_leaf, int to_leaf) const = 0;
  virtual void route(std::span<const LeafFlow> flows, LoadSheet& sheet) const = 0;
  virtual void route(const LeafExchange& exchange, LoadSheet& sheet) const = 0;

 private:
  std::vector<FailedCable> failed_cables_;
};

// A fabric whose top switches also lead outside it.
class TreeFabric : public SwitchFabric {
 public:
  // On the way from a leaf to the top, both included.
  virtual int levels() const = 0;
  // The half of a flow's path that climbs from `flow.from` to the top, and the half that comes down to `flow.to`.
  virtual void climb(const LeafFlow& flow, LoadSheet& sheet) const = 0;
  virtual void descend(const LeafFlow& flow, LoadSheet& sheet) const = 0;
  // Each member sends `bytes` x its weight to the top, and takes as much from there.
  virtual void exchange_outside(const LeafExchange& exchange, LoadSheet& sheet) const = 0;
};

// Each throws InputError, saying which limit was passed and how to lift it, where the cluster cannot be wired.
std::unique_ptr<SwitchFabric> make_fabric(const Cluster& cluster);
std::unique_ptr<TreeFabric> make_fat_tree(const Cluster& cluster);
std::unique_ptr<SwitchFabric> make_two_sites(const Cluster& cluster);
std::unique_ptr<SwitchFabric> make_dragonfly(const Cluster& cluster);
// Shortest-path routing on any wiring. `ports` has each NIC's, node by node.
std::unique_ptr<SwitchFabric> make_graph_fabric(const Cluster& cluster, Wiring wiring, std::vector<Port> ports);
std::unique_ptr<SwitchFabric> make_custom_fabric(const Cluster& cluster);

// Whether each flow keeps to one path.
bool pins_flows(Routing routing);
// Whether pinned flows have dead cables to find their way round.
bool rehashes_flows(const Fabric& fabric);
// What a switch-to-switch cable of `line_rate` leaves for this job's payload.
DataRate usable_rate(const Fabric& fabric, DataRate line_rate);
double oversubscription_at(const Fabric& fabric, std::size_t tier);

}  // namespace rackcast
