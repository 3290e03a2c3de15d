#pragma once

#include <cstdint>
#include <deque>
#include <queue>
#include <vector>

#include "models/serving/iteration.hpp"
#include "sim/time.hpp"

namespace rackcast {

using RequestId = std::int32_t;

struct Request {
  int input = 0, output = 0;
  int generated = 0;         // as of when it last joined or left a decoding batch
  int home = 0;              // the replica that decodes it
  std::uint32_t ticket = 0;  // odd while it decodes; an entry with an older ticket is stale
  int found = 0;             // tokens of its prompt that were in the cache already
  int lane = 0;              // the attention rank that reads its prompt, counted over the replicas that read
  bool brings_cache = false;
  bool started = false;
  std::int64_t joined_step = 0;
  Time arrival, start, first_token, end;
};

// One copy of the model: its queue, its batch and its cache. It decides what each iteration does, and keeps no clock.
class Replica {
 public:
  // Where each request stands for `grain` of them, it has that much less room for them.
  Replica(const Deployment& deployment, std::vector<Request>& requests, bool prefill_only, double grain = 1);

  void enqueue(RequestId id) { waiting_.push_back(id); }
  // Preempts and admits, and gives the next iteration's work, which has no tokens where there is nothing to do.
  IterationWork schedule(Time now);
  // How many tokens each decoding request can gain before the batch changes: at least 1.
  std::int64_t repeats() const;
  // Tokens that each iteration adds to those that the batch reads.
  const ByReach& growth() const { return growing_; }
  // Whether the first in the queue could join the batch now.
  bool can_admit() const;
  // Ends what was scheduled, in which each decoding request has gained `tokens`. Appends the requests that leave:
  // finished, or ready for a decode replica.
  void complete(std::int64_t tokens, Time now, std::vector<RequestId>& leaving);
  // Frees a prompt's cache, once it has been sent.
  void release(RequestId id);

  bool decodes() const { return decoding_ > 0; }
  // Tokens that a request would have gained, had it decoded from the start.
  std::int64_t step() const { return step_; }
  double peak_slots() const { return peak_slots_; }
  std::int64_t preemptions() const { return preemptions_; }

 private:
  struct Prompt {
    RequestId id;
    int length;  // after a preemption, with the tokens that it had generated
    int done = 0, chunk = 0;
  };
  struct Entry {
    std::int64_t step;
    RequestId id;
    std::uint32_t ticket;

    bool operator<(const Entry& other) const { return step != other.step ? step > other.step : id > other.id; }
  };
  // Earliest first. Requests of one length come in order, and then need no heap.
  class EntryQueue {
   public:
    bool empty() const { return in_order_.empty() && others_.empty(); }
    const Entry& top() const { return others_first() ? others_.top() : in_order_.front(); }
    void pop() { others_first() ? others_.pop() : in_order_.pop_front(); }
    void push(const Entry& entry) {
      in_order_.empty() || entry < in_order_.back() ? in_order_.push_back(entry) : others_.push(entry);
    }

   private:
    bool others_first() const { return !others_.empty() && (in_order_.empty() || in_order_.front() < others_.top()); }

    std::deque<Entry> in_order_;
    std::priority_queue<Entry> others_;
  };

  // When each request's context fills a reach, or its present chunk.
  struct Fills {
    std::size_t reach;
    EntryQueue queue{};
  };

  double claim(const Request& request) const;
  double in_use() const;
  void schedule_prompts(IterationWork& work, Time now);
  void admit(Time now);
  void join(RequestId id);
  void leave(RequestId id);
  // Adds a decoding request to the running sums, or with a `sign` of -1 takes it out.
  void count_in_batch(int context, double sign);
  void advance(std::int64_t tokens, std::vector<RequestId>& leaving);
  double reserve_share() const;
  void pass_limits();
  void preempt_newest();
  void drop_stale();
  bool stale(const Entry& entry) const { return requests_[entry.id].ticket != entry.ticket; }

  const Deployment& deployment_;
  const CacheShape& cache_;
  std::vector<Request>& requests_;
  bool prefill_only_;
  bool reserves_;
  double grain_;
  double room_;  // in slots
  int max_batch_;
  std::int64_t preempted_step_ = 0;

  std::deque<RequestId> waiting_;
  std::vector<Prompt> prompts_;
  // Decoding requests all advance together, so `step_` moves them all, and only their ends are kept in order.
  std::int64_t step_ = 0;
  EntryQueue ends_;
  std::vector<Fills> fills_;  // for each reach but the first, which has no limit
  std::vector<Entry> by_age_;
  int decoding_ = 0;
  int holders_ = 0;           // requests that hold any of the cache
  ByReach cached_, growing_;  // decoding requests' tokens within each reach, and how many of them still add to it
  double slot_growth_ = 0;    // in each iteration
  bool decodes_now_ = false;
  double decoding_slots_ = 0;  // that decoding requests hold
  double prompt_slots_ = 0;    // that prompts hold, and every request's unfilled page
  double claimed_slots_ = 0;   // what all of them will hold at their end
  double peak_slots_ = 0;
  std::int64_t preemptions_ = 0;
};

}  // namespace rackcast
