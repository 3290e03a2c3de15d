#include "models/queue/waiting_list.hpp"

#include <algorithm>
#include <utility>

namespace rackcast {
namespace {

// A job that ends just as a promised one starts must not be turned away by rounding.
constexpr double deadline_slack = 1e-6;

}  // namespace

WaitingList::WaitingList(std::span<const NodeBoard> boards, const QueueRules& rules, Start start)
    : boards_(boards),
      depth_(rules.policy == QueuePolicy::fifo ? 1 : rules.backfill_depth),
      most_promises_(rules.reservations),
      start_(std::move(start)) {
  for (const NodeBoard& board : boards) {
    plans_.emplace_back(board, rules.reserve_whole_nodes);
    longest_.resize(std::max<std::size_t>(longest_.size(), board.node_gpus() + 1));
  }
}

void WaitingList::add(const WaitingJob& job) {
  const auto place_in = [&](auto& jobs) {
    const bool is_last = jobs.empty() || jobs.back().rank < job.rank;
    return is_last ? jobs.end() : std::ranges::upper_bound(jobs, job.rank, {}, &WaitingJob::rank);
  };
  if (window_.size() == depth_ && window_.back().rank < job.rank) {
    backlog_.insert(place_in(backlog_), job);
    return;
  }
  window_.insert(place_in(window_), job);
  if (window_.size() <= depth_) return;
  backlog_.push_front(window_.back());
  window_.pop_back();
}

int WaitingList::room() const {
  int most = 0;
  for (const NodeBoard& board : boards_) most = std::max(most, board.room());
  return most;
}

void WaitingList::promise_before(std::size_t place) {
  for (; promised_ < std::min(place, most_promises_); ++promised_) {
    const WaitingJob& job = window_[promised_];
    Reservations::Slot best;
    const PoolChoice* where = job.choices.data();
    for (const PoolChoice& choice : job.choices) {
      const Reservations::Slot slot = plans_[choice.pool].earliest(job.gpus, job.span(choice));
      if (slot.start >= best.start) continue;
      best = slot;
      where = &choice;
    }
    plans_[where->pool].reserve(best, job.gpus, job.span(*where));
  }
}

bool WaitingList::try_start(std::size_t place, double now) {
  const WaitingJob& job = window_[place];
  for (const PoolChoice& choice : job.choices) {
    if (job.gpus > boards_[choice.pool].room()) continue;
    Reservations& plan = plans_[choice.pool];
    const double until = now + job.span(choice) - deadline_slack;
    if (promised_ < most_promises_) promise_before(place);
    if (until > plan.deadline(job.gpus)) continue;
    const int shared = plan.shared_node(job.gpus, until);
    // A promise on that node counts on when it drains, which this job may change.
    if (shared >= 0 && plan.is_promised(shared)) reconsider();
    start_(job, choice, shared);
    plan.forget_deadlines();
    return true;
  }
  return false;
}

// Once all promises are made, most of a long queue is ruled out by its limits alone.
std::size_t WaitingList::next_candidate(double now) {
  const int most = room(), last = static_cast<int>(longest_.size()) - 1;
  const auto first = window_.begin() + static_cast<std::ptrdiff_t>(examined_);
  if (promised_ < most_promises_) {
    return std::find_if(first, window_.end(), [&](const WaitingJob& job) { return job.gpus <= most; }) -
           window_.begin();
  }
  std::ranges::fill(longest_, -endless);
  for (std::size_t pool = 0; pool < boards_.size(); ++pool) {
    for (int gpus = 1; gpus <= std::min(last, boards_[pool].room()); ++gpus) {
      const double deadline = plans_[pool].deadline(std::min(gpus, boards_[pool].node_gpus()));
      longest_[gpus] = std::max(longest_[gpus], deadline - now + 2 * deadline_slack);
    }
  }
  const auto may_start = [&](const WaitingJob& job) {
    return job.shortest <= longest_[std::min(job.gpus, last)] && job.gpus <= most;
  };
  return std::find_if(first, window_.end(), may_start) - window_.begin();
}

void WaitingList::start_jobs(double now) {
  while (examined_ < window_.size() && room() > 0) {
    if (examined_ == 0) {
      for (Reservations& plan : plans_) plan.clear(now);
      promised_ = 0;
    }
    const std::size_t place = examined_ = next_candidate(now);
    if (place == window_.size()) return;
    if (!try_start(place, now)) {
      ++examined_;
      continue;
    }
    window_.erase(window_.begin() + static_cast<std::ptrdiff_t>(place));
    if (!backlog_.empty()) {
      window_.push_back(backlog_.front());
      backlog_.pop_front();
    }
  }
}

}  // namespace rackcast
