#pragma once

#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/range/iterator_range.hpp>
#include <cstddef>
#include <vector>

#include "topologies/fabrics/switch_fabric.hpp"

namespace rackcast {

// Any topology's wiring as a graph to walk, with an arc each way for every bundle of cables.
class SwitchGraph {
 public:
  static constexpr int unreachable = -1;

  struct Arc {
    std::size_t index;  // arcs are numbered switch by switch, in the order visited
    int to;
    const Wiring::Bundle& bundle;
  };

  explicit SwitchGraph(Wiring wiring);

  const Wiring& wiring() const { return wiring_; }
  int switches() const { return static_cast<int>(wiring_.switches.size()); }
  // The cables on a shortest path to each switch.
  std::vector<int> distances_from(int start) const;

  // In the order of the wiring's bundles.
  template <class Visit>
  void for_each_arc(int from, Visit visit) const {
    for (const auto edge : boost::make_iterator_range(boost::out_edges(static_cast<std::size_t>(from), graph_))) {
      visit(Arc{boost::get(boost::edge_index, graph_, edge), static_cast<int>(boost::target(edge, graph_)),
                wiring_.bundles[graph_[edge].bundle]});
    }
  }

 private:
  struct Edge {
    int bundle = 0;
  };
  using Graph = boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, Edge>;

  Wiring wiring_;
  Graph graph_;
};

}  // namespace rackcast
