#pragma once

#include "models/collectives/tuner.hpp"
#include "topologies/allocation/traffic.hpp"

namespace rackcast {

// Routes what `group` sends for one byte of a schedule's volume. `direct` is an all-to-all. The demand has `groups`
// such groups in all, which tells how much of the fabric it will cover.
void add_pattern(Traffic& traffic, const Group& group, Algorithm algorithm, const Pattern& pattern,
                 std::size_t groups = 1);

// The parent of `node` in one of NCCL's two binary trees over `nodes`, or -1 for the root. Inner nodes of one tree are
// leaves of the other.
int tree_parent(int node, int nodes, bool second_tree);

}  // namespace rackcast
