#include <algorithm>
#include <cstddef>
#include <limits>
#include <map>

#include "sim/error.hpp"
#include "topologies/fabrics/failed_links.hpp"
#include "topologies/fabrics/leaf_layout.hpp"
#include "topologies/fabrics/switch_graph.hpp"

namespace rackcast {
namespace {

// Routes over the shortest paths of any wiring.
class GraphFabric final : public SwitchFabric {
 public:
  GraphFabric(const Cluster& cluster, Wiring wiring, std::vector<Port> ports)
      : fabric_(cluster.fabric),
        nics_(cluster.node.nics),
        wiring_(std::move(wiring)),
        graph_(Wiring{}),
        ports_(std::move(ports)),
        distances_(wiring_.switches.size()) {}

  void add_links(Links& links) override {
    graph_ = SwitchGraph(damaged(wiring_, failed_cables(), fabric_.failed_links.speed));
    for (int at = 0; at < graph_.switches(); ++at) {
      std::map<int, double> rate_to;
      graph_.for_each_arc(
          at, [&](const SwitchGraph::Arc& arc) { rate_to[arc.to] += arc.bundle.rate.value * arc.bundle.cables; });
      graph_.for_each_arc(at, [&](const SwitchGraph::Arc& arc) {
        parallel_rates_.push_back(rate_to[arc.to]);
        const LinkId first = links.size();
        trunks_.emplace_back(links, 1, arc.bundle.cables, arc.bundle.tier, usable_rate(fabric_, arc.bundle.rate),
                             pins_flows(fabric_.routing));
        for (LinkId link = first; link < links.size(); ++link) {
          ends_.push_back({link, at, arc.to, arc.bundle.cables / (links.size() - first)});
        }
      });
    }
    for (const Port& plugged : ports_) {
      if (distances_[plugged.leaf].empty()) distances_[plugged.leaf] = graph_.distances_from(plugged.leaf);
    }
  }

  Wiring wiring() const override { return wiring_; }
  std::span<const LinkEnds> link_ends() const override { return ends_; }
  Port port(int node, int nic) const override { return ports_[node * nics_ + nic]; }

  int switches_between(int from_leaf, int to_leaf) const override {
    const int distance = distances_[to_leaf][from_leaf];
    if (distance == SwitchGraph::unreachable) {
      refuse("cluster.fabric.topology", "", "the job's nodes are under switches that no path joins",
             "link the switches, or use only the nodes of one part");
    }
    return distance + 1;
  }

  void route(std::span<const LeafFlow> flows, LoadSheet& sheet) const override {
    std::map<int, std::vector<double>> bound_for;
    for (const LeafFlow& flow : flows) {
      switches_between(flow.from, flow.to.leaf);
      if (pins_flows(fabric_.routing)) {
        walk(flow, sheet);
      } else {
        bound_for.try_emplace(flow.to.leaf, graph_.switches()).first->second[flow.from] += flow.bytes;
      }
    }
    for (auto& [leaf, waiting] : bound_for) push(waiting, leaf, sheet);
  }

  void route(const LeafExchange& exchange, LoadSheet& sheet) const override {
    for (const LeafExchange::Member& target : exchange.members) {
      std::vector<double> waiting(graph_.switches());
      for (const auto& [leaf, weight] : exchange.members) {
        switches_between(leaf, target.leaf);
        waiting[leaf] += exchange.bytes * weight * target.weight;
      }
      push(waiting, target.leaf, sheet);
    }
  }

 private:
  // Calls `visit(next switch, trunk, bundle)` for each arc that leads from `at` closer to `leaf`.
  template <class Visit>
  void for_each_step(int at, int leaf, Visit visit) const {
    const std::vector<int>& distance = distances_[leaf];
    graph_.for_each_arc(at, [&](const SwitchGraph::Arc& arc) {
      if (distance[arc.to] == distance[at] - 1) visit(arc.to, trunks_[arc.index], arc.bundle);
    });
  }

  void walk(const LeafFlow& flow, LoadSheet& sheet) const {
    PathChoice choice(flow, fabric_.routing);
    for (int at = flow.from; at != flow.to.leaf;) {
      int cables = 0;
      for_each_step(at, flow.to.leaf,
                    [&](int, const Trunks&, const Wiring::Bundle& bundle) { cables += bundle.cables; });
      int cable = choice.pick(cables, flow.to.index);
      for_each_step(at, flow.to.leaf, [&](int next, const Trunks& trunk, const Wiring::Bundle& bundle) {
        if (cable >= 0 && cable < bundle.cables) {
          trunk.add(sheet, 0, cable, flow.bytes);
          at = next;
        }
        cable -= bundle.cables;
      });
    }
  }

  // What each switch can pass on towards `leaf`, if each of its ways is as wide as its narrowest part.
  std::vector<double> widths_towards(int leaf) const {
    const std::vector<int>& distance = distances_[leaf];
    std::vector<double> widths(distance.size());
    widths[leaf] = std::numeric_limits<double>::infinity();
    const int farthest = *std::ranges::max_element(distance);
    for (int level = 1; level <= farthest; ++level) {
      for (int at = 0; at < graph_.switches(); ++at) {
        if (distance[at] != level) continue;
        for_each_way(at, leaf, widths, [&](int, const Trunks&, double weight) { widths[at] += weight; });
      }
    }
    return widths;
  }

  // Calls `visit(next switch, trunk, weight)` for each step from `at`. Adaptive routing weighs a step by what it can
  // carry all the way to `leaf`; any other gives each cable as much, whatever its rate.
  template <class Visit>
  void for_each_way(int at, int leaf, const std::vector<double>& widths, Visit visit) const {
    for_each_step(at, leaf, [&](int next, const Trunks& trunk, const Wiring::Bundle& way) {
      if (widths.empty()) return visit(next, trunk, 1.0 * way.cables);
      const double onward = widths[next] / parallel_rates_[static_cast<std::size_t>(&trunk - trunks_.data())];
      visit(next, trunk, way.rate.value * way.cables * std::min(1.0, onward));
    });
  }

  // Moves the bytes waiting at each switch towards `leaf`, the farthest first.
  void push(std::vector<double>& waiting, int leaf, LoadSheet& sheet) const {
    const std::vector<int>& distance = distances_[leaf];
    const std::vector<double> widths =
        fabric_.routing == Routing::adaptive ? widths_towards(leaf) : std::vector<double>{};
    for (int level = *std::ranges::max_element(distance); level > 0; --level) {
      for (int at = 0; at < static_cast<int>(waiting.size()); ++at) {
        if (distance[at] != level || waiting[at] == 0) continue;
        double total = widths.empty() ? 0 : widths[at];
        if (widths.empty()) for_each_way(at, leaf, widths, [&](int, const Trunks&, double weight) { total += weight; });
        for_each_way(at, leaf, widths, [&](int next, const Trunks& trunk, double weight) {
          const double bytes = waiting[at] * (weight / total);
          trunk.spread(sheet, 0, bytes, 0, 0);
          waiting[next] += bytes;
        });
      }
    }
  }

  Fabric fabric_;
  int nics_;
  Wiring wiring_;
  SwitchGraph graph_;  // with the failed cables as they are
  std::vector<Port> ports_;
  std::vector<LinkEnds> ends_;
  std::vector<Trunks> trunks_;               // by arc
  std::vector<double> parallel_rates_;       // by arc: of all the cables between its two switches
  std::vector<std::vector<int>> distances_;  // to each leaf with nodes, from every switch
};

}  // namespace

std::unique_ptr<SwitchFabric> make_graph_fabric(const Cluster& cluster, Wiring wiring, std::vector<Port> ports) {
  return std::make_unique<GraphFabric>(cluster, std::move(wiring), std::move(ports));
}

}  // namespace rackcast
