#include "host/layout.hpp"

#include <algorithm>

#include "host/text.hpp"

namespace rackcast::kit {

Layout::Layout(const std::vector<std::string>& node_names) {
  for (int rank = 0; rank < std::ssize(node_names); ++rank) {
    auto node = std::find_if(nodes.begin(), nodes.end(),
                             [&](const std::vector<int>& ranks) { return node_names[ranks[0]] == node_names[rank]; });
    if (node == nodes.end()) node = nodes.emplace(node);
    node->push_back(rank);
  }
}

int Layout::local_rank(int rank) const {
  for (const std::vector<int>& ranks : nodes) {
    const auto found = std::find(ranks.begin(), ranks.end(), rank);
    if (found != ranks.end()) return static_cast<int>(found - ranks.begin());
  }
  throw std::logic_error(printed("rank %d is on no node", rank));
}

std::vector<Scope> Layout::scopes() const {
  std::vector<int> firsts;
  std::vector<int> all;
  for (const std::vector<int>& ranks : nodes) {
    if (ranks.size() != nodes[0].size()) {
      throw UsageError(
          printed("one node has %s and another %s; start the same number on each, with srun "
                  "--ntasks-per-node N or mpirun --map-by ppr:N:node",
                  name_ranks(nodes[0]).c_str(), name_ranks(ranks).c_str()));
    }
    firsts.push_back(ranks[0]);
    all.insert(all.end(), ranks.begin(), ranks.end());
  }
  const int node_count = static_cast<int>(nodes.size());
  const bool several_on_a_node = nodes[0].size() > 1;
  std::vector<Scope> found;
  if (several_on_a_node) found.push_back({"node", 1, nodes});
  if (several_on_a_node && node_count > 1) found.push_back({"one_per_node", node_count, {firsts}});
  if (node_count > 1) found.push_back({"all", node_count, {all}});
  return found;
}

}  // namespace rackcast::kit
