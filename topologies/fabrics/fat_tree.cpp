#include <fmt/core.h>

#include <algorithm>

#include "sim/arithmetic.hpp"
#include "sim/error.hpp"
#include "topologies/fabrics/failed_links.hpp"
#include "topologies/fabrics/leaf_layout.hpp"

namespace rackcast {
namespace {

// One to three tiers, in one or more planes. A pod is leaves under common spines; cores join the pods of a plane.
// Rail-only is a plane for each NIC of a node. Oversubscription thins uplinks and leaves the rest as it is.
class FatTree final : public TreeFabric {
 public:
  explicit FatTree(const Cluster& cluster)
      : fabric_(cluster.fabric),
        rate_(cluster.node.nic_rate),
        planes_(fabric_.topology == Topology::rail_only ? cluster.node.nics : fabric_.planes),
        pod_nodes_(cluster.nodes) {
    if (cluster.node.nics % planes_ != 0) {
      refuse("cluster.fabric.planes", std::to_string(planes_),
             fmt::format("a node's {} NICs cannot be shared out evenly", cluster.node.nics), "use a divisor of nics");
    }
    rails_ = cluster.node.nics / planes_;
    size_leaves(cluster.nodes);
    if (up_ > 0) size_pods(cluster.nodes);
    pod_leaves_ = Divisor(pod_.leaves());
  }

  void add_links(Links& links) override {
    const DataRate rate = usable_rate(fabric_, rate_);
    const bool pinned = pins_flows(fabric_.routing);
    if (up_ == 0) return;
    leaf_up_ = Trunks(links, leaves(), up_, Tier::leaf_spine, rate, pinned);
    leaf_down_ = Trunks(links, leaves(), up_, Tier::leaf_spine, rate, pinned);
    if (pods_ > 1) {
      pod_up_ = Trunks(links, all_pods(), pod_uplinks_, Tier::spine_core, rate, pinned);
      pod_down_ = Trunks(links, all_pods(), pod_uplinks_, Tier::spine_core, rate, pinned);
    }
    for (const FailedCable& failed : failed_cables()) fail_cable(failed, links);
  }

  Wiring wiring() const override {
    Wiring wiring{.pods = pods_, .nics_per_leaf = down_};
    const int first_core = leaves() + all_pods() * spines_;
    wiring.switches.resize(leaves(), Wiring::Level::leaf);
    wiring.switches.resize(first_core, Wiring::Level::spine);
    wiring.switches.resize(first_core + planes_ * cores_, Wiring::Level::core);
    wiring.bundles.reserve(std::int64_t{leaves()} * spines_ + std::int64_t{all_pods()} * pod_uplinks_);
    for (int pod = 0; pod < all_pods(); ++pod) {
      const int first_spine = leaves() + pod * spines_;
      const int filled = leaves_in(pod);
      wire_evenly(wiring, pod * pod_.leaves(), filled, first_spine, spines_, up_, rate_);
      for (int cable = 0; cable < pod_uplinks_; ++cable) {
        const int core = first_core + pod / pods_ * cores_ + cable % cores_;
        wiring.bundles.push_back({first_spine + cable % spines_, core, 1, Tier::spine_core, rate_, cable});
      }
      std::fill_n(wiring.switches.begin() + std::ptrdiff_t{pod} * pod_.leaves() + filled, pod_.leaves() - filled,
                  Wiring::Level::empty);
    }
    return wiring;
  }

  Port port(int node, int nic) const override {
    Port port = pod_.port(node % pod_nodes_, nic / planes_);
    port.leaf += (nic % planes_ * pods_ + node / pod_nodes_) * pod_.leaves();
    return port;
  }

  int switches_between(int from_leaf, int to_leaf) const override {
    if (from_leaf == to_leaf) return 1;
    return pod_of(from_leaf) == pod_of(to_leaf) ? 3 : 5;
  }

  void route(std::span<const LeafFlow> flows, LoadSheet& sheet) const override {
    if (!rehashes_flows(fabric_)) {
      // With the routing a constant, the loop over hashed flows holds nothing else.
      const auto hashed = [this](const LeafFlow& flow, auto visit) { this->walk(flow, Routing::ecmp, visit); };
      const auto other = [this](const LeafFlow& flow, auto visit) { this->walk(flow, Routing::fixed, visit); };
      return fabric_.routing == Routing::ecmp ? lay_on_paths(flows, sheet, hashed) : lay_on_paths(flows, sheet, other);
    }
    for (const LeafFlow& flow : flows) {
      route_round_dead_cables(
          flow, fabric_.routing, sheet,
          [this](const LeafFlow& leg, Routing routing, auto visit) { this->walk(leg, routing, visit); },
          [&](Random& random) {
            return pod_of(flow.from) * pod_.leaves() + random.below(leaves_in(pod_of(flow.from)));
          });
    }
  }

  void route(const LeafExchange& exchange, LoadSheet& sheet) const override {
    if (up_ == 0) return;
    std::vector<double> pod_weights(all_pods());
    double total = 0;
    for (const auto& [leaf, weight] : exchange.members) {
      pod_weights[pod_of(leaf)] += weight;
      total += weight;
    }
    const auto leave = [&](const Trunks& out, const Trunks& in, int index, double weight) {
      const double bytes = exchange.bytes * weight * (total - weight);
      if (bytes <= 0) return;
      out.spread(sheet, index, bytes, exchange.flow_bytes, exchange.seed);
      in.spread(sheet, index, bytes, exchange.flow_bytes, exchange.seed);
    };
    for (const auto& [leaf, weight] : exchange.members) leave(leaf_up_, leaf_down_, leaf, weight);
    if (pods_ == 1) return;
    for (int pod = 0; pod < all_pods(); ++pod) leave(pod_up_, pod_down_, pod, pod_weights[pod]);
  }

  int levels() const override { return up_ == 0 ? 1 : (pods_ > 1 ? 3 : 2); }
  void climb(const LeafFlow& flow, LoadSheet& sheet) const override {
    add_half(flow, flow.from, leaf_up_, pod_up_, sheet);
  }
  void descend(const LeafFlow& flow, LoadSheet& sheet) const override {
    add_half(flow, flow.to.leaf, leaf_down_, pod_down_, sheet);
  }

  void exchange_outside(const LeafExchange& exchange, LoadSheet& sheet) const override {
    if (up_ == 0) return;
    const auto leave = [&](const Trunks& out, const Trunks& in, int index, double weight) {
      for (const Trunks* trunks : {&out, &in}) {
        trunks->spread(sheet, index, exchange.bytes * weight, exchange.flow_bytes, exchange.seed);
      }
    };
    for (const LeafExchange::Member& member : exchange.members) {
      leave(leaf_up_, leaf_down_, member.leaf, member.weight);
      if (pods_ > 1) leave(pod_up_, pod_down_, pod_of(member.leaf), member.weight);
    }
  }

 private:
  // A flow whose cable is dead takes the next one that works.
  void add_half(const LeafFlow& flow, int leaf, const Trunks& of_leaves, const Trunks& of_pods,
                LoadSheet& sheet) const {
    if (up_ == 0) return;
    const auto add = [&](const Trunks& trunks, int trunk, int cable, int cables) {
      if (trunks.live_cables(trunk) == 0) refuse_cut_fabric();
      while (trunks.dead(trunk, cable)) cable = (cable + 1) % cables;
      trunks.add(sheet, trunk, cable, flow.bytes);
    };
    PathChoice choice(flow, fabric_.routing);
    const int uplink = choice.pick(up_, flow.to.index);
    add(of_leaves, leaf, uplink, up_);
    if (pods_ == 1) return;
    const int target = flow.to.leaf % pod_.leaves() * up_ + uplink;
    add(of_pods, pod_of(leaf), choice.cable_to(uplink % spines_, spine_cables_, target), pod_uplinks_);
  }

  int all_pods() const { return planes_ * pods_; }
  int leaves() const { return all_pods() * pod_.leaves(); }
  int pod_of(int leaf) const { return pod_leaves_.quotient(leaf); }
  int leaves_in(int pod) const { return pod % pods_ == pods_ - 1 ? last_pod_leaves_ : pod_.leaves(); }

  // Calls `visit(trunks, trunk, cable)` along the flow's path.
  template <class Visit>
  void walk(const LeafFlow& flow, Routing routing, Visit visit) const {
    PathChoice choice(flow, routing);
    const int uplink = choice.pick(up_, flow.to.index);
    visit(leaf_up_, flow.from, uplink);
    int spine = leaf_cables_.switch_of(uplink);
    const int from_pod = pod_of(flow.from);
    const int to_pod = pod_of(flow.to.leaf);
    if (from_pod != to_pod) {
      const int target = (flow.to.leaf - to_pod * pod_.leaves()) * up_ + uplink;
      const int out = choice.cable_to(spine, spine_cables_, target);
      const int in = choice.cable_to(core_cables_.switch_of(out), core_cables_, out);
      visit(pod_up_, from_pod, out);
      visit(pod_down_, to_pod, in);
      spine = spine_cables_.switch_of(in);
    }
    visit(leaf_down_, flow.to.leaf, choice.last_cable_to(spine, leaf_cables_, flow.to.index));
  }

  void fail_cable(const FailedCable& failed, Links& links) {
    const Wiring::Bundle& bundle = failed.bundle;
    const auto both_ways = [&](Trunks& up, Trunks& down, int trunk, int cable) {
      for (Trunks* trunks : {&up, &down}) {
        trunks->fail(links, trunk, cable, fabric_.failed_links.speed, fabric_.routing == Routing::spray);
      }
    };
    if (bundle.tier == Tier::leaf_spine) {
      both_ways(leaf_up_, leaf_down_, bundle.from, (bundle.to - leaves()) % spines_ + spines_ * failed.cable);
    } else {
      both_ways(pod_up_, pod_down_, (bundle.from - leaves()) / spines_, bundle.number);
    }
  }

  void size_leaves(int nodes) {
    const int ports = fabric_.switch_ports;
    const double ratio = oversubscription_at(fabric_, 0);
    const std::int64_t nics = std::int64_t{nodes} * rails_;
    const bool pods_wanted = fabric_.pod_nodes > 0 && fabric_.pod_nodes < nodes;
    const int stated = fabric_.nics_per_leaf;
    if (nics <= std::min(ports, stated > 0 ? stated : ports) && !pods_wanted) {
      down_ = static_cast<int>(nics);
    } else {
      const int balanced = static_cast<int>(ports * std::min(0.5, ratio / (1 + ratio)));
      down_ = stated > 0 ? stated : std::max(1, balanced);
      up_ = round_up(down_ / ratio);
    }
    if (down_ + up_ > ports) {
      refuse(stated > 0 ? "cluster.fabric.nics_per_leaf" : "cluster.fabric.switch_ports",
             std::to_string(stated > 0 ? stated : ports),
             fmt::format("a leaf needs {} ports for NICs and {} for uplinks, and has {}", down_, up_, ports),
             fmt::format("raise switch_ports to {}, or raise oversubscription", down_ + up_));
    }
    pod_ = LeafLayout(nodes, rails_, down_, fabric_.rail_optimized);
    last_pod_leaves_ = pod_.leaves();
  }

  void size_pods(int nodes) {
    const int ports = fabric_.switch_ports;
    if (fabric_.pod_nodes > 0) {
      pod_nodes_ = std::min(nodes, fabric_.pod_nodes);
    } else if (pod_.leaves() > ports) {
      pod_nodes_ = std::min(nodes, pod_.nodes_under(ports / 2));
    }
    pods_ = divide_up(nodes, pod_nodes_);
    pod_ = LeafLayout(pod_nodes_, rails_, down_, fabric_.rail_optimized);
    last_pod_leaves_ = pod_.leaves_for(nodes - (pods_ - 1) * pod_nodes_);
    const int leaves = pod_.leaves();
    const double ratio = oversubscription_at(fabric_, 1);
    const int spine_ports = leaves + (pods_ > 1 ? round_up(leaves / ratio) : 0);
    const bool stated = fabric_.pod_nodes > 0;
    if (spine_ports > ports) {
      refuse(stated ? "cluster.fabric.pod_nodes" : "cluster.fabric.switch_ports",
             std::to_string(stated ? pod_nodes_ : ports),
             fmt::format("a pod's {} leaves need spines of {} ports, and they have {}", leaves, spine_ports, ports),
             fmt::format("{}, or raise switch_ports to {}", stated ? "use smaller pods" : "set rail_optimized to false",
                         spine_ports));
    }
    if (pods_ > ports) {
      refuse(
          "cluster.nodes", std::to_string(nodes),
          fmt::format("three tiers of {}-port switches reach {} such nodes", ports, std::int64_t{ports} * pod_nodes_),
          fmt::format("raise cluster.fabric.switch_ports{}{}", stated ? " or pod_nodes" : "",
                      rails_ > 1 ? ", or split the NICs over more cluster.fabric.planes" : ""));
    }
    spines_ = upper_switches(leaves, up_, down_, pods_ > 1 ? ports / 2 : ports);
    leaf_cables_ = DealtCables(up_, spines_);
    if (pods_ == 1) return;
    pod_uplinks_ = std::max(spines_, round_up(leaves * up_ / ratio));
    cores_ = upper_switches(pods_, pod_uplinks_, leaves * down_, ports);
    spine_cables_ = DealtCables(pod_uplinks_, spines_);
    core_cables_ = DealtCables(pod_uplinks_, cores_);
  }

  Fabric fabric_;
  DataRate rate_;
  int planes_;
  int pod_nodes_;
  int rails_ = 1;  // NICs of a node in one plane
  int down_ = 0, up_ = 0;
  LeafLayout pod_;
  int pods_ = 1;  // in one plane
  int last_pod_leaves_ = 0;
  int spines_ = 0;  // of one pod
  int pod_uplinks_ = 0;
  int cores_ = 0;  // of one plane
  Divisor pod_leaves_;
  DealtCables leaf_cables_;                 // a leaf's uplinks, to its spines
  DealtCables spine_cables_, core_cables_;  // a pod's uplinks, to its spines and to the cores
  Trunks leaf_up_, leaf_down_, pod_up_, pod_down_;
};

}  // namespace

std::unique_ptr<TreeFabric> make_fat_tree(const Cluster& cluster) { return std::make_unique<FatTree>(cluster); }

}  // namespace rackcast
