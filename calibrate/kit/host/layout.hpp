#pragma once

#include <string>
#include <vector>

namespace rackcast::kit {

/// Groups of ranks that run a collective at the same time.
struct Scope {
  std::string name;
  /// The nodes that one group spans.
  int nodes = 1;
  std::vector<std::vector<int>> groups;
};

/// Which rank runs where.
struct Layout {
  /// The ranks of each node, ascending; nodes are in the order of their first ranks.
  std::vector<std::vector<int>> nodes;

  /// From each rank's node name.
  explicit Layout(const std::vector<std::string>& node_names);

  /// A rank's position on its node.
  int local_rank(int rank) const;
  /// The scopes worth measuring, from the narrowest; none with one rank. Throws UsageError where nodes differ in size.
  std::vector<Scope> scopes() const;
};

}  // namespace rackcast::kit
