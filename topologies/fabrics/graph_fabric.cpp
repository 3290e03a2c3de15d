#include <algorithm>
#include <boost/graph/breadth_first_search.hpp>
#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/range/iterator_range.hpp>
#include <map>

#include "sim/error.hpp"
#include "topologies/fabrics/leaf_layout.hpp"

namespace rackcast {
namespace {

// One direction of a bundle.
struct Arc {
  int bundle = 0;
  Trunks trunk;
};

using SwitchGraph = boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, Arc>;

// Routes over the shortest paths of any wiring.
class GraphFabric final : public SwitchFabric {
 public:
  GraphFabric(const Cluster& cluster, Wiring wiring, std::vector<int> leaf_of_node)
      : fabric_(cluster.fabric),
        nics_(cluster.node.nics),
        wiring_(std::move(wiring)),
        leaf_of_node_(std::move(leaf_of_node)) {
    std::vector<std::pair<int, int>> ends;
    std::vector<Arc> arcs;
    for (const Wiring::Bundle& bundle : wiring_.bundles) {
      ends.insert(ends.end(), {{bundle.from, bundle.to}, {bundle.to, bundle.from}});
      arcs.insert(arcs.end(), 2, {static_cast<int>(arcs.size() / 2), {}});
    }
    graph_ = SwitchGraph(boost::edges_are_unsorted_multi_pass, ends.begin(), ends.end(), arcs.begin(),
                         wiring_.switches.size());
  }

  void add_links(Links& links) override {
    for (const auto edge : boost::make_iterator_range(boost::edges(graph_))) {
      const Wiring::Bundle& bundle = wiring_.bundles[graph_[edge].bundle];
      graph_[edge].trunk =
          Trunks(links, 1, bundle.cables, bundle.tier, usable_rate(fabric_, bundle.rate), pins_flows(fabric_.routing));
    }
    distances_.resize(wiring_.switches.size());
    for (const int leaf : leaf_of_node_) {
      std::vector<int>& distance = distances_[leaf];
      if (!distance.empty()) continue;
      distance.assign(wiring_.switches.size(), unreachable);
      distance[leaf] = 0;
      boost::breadth_first_search(
          graph_, leaf,
          boost::visitor(boost::make_bfs_visitor(boost::record_distances(distance.data(), boost::on_tree_edge()))));
    }
  }

  Wiring wiring() const override { return wiring_; }
  Port port(int node, int nic) const override { return {leaf_of_node_[node], node * nics_ + nic}; }

  int switches_between(int from_leaf, int to_leaf) const override {
    const int distance = distances_[to_leaf][from_leaf];
    if (distance == unreachable) {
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
        bound_for.try_emplace(flow.to.leaf, wiring_.switches.size()).first->second[flow.from] += flow.bytes;
      }
    }
    for (auto& [leaf, waiting] : bound_for) push(waiting, leaf, sheet);
  }

  void route(const LeafExchange& exchange, LoadSheet& sheet) const override {
    for (const LeafExchange::Member& target : exchange.members) {
      std::vector<double> waiting(wiring_.switches.size());
      for (const auto& [leaf, weight] : exchange.members) {
        switches_between(leaf, target.leaf);
        waiting[leaf] += exchange.bytes * weight * target.weight;
      }
      push(waiting, target.leaf, sheet);
    }
  }

 private:
  static constexpr int unreachable = -1;

  // Calls `visit(next switch, trunk, bundle)` for each arc that leads from `at` closer to `leaf`.
  template <class Visit>
  void for_each_step(int at, int leaf, Visit visit) const {
    const std::vector<int>& distance = distances_[leaf];
    for (const auto edge : boost::make_iterator_range(boost::out_edges(static_cast<std::size_t>(at), graph_))) {
      const auto next = static_cast<int>(boost::target(edge, graph_));
      if (distance[next] == distance[at] - 1) visit(next, graph_[edge].trunk, wiring_.bundles[graph_[edge].bundle]);
    }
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

  // Moves the bytes waiting at each switch towards `leaf`, the farthest first, split by capacity.
  void push(std::vector<double>& waiting, int leaf, LoadSheet& sheet) const {
    const std::vector<int>& distance = distances_[leaf];
    for (int level = *std::ranges::max_element(distance); level > 0; --level) {
      for (int at = 0; at < static_cast<int>(waiting.size()); ++at) {
        if (distance[at] != level || waiting[at] == 0) continue;
        DataRate total;
        for_each_step(at, leaf, [&](int, const Trunks&, const Wiring::Bundle& way) { total += way.rate * way.cables; });
        for_each_step(at, leaf, [&](int next, const Trunks& trunk, const Wiring::Bundle& way) {
          const double bytes = waiting[at] * (way.rate * way.cables / total);
          trunk.spread(sheet, 0, bytes, 0, 0);
          waiting[next] += bytes;
        });
      }
    }
  }

  Fabric fabric_;
  int nics_;
  Wiring wiring_;
  std::vector<int> leaf_of_node_;
  SwitchGraph graph_;
  std::vector<std::vector<int>> distances_;  // to each leaf with nodes, from every switch
};

}  // namespace

std::unique_ptr<SwitchFabric> make_graph_fabric(const Cluster& cluster, Wiring wiring, std::vector<int> leaf_of_node) {
  return std::make_unique<GraphFabric>(cluster, std::move(wiring), std::move(leaf_of_node));
}

}  // namespace rackcast
