#include "topologies/fabrics/switch_graph.hpp"

#include <boost/graph/breadth_first_search.hpp>
#include <utility>

namespace rackcast {

SwitchGraph::SwitchGraph(Wiring wiring) : wiring_(std::move(wiring)) {
  std::vector<std::pair<int, int>> ends;
  std::vector<Edge> edges;
  for (const Wiring::Bundle& bundle : wiring_.bundles) {
    ends.insert(ends.end(), {{bundle.from, bundle.to}, {bundle.to, bundle.from}});
    edges.insert(edges.end(), 2, {static_cast<int>(edges.size() / 2)});
  }
  graph_ = Graph(boost::edges_are_unsorted_multi_pass, ends.begin(), ends.end(), edges.begin(), switches());
}

std::vector<int> SwitchGraph::distances_from(int start) const {
  std::vector<int> distances(switches(), unreachable);
  distances[start] = 0;
  boost::breadth_first_search(
      graph_, start,
      boost::visitor(boost::make_bfs_visitor(boost::record_distances(distances.data(), boost::on_tree_edge()))));
  return distances;
}

}  // namespace rackcast
