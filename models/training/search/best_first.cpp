#include "models/training/search/best_first.hpp"

#include <algorithm>
#include <deque>
#include <queue>

#include "models/threads.hpp"
#include "models/training/search/leaders.hpp"

namespace rackcast::training {
namespace {

// Candidates whose bounds lie this close to the least are looked at together. A plan seldom comes as near to its bound,
// so nearly all of them would have had their turn anyway.
constexpr double front_width = 1.005;
constexpr std::size_t most_at_once = 1024;
constexpr std::size_t most_answers_at_once = 4;

// The candidates that wait for a closer look, in one queue for each degree of knowledge.
class Waiting {
 public:
  void push(const Candidate& candidate, Seconds priority) {
    if (vacant_.empty()) {
      vacant_.push_back(candidates_.size());
      candidates_.emplace_back();
    }
    candidates_[vacant_.back()] = candidate;
    queues_[static_cast<int>(candidate.known)].emplace(priority, vacant_.back());
    vacant_.pop_back();
  }
  // The least priority; `never` in an empty queue.
  Seconds least(Known known) const {
    const auto& queue = queues_[static_cast<int>(known)];
    return queue.empty() ? never : queue.top().first;
  }
  Candidate pop(Known known) {
    auto& queue = queues_[static_cast<int>(known)];
    vacant_.push_back(queue.top().second);
    queue.pop();
    return std::move(candidates_[vacant_.back()]);
  }

 private:
  using Entry = std::pair<Seconds, std::size_t>;  // a priority, and a place in `candidates_`

  std::deque<Candidate> candidates_;
  std::vector<std::size_t> vacant_;
  std::array<std::priority_queue<Entry, std::vector<Entry>, std::greater<>>, known_count> queues_;
};

class BestFirst {
 public:
  BestFirst(const SearchTools& tools, const SearchOptions& options, Seconds ceiling)
      : tools_(tools),
        simulation_(tools.trials.setup().options),
        exhaustive_(options.exhaustive),
        examiner_(tools, options.exhaustive),
        choice_(tools.trials.job(), tools.space.offers(),
                [&bounds = tools.bounds](const Plan& shape, const Switches& switches) {
                  return bounds.of_shape(shape, switches).model;
                }),
        leaders_(options.keep, ceiling) {}

  PlanSearch run() && {
    open_shapes();
    while (const std::optional<Known> known = next_queue()) {
      const std::vector<Candidate> batch = take(*known);
      std::vector<Examination> findings(batch.size());
      in_parallel(batch.size(), [&](std::size_t index) {
        findings[index] = examiner_.look_closer(batch[index], to_beat(batch[index]));
      });
      for (std::size_t index = 0; index < batch.size(); ++index) note(batch[index], findings[index]);
    }
    result_.best = leaders_.take();
    return std::move(result_);
  }

 private:
  void in_parallel(std::size_t count, const std::function<void(std::size_t)>& work) const {
    for_each_index(count, simulation_.threads, [&](std::size_t index) {
      if (simulation_.checkpoint) simulation_.checkpoint();
      work(index);
    });
  }

  void open_shapes() {
    std::vector<std::pair<const Plan*, const SwitchLadder*>> shapes;
    for (const Plan& shape : tools_.space.shapes()) {
      for (const SwitchLadder& ladder : choice_.ladders(shape)) shapes.emplace_back(&shape, &ladder);
    }
    std::vector<Candidate> opened(shapes.size());
    in_parallel(shapes.size(), [&](std::size_t index) {
      opened[index] = examiner_.open(*shapes[index].first, *shapes[index].second);
    });
    for (const Candidate& shape : opened) push(shape);
  }

  Seconds priority(const Candidate& candidate) const {
    return exhaustive_ && candidate.known != Known::simulated ? Seconds{} : candidate.time;
  }

  Seconds to_beat(const Candidate& candidate) const {
    if (exhaustive_ && candidate.known != Known::simulated) return never;
    return candidate.known == Known::shape ? leaders_.last_time() : leaders_.to_beat(candidate.draft.plan);
  }

  void push(const Candidate& candidate) {
    if (priority(candidate) <= to_beat(candidate)) waiting_.push(candidate, priority(candidate));
  }

  // The least priority among the candidates that have only a bound.
  Seconds least_bound() const {
    Seconds least = never;
    for (int known = 0; known < static_cast<int>(Known::simulated); ++known) {
      least = std::min(least, waiting_.least(static_cast<Known>(known)));
    }
    return least;
  }

  // Within the front the cheapest looks come first, since they add to the dearer ones' batches. Empty at the end.
  std::optional<Known> next_queue() {
    const Seconds bound = least_bound();
    const Seconds simulated = waiting_.least(Known::simulated);
    const Seconds least = std::min(bound, simulated);
    if (least == never || least > leaders_.last_time()) return std::nullopt;
    if (simulated < bound) {
      reach_ = std::min(bound, leaders_.last_time());
      return Known::simulated;
    }
    if (bound > front_) front_ = bound * front_width;
    reach_ = std::min({front_, simulated, leaders_.last_time()});
    int known = 0;
    while (waiting_.least(static_cast<Known>(known)) > reach_) ++known;
    return static_cast<Known>(known);
  }

  std::vector<Candidate> take(Known known) {
    // The first answer usually rules out all the others.
    const std::size_t most = known != Known::simulated ? most_at_once : (answers_ < 2 ? 1 : most_answers_at_once);
    std::vector<Candidate> batch;
    while (batch.size() < most && waiting_.least(known) <= reach_ && waiting_.least(known) != never) {
      Candidate candidate = waiting_.pop(known);
      if (priority(candidate) <= to_beat(candidate)) batch.push_back(std::move(candidate));
    }
    return batch;
  }

  void note(const Candidate& examined, const Examination& found) {
    result_.fitting += found.fitting;
    result_.candidates += found.fitting + found.unfit;
    if (!found.next.empty() && found.next.front().known == Known::simulated) {
      ++result_.simulated;
      result_.highest_bound = std::max(result_.highest_bound, examined.time / found.next.front().time);
    }
    for (const Candidate& candidate : found.next) push(candidate);
    // An earlier answer of the same batch may have ruled it out.
    if (!found.answer || examined.time > to_beat(examined)) return;
    ++answers_;
    leaders_.offer(std::move(*found.answer));
  }

  const SearchTools& tools_;
  const SimulationOptions& simulation_;
  bool exhaustive_;
  Examiner examiner_;
  SwitchChoice choice_;
  Leaders leaders_;
  Waiting waiting_;
  Seconds front_;
  Seconds reach_;  // of the next batch
  int answers_ = 0;
  PlanSearch result_;
};

}  // namespace

PlanSearch search_best_first(const SearchTools& tools, const SearchOptions& options, Seconds ceiling) {
  return BestFirst(tools, options, ceiling).run();
}

}  // namespace rackcast::training
