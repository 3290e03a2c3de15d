#include "models/training/search/best_first.hpp"

#include <algorithm>
#include <deque>
#include <limits>
#include <queue>
#include <tuple>

#include "models/threads.hpp"
#include "models/training/folding/typical_step.hpp"
#include "models/training/search/routed_bound.hpp"
#include <ctime> //STAT
#include <fmt/core.h> //STAT

namespace rackcast::training {
namespace {
double cpu(){timespec t;clock_gettime(CLOCK_THREAD_CPUTIME_ID,&t);return t.tv_sec*1e3+t.tv_nsec/1e6;} //STAT
const bool LOG=getenv("LOG"); //STAT

// The bounds hold for exact arithmetic and no jitter.
constexpr double bound_tolerance = 0.998;
// The chains add up estimates of collectives, which can be 3% above the simulated ones where groups share a NIC.
constexpr double chain_tolerance = 0.98;
// Contention can reorder transfers, and so now and then shortens a step a little.
constexpr double sketch_tolerance = 0.992;
// A shape's placements are listed a band of sizes at a time, each this much of the one above.
constexpr double band_width = 0.875;
// Candidates whose bounds lie this close to the least are looked at together. A plan seldom comes as near to its bound,
// so nearly all of them would have had their turn anyway.
constexpr double front_width = 1.005;
constexpr std::size_t most_at_once = 1024;
constexpr std::size_t most_answers_at_once = 4;

constexpr Seconds never{std::numeric_limits<double>::infinity()};

// How much is known of a candidate. The first three are branches of the plan space, and the rest whole plans. Each is
// dearer to work out than the last, and all before `simulated` give lower bounds.
enum class Known { shape, placement, order, layers, routed, sketched, simulated };
constexpr int known_count = 7;

struct Candidate {
  Known known = Known::shape;
  Draft draft;
  Seconds time;  // for one sequence, so that batches compare
  const SwitchLadder* ladder = nullptr;
  const LayerTimes* layers = nullptr;
  int most_gpus = 0;  // of a shape: the size down from which its placements are still to be listed
  Switches switches{};
};

// What a closer look at a candidate finds.
struct Findings {
  std::vector<Candidate> next;
  int fitting = 0, unfit = 0;
  std::unique_ptr<FoundPlan> answer;

  // `step` is a bound on the whole step.
  void add(Candidate candidate, Known known, Seconds step) {
    candidate.known = known;
    candidate.time = std::max(candidate.time, step * bound_tolerance / static_cast<double>(candidate.draft.batch));
    next.push_back(candidate);
  }
};

// Of two equal plans, the one that leaves fewer GPUs idle.
bool quicker(const FoundPlan& a, const FoundPlan& b) {
  const auto rank = [](const FoundPlan& it) { return std::tuple(time_a_sequence(it), -it.job.gpus, it.plan); };
  return rank(a) < rank(b);
}

// Plans that differ only in settings make a dull list, so each layout of the GPUs is listed once.
bool same_layout(const Plan& a, const Plan& b) {
  return a.tensor == b.tensor && a.context == b.context && a.pipeline == b.pipeline && a.expert == b.expert;
}

// The quickest plans so far, one for each layout.
class Leaders {
 public:
  Leaders(int keep, Seconds ceiling) : keep_(keep), ceiling_(ceiling) {}

  Seconds last_time() const { return std::ssize(best_) == keep_ ? time_a_sequence(best_.back()) : ceiling_; }
  Seconds to_beat(const Plan& plan) const {
    const auto rival = std::ranges::find_if(best_, [&](const FoundPlan& kept) { return same_layout(kept.plan, plan); });
    return rival == best_.end() ? last_time() : time_a_sequence(*rival);
  }
  void offer(FoundPlan found) {
    if (time_a_sequence(found) > ceiling_) return;
    const auto rival =
        std::ranges::find_if(best_, [&](const FoundPlan& kept) { return same_layout(kept.plan, found.plan); });
    if (rival == best_.end()) {
      best_.push_back(std::move(found));
    } else if (quicker(found, *rival)) {
      *rival = std::move(found);
    }
    std::ranges::sort(best_, quicker);
    if (std::ssize(best_) > keep_) best_.pop_back();
  }
  std::vector<FoundPlan> take() { return std::move(best_); }

 private:
  int keep_;
  Seconds ceiling_;  // no slower plan is of interest
  std::vector<FoundPlan> best_;
};

// Takes one closer look at a candidate, on any thread.
class Examiner {
 public:
  explicit Examiner(const SearchTools& tools) : tools_(tools), bounds_(tools.bounds) {}

  Candidate open(const Plan& plan, const SwitchLadder& ladder) const {
    return with_spread({.draft = {plan},
                        .ladder = &ladder,
                        .layers = &bounds_.of_shape(plan, ladder.front()),
                        .most_gpus = tools_.trials.job().gpus});
  }

  // Once a bound is sure to exceed `to_beat`, any that does will serve.
  Findings look_closer(const Candidate& candidate, Seconds to_beat) const {
    Findings found;
    if (candidate.known == Known::shape) {
      list_placements(candidate, found);
    } else if (candidate.known == Known::placement) {
      list_orders(candidate, found);
    } else if (candidate.known == Known::order) {
      list_fitting(candidate, found);
    } else {
      time_step(candidate, to_beat * static_cast<double>(candidate.draft.batch) / bound_tolerance, found);
    }
    return found;
  }

 private:
  Candidate with_spread(Candidate shape) const {
    shape.time = bounds_.spread(*shape.layers, shape.draft.plan, shape.most_gpus) * bound_tolerance;
    return shape;
  }

  void list_placements(Candidate shape, Findings& found) const {
    const int above = std::max(tools_.space.too_few_gpus(), static_cast<int>(shape.most_gpus * band_width));
    Candidate placed = shape;
    for (const Draft& draft : tools_.space.placements(shape.draft.plan, above, shape.most_gpus)) {
      placed.draft = draft;
      found.add(placed, Known::placement, bounds_.placed(*shape.layers, draft));
    }
    shape.most_gpus = above;
    if (above > tools_.space.too_few_gpus()) found.next.push_back(with_spread(shape));
  }

  void list_orders(const Candidate& placement, Findings& found) const {
    Candidate order = placement;
    for (const Plan& plan : tools_.space.orders(placement.draft)) {
      order.draft.plan = plan;
      if (plan_fault(plan, tools_.trials.of(placement.draft, placement.ladder->front()).job, tools_.space.stack())) continue;
      found.add(order, Known::order, bounds_.ordered(*order.layers, order.draft));
    }
  }

  void list_fitting(const Candidate& order, Findings& found) const {
    const Fitting fitting = tools_.fitter.fit(order.draft, *order.ladder);
    found.fitting = static_cast<int>(fitting.plans.size());
    found.unfit = fitting.unfit;
    Candidate whole = order;
    for (const FittedPlan& fitted : fitting.plans) {
      whole.draft.plan = fitted.plan;
      whole.switches = fitted.switches;
      found.add(whole, Known::layers, bounds_.of_plan(whole.draft, whole.switches));
    }
  }

  void time_step(Candidate candidate, Seconds to_beat, Findings& found) const {
    const JobSetup& setup = tools_.trials.setup(tools_.trials.of(candidate.draft, candidate.switches));
    const PlannedStep planned(setup, candidate.draft.plan);
    const StepModel& step = planned.model;
    if (candidate.known == Known::layers) {
      Seconds least = step.least_step_time() * chain_tolerance / bounds_.fastest_gpu();
      if (least <= to_beat) {
        least = std::max(least, routed_step_time(step, tools_.routes, to_beat / sketch_tolerance) * sketch_tolerance);
      }
      if (getenv("CHECK")) { const double r = routed_step_time(step, tools_.routes, never) / sketched_step_time(step, never); if (r > 1.001) fmt::print(stderr, "OVER {:.4f} {} b{}\n", r, describe_plan(step.plan()), candidate.draft.batch); } //STAT
      found.add(candidate, Known::routed, least);
    } else if (candidate.known == Known::routed) {
      found.add(candidate, Known::sketched, sketched_step_time(step, to_beat / sketch_tolerance) * sketch_tolerance);
    } else if (candidate.known == Known::sketched) {
      candidate.known = Known::simulated;
      candidate.time = searched_step_time(step) / static_cast<double>(candidate.draft.batch);
      found.next.push_back(candidate);
    } else {
      // The search's own simulation affords less unfolding, so the plans are ranked by the time that the user will see.
      found.answer = std::make_unique<FoundPlan>(FoundPlan{simulate_step(step), setup.job});
    }
  }

  const SearchTools& tools_;
  const LayerBounds& bounds_;
};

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
    return candidates_[vacant_.back()];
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
        examiner_(tools),
        choice_(tools.trials.job(), tools.space.offers(),
                [&bounds = tools.bounds](const Plan& shape, const Switches& switches) {
                  return bounds.of_shape(shape, switches).model;
                }),
        leaders_(options.keep, ceiling) {}

  PlanSearch run() && {
    double T[9]{};int N[9]{};double t0=cpu(); //STAT
    open_shapes();
    T[7]=cpu()-t0; N[7]=tools_.space.shapes().size(); //STAT
    while (const std::optional<Known> known = next_queue()) {
      t0=cpu(); //STAT
      const std::vector<Candidate> batch = take(*known);
      std::vector<Findings> findings(batch.size());
      in_parallel(batch.size(), [&](std::size_t index) {
        const double t1=LOG?cpu():0; //STAT
        findings[index] = examiner_.look_closer(batch[index], to_beat(batch[index]));
        if(LOG&&*known>=Known::layers){auto&c=batch[index];auto&f=findings[index];fmt::print(stderr,"k{} {:.2f}ms {:.3f} -> {:.3f} {} b{}\n",int(*known)+1,cpu()-t1,c.time.value*c.draft.batch,f.answer?f.answer->step_time.value:f.next[0].time.value*c.draft.batch,describe_plan(c.draft.plan),c.draft.batch);} //STAT
      });
      for (std::size_t index = 0; index < batch.size(); ++index) note(batch[index], findings[index]);
      T[int(*known)]+=cpu()-t0; N[int(*known)]+=batch.size(); N[8]++; //STAT
    }
    if(getenv("STAT")){const char*n[]={"shape","place","fit","routed","sketch","sim","answer","open","batches"};std::string o=fmt::format("{} {}: ",tools_.trials.job().gpus,tools_.trials.node().gpu.name);for(int k=0;k<9;k++)o+=fmt::format("{} {}/{:.0f} ",n[k],N[k],T[k]);fmt::print(stderr,"{} hb {:.4f}/0\n",o,result_.highest_bound);} //STAT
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
    in_parallel(shapes.size(),
                [&](std::size_t index) { opened[index] = examiner_.open(*shapes[index].first, *shapes[index].second); });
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
      const Candidate candidate = waiting_.pop(known);
      if (priority(candidate) <= to_beat(candidate)) batch.push_back(candidate);
    }
    return batch;
  }

  void note(const Candidate& examined, const Findings& found) {
    result_.fitting += found.fitting;
    result_.candidates += found.fitting + found.unfit;
    if (examined.known == Known::sketched) {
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
