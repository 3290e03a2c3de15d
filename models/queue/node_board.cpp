#include "models/queue/node_board.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace rackcast {

int NodePool::nodes() const { return std::accumulate(blocks.begin(), blocks.end(), 0); }

int NodePool::fewest_blocks(int count) const {
  std::vector<int> sizes = blocks;
  std::ranges::sort(sizes, std::greater{});
  int used = 0;
  for (int left = nodes_for(count); left > 0 && used < std::ssize(sizes); ++used) left -= sizes[used];
  return used;
}

NodeBoard::NodeBoard(const NodePool& pool, bool scattered, std::uint64_t seed)
    : node_gpus_(pool.node_gpus),
      free_gpus_(pool.gpus()),
      scattered_(scattered),
      random_(seed),
      idle_(pool.blocks.size()),
      by_free_(pool.node_gpus) {
  for (int block = 0; block < std::ssize(pool.blocks); ++block) {
    nodes_.insert(nodes_.end(), pool.blocks[block], NodeState{.block = block});
  }
  for (int node = pool.nodes() - 1; node >= 0; --node) make_idle(node);
}

int NodeBoard::free_gpus_at(int node, double time) const {
  int free = nodes_[node].free;
  for (const Share& share : nodes_[node].shares) free += share.until <= time ? share.gpus : 0;
  return free;
}

// The block that holds them with the fewest nodes to spare, or else the one with the most idle nodes.
std::vector<int>& NodeBoard::block_for(int nodes) {
  if (scattered_) {
    auto block = idle_.begin();
    for (std::ptrdiff_t place = random_.below(idle_nodes_); place >= std::ssize(*block); ++block) {
      place -= std::ssize(*block);
    }
    return *block;
  }
  std::vector<int>* best = idle_.data();
  for (std::vector<int>& block : idle_) {
    const std::ptrdiff_t size = std::ssize(block), best_size = std::ssize(*best);
    if (best_size < nodes ? size > best_size : size >= nodes && size < best_size) best = &block;
  }
  return *best;
}

void NodeBoard::choose(int gpus, int shared, HeldNodes& nodes) {
  nodes.whole.clear();
  nodes.shared = shared;
  nodes.shared_gpus = gpus % node_gpus_;
  const bool opens_one = nodes.shared_gpus > 0 && shared < 0;
  for (int left = gpus / node_gpus_ + (opens_one ? 1 : 0); left > 0;) {
    std::vector<int>& block = block_for(left);
    const int taken = scattered_ ? 1 : std::min(left, static_cast<int>(block.size()));
    nodes.whole.insert(nodes.whole.end(), block.rbegin(), block.rbegin() + taken);
    block.resize(block.size() - taken);
    idle_nodes_ -= taken;
    left -= taken;
  }
  if (!opens_one) return;
  nodes.shared = nodes.whole.back();
  nodes.whole.pop_back();
}

void NodeBoard::choose_node(int node, HeldNodes& nodes) {
  std::erase(idle_[block_of(node)], node);
  --idle_nodes_;
  nodes = {{node}};
}

void NodeBoard::hold(int holder, const HeldNodes& nodes, double until) {
  for (const int node : nodes.whole) {
    nodes_[node].free = 0;
    nodes_[node].drain = until;
    nodes_[node].shares.push_back({holder, node_gpus_, until});
  }
  add_drains(until, nodes.whole.size());
  free_gpus_ -= static_cast<int>(nodes.whole.size()) * node_gpus_ + nodes.shared_gpus;
  if (nodes.shared < 0) return;
  NodeState& state = nodes_[nodes.shared];
  const bool opened = state.shares.empty();
  if (!opened) unlist_shared(nodes.shared);
  if (opened || until > state.drain) {
    if (!opened) remove_drains(state.drain, 1);
    state.drain = until;
    add_drains(until, 1);
  }
  state.free -= nodes.shared_gpus;
  state.shares.push_back({holder, nodes.shared_gpus, until});
  share_ends_.emplace(until, nodes.shared);
  list_shared(nodes.shared);
}

void NodeBoard::release(int holder, const HeldNodes& nodes) {
  if (!nodes.whole.empty()) remove_drains(drain_time(nodes.whole.front()), nodes.whole.size());
  for (const int node : nodes.whole) make_idle(node);
  free_gpus_ += static_cast<int>(nodes.whole.size()) * node_gpus_ + nodes.shared_gpus;
  if (nodes.shared < 0) return;
  NodeState& state = nodes_[nodes.shared];
  unlist_shared(nodes.shared);
  const auto own = std::ranges::find(state.shares, holder, &Share::holder);
  share_ends_.erase(share_ends_.find({own->until, nodes.shared}));
  state.shares.erase(own);
  state.free += nodes.shared_gpus;
  if (state.shares.empty()) {
    remove_drains(state.drain, 1);
    make_idle(nodes.shared);
  } else if (const double drain = std::ranges::max(state.shares, {}, &Share::until).until; drain != state.drain) {
    remove_drains(state.drain, 1);
    state.drain = drain;
    add_drains(drain, 1);
  }
  list_shared(nodes.shared);
}

void NodeBoard::make_idle(int node) {
  nodes_[node].free = node_gpus_;
  nodes_[node].shares.clear();
  idle_[block_of(node)].push_back(node);
  ++idle_nodes_;
}

void NodeBoard::add_drains(double time, std::size_t count) {
  if (count > 0) drains_.insert(std::ranges::upper_bound(drains_, time), count, time);
}

void NodeBoard::remove_drains(double time, std::size_t count) {
  const auto first = std::ranges::lower_bound(drains_, time);
  drains_.erase(first, first + static_cast<std::ptrdiff_t>(count));
}

void NodeBoard::unlist_shared(int node) {
  const NodeState& state = nodes_[node];
  if (state.free > 0) by_free_[state.free].erase(by_free_[state.free].find({state.drain, node}));
}

void NodeBoard::list_shared(int node) {
  const NodeState& state = nodes_[node];
  if (state.free > 0 && state.free < node_gpus_) {
    by_free_[state.free].emplace(state.drain, node);
    most_free_shared_ = std::max(most_free_shared_, state.free);
  }
  while (most_free_shared_ > 0 && by_free_[most_free_shared_].empty()) --most_free_shared_;
}

}  // namespace rackcast
