#pragma once

#include <algorithm>
#include <vector>

#include "models/queue/node_board.hpp"

namespace rackcast {

// The starts that one pool has promised to waiting jobs, and what may run now without breaking a promise.
//
// Idle nodes are alike, so a promise of whole nodes is only a count over a stretch of time. Take four nodes, of which
// one is idle and the others drain at 1 h, 2 h and 9 h. A job of three nodes is promised 2 h. At 2 h all three free
// nodes are then spoken for, so the idle one may be lent only to a job that ends by then.
//
// A job smaller than a node is promised GPUs on the particular node that has them first, or else a whole node.
class Reservations {
 public:
  struct Slot {
    double start = endless;
    int node = -1;  // -1: whole nodes
  };

  // The board must outlive it.
  Reservations(const NodeBoard& board, bool whole_nodes_only);

  void clear(double now);
  // For a job that runs for `span` at most.
  Slot earliest(int gpus, double span) const;
  void reserve(Slot slot, int gpus, double span);
  bool is_promised(int node) const { return pinned_until_[node] > -endless; }

  // By when a job that has room must end, if it is to start now.
  double deadline(int gpus) {
    if (gpus >= std::ssize(known_)) known_.resize(gpus + 1);
    if (known_[gpus].version != version_) known_[gpus] = {version_, find_deadline(gpus)};
    return known_[gpus].deadline;
  }
  // For a job within its deadline: the fullest part-used node for its odd GPUs, or -1 for an idle one.
  int shared_node(int gpus, double until) const;
  // To be called when a job has started.
  void forget_deadlines() { ++version_; }

 private:
  struct Stretch {  // lasts until the next one starts
    double start = 0;
    int nodes = 0;
  };
  struct Pin {
    int node = 0, gpus = 0;
    double start = 0, end = 0;
  };
  struct Known {
    std::int64_t version = -1;
    double deadline = 0;
  };

  double find_deadline(int gpus) const;
  double shortage(int nodes, double from) const;
  double node_deadline(int node, int gpus, double from) const;
  double taken_until(int node) const { return std::max(board_->drain_time(node), pinned_until_[node]); }
  int room_at(int node, double time) const;
  double earliest_whole(int nodes, double span) const;
  void reserve_whole(int nodes, double start, double end);
  template <class Visit>
  void visit_shared(int gpus, Visit visit) const;

  const NodeBoard* board_;
  bool whole_nodes_only_;
  std::vector<Stretch> stretches_;
  std::vector<Pin> pins_;
  std::vector<double> pinned_until_;  // by node
  std::vector<Known> known_;          // by a job's GPUs
  std::int64_t version_ = 0;
};

}  // namespace rackcast
