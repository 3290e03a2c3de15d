#include <doctest/doctest.h>

#include <algorithm>
#include <bit>

#include "models/collectives/patterns.hpp"

namespace rackcast {
namespace {

TEST_CASE("both binary trees span the nodes, are shallow, and give no node more than four edges") {
  for (int nodes = 2; nodes <= 130; ++nodes) {
    CAPTURE(nodes);
    std::vector<int> edges(nodes);
    for (const bool second : {false, true}) {
      int roots = 0;
      for (int node = 0; node < nodes; ++node) {
        const int parent = tree_parent(node, nodes, second);
        roots += parent < 0 ? 1 : 0;
        if (parent < 0) continue;
        ++edges[node];
        ++edges.at(parent);
        int depth = 0;
        for (int at = parent; at >= 0 && depth <= nodes; at = tree_parent(at, nodes, second)) ++depth;
        REQUIRE(depth <= static_cast<int>(std::bit_width(static_cast<unsigned>(nodes - 1))));
      }
      REQUIRE(roots == 1);
    }
    REQUIRE(*std::ranges::max_element(edges) == std::min(4, nodes));
  }
}

}  // namespace
}  // namespace rackcast
