#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "models/queue/reservations.hpp"

namespace rackcast {

// A pool that can run a job, and the job's pace there when its nodes lie together.
struct PoolChoice {
  int pool = 0;
  Pace pace;
};

struct WaitingJob {
  int rank = 0;  // in order of submission
  int gpus = 1;
  double limit = 0;
  bool limit_scales = false;
  std::span<const PoolChoice> choices;  // the fastest first, and never empty
  double shortest = span(choices.front());

  double span(const PoolChoice& choice) const { return limit_scales ? limit * choice.pace.stretch : limit; }
};

// The jobs that wait, and the policy that says which start. The cost of a pass does not grow with the queue: it looks
// at `backfill_depth` jobs at most, and makes promises only once a later job has room to break them.
class WaitingList {
 public:
  // Must hold the job's GPUs on the pool's board; `shared` is as for `NodeBoard::choose`.
  using Start = std::function<void(const WaitingJob& job, const PoolChoice& choice, int shared)>;

  // The boards must outlive it, and stay where they are.
  WaitingList(std::span<const NodeBoard> boards, const QueueRules& rules, Start start);

  std::size_t size() const { return window_.size() + backlog_.size(); }
  // Null where none waits.
  const WaitingJob* first() const { return window_.empty() ? nullptr : window_.data(); }

  void add(const WaitingJob& job);
  // To be called when nodes have been freed or lost.
  void reconsider() { examined_ = 0; }
  void start_jobs(double now);

 private:
  bool try_start(std::size_t place, double now);
  void promise_before(std::size_t place);
  std::size_t next_candidate(double now);
  int room() const;

  std::span<const NodeBoard> boards_;
  std::vector<Reservations> plans_;
  std::size_t depth_, most_promises_;
  Start start_;
  std::vector<WaitingJob> window_;  // the first `depth_`
  std::deque<WaitingJob> backlog_;
  std::vector<double> longest_;  // that a job may run from now, by its GPUs; the last also bounds larger jobs
  std::size_t examined_ = 0, promised_ = 0;  // of the window's first jobs; none of the examined can start
};

}  // namespace rackcast
