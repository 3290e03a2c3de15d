#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "sim/arithmetic.hpp"
#include "sim/error.hpp"
#include "topologies/fabrics/failed_links.hpp"
#include "topologies/fabrics/leaf_layout.hpp"

namespace rackcast {
namespace {

// Sums by a key below `keys`: in an array where enough bytes are `expected` to pay for one, and otherwise in a tree.
class BytesByKey {
 public:
  BytesByKey(std::int64_t keys, std::size_t expected) : array_(std::cmp_less(keys, 16 * expected) ? keys : 0) {}

  void add(std::int64_t key, double bytes) { (array_.empty() ? tree_[key] : array_[key]) += bytes; }
  // In order of key.
  template <class Visit>
  void for_each(Visit visit) const {
    for (const auto& [key, bytes] : tree_) visit(key, bytes);
    for (std::int64_t key = 0; key < std::ssize(array_); ++key) {
      if (array_[key] > 0) visit(key, array_[key]);
    }
  }

 private:
  std::vector<double> array_;
  std::map<std::int64_t, double> tree_;
};

// Groups, each joined to every other by a bundle of global cables. In a dragonfly a group's switches are all joined to
// each other; in a dragonfly+ a group is leaves under spines, and the spines hold the global cables.
//
// Pinned flows take minimal paths. Adaptive routing and spraying also go through a third group, so a group's global
// cables act as one link; what a bundle cannot carry directly crosses two global cables, and counts twice in their sum.
// Likewise within a dragonfly's group: through a third switch, and twice in the sum of the group's local cables.
class Dragonfly final : public SwitchFabric {
 public:
  explicit Dragonfly(const Cluster& cluster)
      : fabric_(cluster.fabric),
        rate_(cluster.node.nic_rate),
        plus_(fabric_.topology == Topology::dragonfly_plus),
        pinned_(pins_flows(fabric_.routing)) {
    size_groups(cluster);
    size_cables(cluster);
  }

  void add_links(Links& links) override {
    const DataRate rate = usable_rate(fabric_, rate_);
    if (leaf_cables_ > 0) {
      const Tier tier = plus_ ? Tier::leaf_spine : Tier::group_local;
      leaf_out_ = Trunks(links, std::int64_t{groups_} * group_.leaves(), leaf_cables_, tier, rate, pinned_);
      leaf_in_ = Trunks(links, std::int64_t{groups_} * group_.leaves(), leaf_cables_, tier, rate, pinned_);
    }
    if (pools_local()) {
      all_local_ = Trunks(links, groups_, group_.leaves() * leaf_cables_, Tier::group_local, rate, false);
    }
    if (groups_ > 1 && pinned_) {
      bundles_ = Trunks(links, std::int64_t{groups_} * groups_, bundle_cables_, Tier::group_global, rate, true);
    } else if (groups_ > 1) {
      const int exits = (groups_ - 1) * bundle_cables_;
      group_out_ = Trunks(links, groups_, exits, Tier::group_global, rate, false);
      group_in_ = Trunks(links, groups_, exits, Tier::group_global, rate, false);
      all_global_ = Trunks(links, 1, groups_ * exits, Tier::group_global, rate, false);
    }
    for (const FailedCable& failed : failed_cables()) fail_cable(failed, links);
  }

  Wiring wiring() const override {
    Wiring wiring{.pods = groups_, .nics_per_leaf = down_};
    const int size = group_.leaves();
    const int leaves = groups_ * size;
    wiring.switches.resize(leaves, Wiring::Level::leaf);
    wiring.switches.resize(leaves + groups_ * spines_, Wiring::Level::spine);
    const auto gateway_switch = [&](int group, int other, int cable) {
      return (plus_ ? leaves + group * spines_ : group * size) + gateway(group, other, cable);
    };
    for (int group = 0; group < groups_; ++group) {
      if (plus_) wire_evenly(wiring, group * size, size, leaves + group * spines_, spines_, leaf_cables_, rate_);
      for (int a = 0; a < size && !plus_; ++a) {
        for (int b = 0; b < a; ++b) {
          wiring.bundles.push_back({group * size + a, group * size + b, pair_cables_, Tier::group_local, rate_});
        }
      }
      for (int other = 0; other < group; ++other) {
        for (int cable = 0; cable < bundle_cables_; ++cable) {
          wiring.bundles.push_back({gateway_switch(group, other, cable), gateway_switch(other, group, cable), 1,
                                    Tier::group_global, rate_, cable});
        }
      }
    }
    return wiring;
  }

  Port port(int node, int nic) const override {
    Port port = group_.port(node % group_nodes_, nic);
    port.leaf += node / group_nodes_ * group_.leaves();
    return port;
  }

  int switches_between(int from_leaf, int to_leaf) const override {
    if (from_leaf == to_leaf) return 1;
    if (group_of(from_leaf) != group_of(to_leaf)) return 4;
    return plus_ ? 3 : 2;
  }

  void route(std::span<const LeafFlow> flows, LoadSheet& sheet) const override {
    if (!pinned_) return route_adaptively(flows, sheet);
    if (!rehashes_flows(fabric_)) {
      return lay_on_paths(flows, sheet,
                          [this](const LeafFlow& flow, auto visit) { this->walk(flow, fabric_.routing, visit); });
    }
    for (const LeafFlow& flow : flows) route_round_dead(flow, sheet);
  }

  void route(const LeafExchange& exchange, LoadSheet& sheet) const override {
    std::vector<double> group_weights(groups_);
    double total = 0;
    for (const auto& [leaf, weight] : exchange.members) {
      group_weights[group_of(leaf)] += weight;
      total += weight;
    }
    if (leaf_cables_ > 0) exchange_locally(exchange, group_weights, total, sheet);
    const auto used = static_cast<double>(std::ranges::count_if(group_weights, [](double w) { return w > 0; }));
    for (int from = 0; from < groups_; ++from) {
      for (int to = 0; to < groups_; ++to) {
        const double bytes = from == to ? 0 : exchange.bytes * group_weights[from] * group_weights[to];
        if (bytes <= 0) continue;
        if (pinned_) {
          spread_between_groups(sheet, from, to, bytes, exchange);
        } else {
          add_global(sheet, from, to, bytes, bytes * (1 - (used - 1) / (groups_ - 1)));
        }
      }
    }
  }

 private:
  int group_of(int leaf) const { return group_leaves_.quotient(leaf); }

  bool pools_local() const { return !plus_ && !pinned_ && group_.leaves() > 2; }
  // The first cable from switch `a` of a group to its switch `b`.
  int local_cable(int a, int b) const { return (b - (b > a ? 1 : 0)) * pair_cables_; }

  void exchange_locally(const LeafExchange& exchange, const std::vector<double>& group_weights, double total,
                        LoadSheet& sheet) const {
    const bool minimal = pinned_ && !plus_;
    const int size = group_.leaves();
    auto neighbours = exchange.members.begin();
    for (const auto& [leaf, weight] : exchange.members) {
      // Minimal paths to other groups take a local cable at each end; those within the group are added pair by pair.
      const double bytes = exchange.bytes * weight * (total - (minimal ? group_weights[group_of(leaf)] : weight));
      leaf_out_.spread(sheet, leaf, bytes, exchange.flow_bytes, exchange.seed);
      if (!minimal) leaf_in_.spread(sheet, leaf, bytes, exchange.flow_bytes, exchange.seed);
      if (plus_) continue;
      for (int other = 0; other < size && minimal; ++other) {
        if (other != leaf % size) add_pair(sheet, leaf - leaf % size + other, leaf, bytes / (size - 1));
      }
      while (group_of(neighbours->leaf) != group_of(leaf)) ++neighbours;
      for (auto other = neighbours; other != exchange.members.end() && group_of(other->leaf) == group_of(leaf);
           ++other) {
        if (other->leaf == leaf) continue;
        const double between = exchange.bytes * weight * other->weight;
        if (minimal) add_pair(sheet, leaf, other->leaf, between);
        if (pools_local()) add_within_group(sheet, leaf, between, exchange.bytes * total);
      }
    }
  }

  // Calls `add(from, to, bytes)` where the two are `joined`, and otherwise for both legs through each third of the
  // `count` from `first` on that is joined to both.
  template <class Joined, class Add>
  static void directly_or_round(int from, int to, double bytes, int first, int count, Joined joined, Add add) {
    if (joined(from, to)) return add(from, to, bytes);
    std::vector<int> thirds;
    for (int third = first; third < first + count; ++third) {
      if (third != from && third != to && joined(from, third) && joined(third, to)) thirds.push_back(third);
    }
    if (thirds.empty()) refuse_cut_fabric();
    for (const int third : thirds) {
      add(from, third, bytes / static_cast<double>(thirds.size()));
      add(third, to, bytes / static_cast<double>(thirds.size()));
    }
  }

  void spread_between_groups(LoadSheet& sheet, int from, int to, double bytes, const LeafExchange& exchange) const {
    directly_or_round(
        from, to, bytes, 0, groups_, [&](int a, int b) { return bundles_.live_cables(a * groups_ + b) > 0; },
        [&](int a, int b, double part) {
          bundles_.spread(sheet, a * groups_ + b, part, exchange.flow_bytes, exchange.seed);
        });
  }

  // Evenly over the live cables between two switches of a group.
  void add_pair(LoadSheet& sheet, int from, int to, double bytes) const {
    const int size = group_.leaves();
    const auto live = [&](int a, int b) {
      int count = 0;
      for (int cable = 0; cable < pair_cables_; ++cable)
        count += leaf_out_.dead(a, local_cable(a % size, b % size) + cable) ? 0 : 1;
      return count;
    };
    directly_or_round(
        from, to, bytes, from - from % size, size, [&](int a, int b) { return live(a, b) > 0; },
        [&](int a, int b, double part) {
          const int first = local_cable(a % size, b % size);
          const double each = part / live(a, b);
          for (int cable = first; cable < first + pair_cables_; ++cable) {
            if (!leaf_out_.dead(a, cable)) leaf_out_.add(sheet, a, cable, each);
          }
        });
  }

  void fail_cable(const FailedCable& failed, Links& links) {
    const Wiring::Bundle& bundle = failed.bundle;
    const int size = group_.leaves();
    const double speed = fabric_.failed_links.speed;
    const auto slow = [&](Trunks& trunks, int trunk, int cable) {
      trunks.fail(links, trunk, cable, speed, fabric_.routing == Routing::spray);
    };
    const auto group_at = [&](int at) { return plus_ ? (at - groups_ * size) / spines_ : group_of(at); };
    if (bundle.tier == Tier::leaf_spine) {
      const int cable = (bundle.to - groups_ * size) % spines_ + spines_ * failed.cable;
      slow(leaf_out_, bundle.from, cable);
      slow(leaf_in_, bundle.from, cable);
      return;
    }
    // The sums over many switches' cables only lose the cable's capacity, however the traffic is spread.
    for (const auto& [from, to] : {std::pair(bundle.from, bundle.to), std::pair(bundle.to, bundle.from)}) {
      if (bundle.tier == Tier::group_local) {
        const int cable = local_cable(from % size, to % size) + failed.cable;
        slow(leaf_out_, from, cable);
        slow(leaf_in_, from, cable);
        if (pools_local()) all_local_.fail(links, group_of(from), cable, speed, false);
      } else if (pinned_) {
        slow(bundles_, group_at(from) * groups_ + group_at(to), bundle.number);
      } else {
        slow(group_out_, group_at(from), bundle.number);
        slow(group_in_, group_at(from), bundle.number);
        all_global_.fail(links, 0, bundle.number, speed, false);
      }
    }
  }

  void add_within_group(LoadSheet& sheet, int from, double bytes, double nic_bytes) const {
    all_local_.add(sheet, group_of(from), 0, bytes + std::max(0.0, bytes - pair_cables_ * nic_bytes));
  }

  // The switch of `group`, counted within it, that holds one cable of its bundle to `other`.
  int gateway(int group, int other, int cable) const {
    return ((other - (other > group ? 1 : 0)) * bundle_cables_ + cable) % (plus_ ? spines_ : group_.leaves());
  }

  void add_local(LoadSheet& sheet, int from, int to, double bytes) const {
    if (leaf_cables_ == 0) return;
    leaf_out_.add(sheet, from, 0, bytes);
    leaf_in_.add(sheet, to, 0, bytes);
  }

  void add_global(LoadSheet& sheet, int from, int to, double bytes, double detoured) const {
    group_out_.add(sheet, from, 0, bytes);
    group_in_.add(sheet, to, 0, bytes);
    all_global_.add(sheet, 0, 0, bytes + (groups_ > 2 ? detoured : 0));
    if (!pools_local()) return;
    // A local hop to the cable, unless the sender's own switch has one, and another from its far end.
    const double size = group_.leaves();
    all_local_.add(sheet, from, 0, bytes * std::max(0.0, 1 - bundle_cables_ / size));
    all_local_.add(sheet, to, 0, bytes * (1 - 1 / size));
  }

  void route_adaptively(std::span<const LeafFlow> flows, LoadSheet& sheet) const {
    const std::int64_t size = group_.leaves();
    BytesByKey between_groups(std::int64_t{groups_} * groups_, flows.size());
    BytesByKey between_leaves(groups_ * size * size, flows.size() / groups_);
    BytesByKey leaf_bytes(groups_ * size, flows.size());
    for (const LeafFlow& flow : flows) {
      add_local(sheet, flow.from, flow.to.leaf, flow.bytes);
      leaf_bytes.add(flow.from, flow.bytes);
      if (group_of(flow.from) != group_of(flow.to.leaf)) {
        between_groups.add(std::int64_t{group_of(flow.from)} * groups_ + group_of(flow.to.leaf), flow.bytes);
      } else if (pools_local()) {
        between_leaves.add(flow.from * size + flow.to.leaf % size, flow.bytes);
      }
    }
    // A bundle keeps pace with the NICs while each of its cables carries no more than one of them sends.
    double nic_bytes = 0;
    leaf_bytes.for_each([&](std::int64_t /*leaf*/, double bytes) { nic_bytes = std::max(nic_bytes, bytes / down_); });
    between_leaves.for_each([&](std::int64_t leaves, double bytes) {
      add_within_group(sheet, static_cast<int>(leaves / size), bytes, nic_bytes);
    });
    between_groups.for_each([&](std::int64_t groups, double bytes) {
      add_global(sheet, static_cast<int>(groups / groups_), static_cast<int>(groups % groups_), bytes,
                 std::max(0.0, bytes - bundle_cables_ * nic_bytes));
    });
  }

  void route_round_dead(const LeafFlow& flow, LoadSheet& sheet) const {
    const int size = group_.leaves();
    const int group = group_of(flow.from);
    // A flow within a group stays there, where the group has a third leaf.
    const bool stays = group == group_of(flow.to.leaf) && size > 2;
    route_round_dead_cables(
        flow, fabric_.routing, sheet,
        [this](const LeafFlow& leg, Routing routing, auto visit) { this->walk(leg, routing, visit); },
        [&](Random& random) { return stays ? group * size + random.below(size) : random.below(groups_ * size); });
  }

  // Calls `visit(trunks, trunk, cable)` along a minimal path.
  template <class Visit>
  void walk(const LeafFlow& flow, Routing routing, Visit visit) const {
    PathChoice choice(flow, routing);
    const int size = group_.leaves();
    const int from = group_of(flow.from);
    const int to = group_of(flow.to.leaf);
    int exit = plus_ ? choice.pick(leaf_cables_, flow.to.index) % spines_ : flow.to.leaf % size;
    int entry = exit;
    if (from != to) {
      const int cable = choice.pick(bundle_cables_, flow.to.leaf % size * down_ + flow.to.index);
      visit(bundles_, from * groups_ + to, cable);
      exit = gateway(from, to, cable);
      entry = gateway(to, from, cable);
    }
    if (plus_) {
      visit(leaf_out_, flow.from, choice.cable_to(exit, to_spines_, flow.to.index));
      visit(leaf_in_, flow.to.leaf, choice.cable_to(entry, to_spines_, flow.to.index));
      return;
    }
    const auto hop = [&](int group, int a, int b) {
      if (a == b) return;
      const int cable = local_cable(a, b) + choice.pick(pair_cables_, flow.to.index);
      visit(leaf_out_, group * size + a, cable);
    };
    hop(from, flow.from % size, exit);
    hop(to, entry, flow.to.leaf % size);
  }

  void size_groups(const Cluster& cluster) {
    const int ports = fabric_.switch_ports;
    const int nics = cluster.node.nics;
    down_ = fabric_.nics_per_leaf > 0 ? fabric_.nics_per_leaf : std::max(1, ports / (plus_ ? 2 : 4));
    if (fabric_.pod_nodes > 0) {
      group_nodes_ = std::min(cluster.nodes, fabric_.pod_nodes);
    } else {
      const int largest = LeafLayout(cluster.nodes, nics, down_, fabric_.rail_optimized).nodes_under(ports / 2);
      group_nodes_ = divide_up(cluster.nodes, divide_up(cluster.nodes, largest));
    }
    groups_ = divide_up(cluster.nodes, group_nodes_);
    group_ = LeafLayout(group_nodes_, nics, down_, fabric_.rail_optimized);
    group_leaves_ = Divisor(group_.leaves());
  }

  void size_cables(const Cluster& cluster) {
    const int ports = fabric_.switch_ports;
    const int size = group_.leaves();
    const int global_ports = round_up(size * down_ / oversubscription_at(fabric_, 0));
    if (groups_ - 1 > global_ports) {
      refuse("cluster.nodes", std::to_string(cluster.nodes),
             fmt::format("they make {} groups, and a group has only {} global cables", groups_, global_ports),
             "raise cluster.fabric.switch_ports or pod_nodes, or lower oversubscription");
    }
    bundle_cables_ = groups_ > 1 ? global_ports / (groups_ - 1) : 0;
    const int exits = bundle_cables_ * (groups_ - 1);
    int needed = 0;
    if (plus_ && groups_ * size == 1) {
      needed = down_;  // a lone leaf needs no spine
    } else if (plus_) {
      leaf_cables_ = down_;
      spines_ = upper_switches(size, down_, down_, groups_ > 1 ? ports / 2 : ports);
      to_spines_ = DealtCables(leaf_cables_, spines_);
      needed = std::max(2 * down_, size * divide_up(down_, spines_) + divide_up(exits, spines_));
    } else {
      pair_cables_ = size > 1 ? std::clamp(std::min(2 * down_, ports - 2 * down_) / (size - 1), 1, down_) : 0;
      leaf_cables_ = pair_cables_ * (size - 1);
      needed = down_ + leaf_cables_ + divide_up(exits, size);
    }
    if (needed > ports) {
      refuse("cluster.fabric.switch_ports", std::to_string(ports),
             fmt::format("groups of {} nodes need switches of {} ports", group_nodes_, needed),
             fmt::format("raise it to {}, or lower pod_nodes or nics_per_leaf", needed));
    }
  }

  Fabric fabric_;
  DataRate rate_;
  bool plus_;
  bool pinned_;
  int down_ = 0;
  int group_nodes_ = 0;
  int groups_ = 1;
  LeafLayout group_;
  int spines_ = 0;         // of one dragonfly+ group
  int pair_cables_ = 0;    // between two switches of a dragonfly group
  int leaf_cables_ = 0;    // from one leaf into its group
  int bundle_cables_ = 0;  // between two groups
  Divisor group_leaves_;
  DealtCables to_spines_;  // a dragonfly+ leaf's cables
  Trunks leaf_out_, leaf_in_, all_local_, bundles_, group_out_, group_in_, all_global_;
};

}  // namespace

std::unique_ptr<SwitchFabric> make_dragonfly(const Cluster& cluster) { return std::make_unique<Dragonfly>(cluster); }

}  // namespace rackcast
