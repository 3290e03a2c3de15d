#pragma once

#include <set>
#include <span>
#include <utility>
#include <vector>

#include "models/queue/queue.hpp"
#include "sim/random.hpp"

namespace rackcast {

// A job has whole nodes, and what is left of its GPUs on one more, which others may share.
struct HeldNodes {
  std::vector<int> whole;
  int shared = -1, shared_gpus = 0;
};

// Who holds each node of a pool, and until when by their limits. Times are in seconds.
class NodeBoard {
 public:
  struct Share {
    int holder = 0, gpus = 0;
    double until = 0;
  };
  using NodesByTime = std::multiset<std::pair<double, int>>;

  NodeBoard(const NodePool& pool, bool scattered, std::uint64_t seed);

  int node_gpus() const { return node_gpus_; }
  int nodes() const { return static_cast<int>(nodes_.size()); }
  int idle_nodes() const { return idle_nodes_; }
  int free_gpus() const { return free_gpus_; }
  // The GPUs of the largest job that has room.
  int room() const { return idle_nodes_ * node_gpus_ + most_free_shared_; }
  int block_of(int node) const { return nodes_[node].block; }
  std::span<const Share> shares(int node) const { return nodes_[node].shares; }

  // When its last job must have ended.
  double drain_time(int node) const { return nodes_[node].drain; }
  int free_gpus_at(int node, double time) const;
  // When that many nodes will be wholly free.
  double time_with_idle(int count) const {
    if (count <= idle_nodes_) return -endless;
    const auto place = static_cast<std::size_t>(count - idle_nodes_ - 1);
    return place < drains_.size() ? drains_[place] : endless;
  }
  // Part-used nodes with just that many free GPUs, by their drain time.
  const NodesByTime& nodes_with_free(int gpus) const { return by_free_[gpus]; }
  // When each job that has part of a node must have ended.
  const NodesByTime& share_ends() const { return share_ends_; }

  // Gives a job its GPUs. Its odd ones go on the part-used node `shared`, or on an idle one for -1. The caller then
  // calls `hold`, since how long it runs depends on where.
  void choose(int gpus, int shared, HeldNodes& nodes);
  // Likewise, for one idle node.
  void choose_node(int node, HeldNodes& nodes);
  void hold(int holder, const HeldNodes& nodes, double until);
  void release(int holder, const HeldNodes& nodes);

 private:
  struct NodeState {
    int block = 0, free = 0;
    double drain = 0;
    std::vector<Share> shares;
  };

  std::vector<int>& block_for(int nodes);
  void make_idle(int node);
  void add_drains(double time, std::size_t count);
  void remove_drains(double time, std::size_t count);
  void unlist_shared(int node);
  void list_shared(int node);

  int node_gpus_, idle_nodes_ = 0, free_gpus_, most_free_shared_ = 0;
  bool scattered_;
  Random random_;
  std::vector<NodeState> nodes_;
  std::vector<std::vector<int>> idle_;  // by block
  std::vector<double> drains_;          // of the nodes in use, ascending
  std::vector<NodesByTime> by_free_;
  NodesByTime share_ends_;
};

}  // namespace rackcast
