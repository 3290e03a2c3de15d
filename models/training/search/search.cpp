// Finds the fastest plans. It always looks closer at the branch of the plan space whose lower bound on time is least,
// until the plans in hand beat every bound that is left.

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <limits>
#include <queue>
#include <tuple>

#include "models/training/folding/typical_step.hpp"
#include "models/training/memory/memory.hpp"
#include "models/training/search/fitting.hpp"
#include "models/training/search/layer_bounds.hpp"
#include "models/training/search/no_plan.hpp"

namespace rackcast {

using namespace training;

namespace {

// The bounds hold for exact arithmetic and no jitter.
constexpr double bound_tolerance = 0.998;
// The chains add up estimates of collectives, which can be 3% above the simulated ones where groups share a NIC.
constexpr double chain_tolerance = 0.98;
// Contention can reorder transfers, and so now and then shortens a step a little.
constexpr double sketch_tolerance = 0.992;
// A shape's placements are listed a band of sizes at a time, each this much of the one above.
constexpr double band_width = 0.875;

constexpr Seconds never{std::numeric_limits<double>::infinity()};

// How much is known of a candidate. The first three are branches of the plan space, and the rest whole plans. Each is
// dearer to work out than the last, and all before `simulated` give lower bounds.
enum class Known { shape, placement, order, fitted, layers, chains, sketched, simulated };

struct Candidate {
  Known known = Known::shape;
  Draft draft;
  Seconds time;  // for one sequence, so that batches compare
  const SwitchLadder* ladder = nullptr;
  const LayerTimes* layers = nullptr;
  int most_gpus = 0;  // of a shape: the size down from which its placements are still to be listed
  Switches switches{};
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

class BestFirst {
 public:
  BestFirst(const PlanSpace& space, Trials& trials, Fitter& fitter, const SearchOptions& options, Seconds ceiling)
      : space_(space),
        trials_(trials),
        fitter_(fitter),
        exhaustive_(options.exhaustive),
        bounds_(space, trials),
        choice_(
            trials.job(), space.offers(),
            [this](const Plan& shape, const Switches& switches) { return bounds_.of_shape(shape, switches).model; }),
        leaders_(options.keep, ceiling) {
    const std::vector<double>& speeds = trials.setup(trials.largest({})).speeds;
    if (!speeds.empty()) fastest_gpu_ = std::max(1.0, *std::ranges::max_element(speeds));
  }

  PlanSearch run(const std::function<void()>& checkpoint) && {
    for (const Plan& shape : space_.shapes()) {
      if (checkpoint) checkpoint();
      for (const SwitchLadder& ladder : choice_.ladders(shape)) open_shape(shape, ladder);
    }
    while (!open_.empty() && open_.top().first <= leaders_.last_time()) {
      if (checkpoint) checkpoint();
      const Candidate candidate = candidates_[open_.top().second];
      vacant_.push_back(open_.top().second);
      open_.pop();
      if (candidate.known == Known::shape) {
        list_placements(candidate);
      } else if (priority(candidate) <= leaders_.to_beat(candidate.draft.plan)) {
        look_closer(candidate);
      }
    }
    result_.best = leaders_.take();
    result_.candidates = result_.fitting + fitter_.unfit_plans();
    return std::move(result_);
  }

 private:
  Seconds priority(const Candidate& candidate) const {
    return exhaustive_ && candidate.known != Known::simulated ? Seconds{} : candidate.time;
  }

  void push(const Candidate& candidate) {
    if (vacant_.empty()) {
      vacant_.push_back(candidates_.size());
      candidates_.emplace_back();
    }
    candidates_[vacant_.back()] = candidate;
    open_.emplace(priority(candidate), vacant_.back());
    vacant_.pop_back();
  }

  // `step` is a bound on the whole step.
  void push_bounded(Candidate candidate, Known known, Seconds step) {
    candidate.known = known;
    candidate.time = std::max(candidate.time, step * bound_tolerance / static_cast<double>(candidate.draft.batch));
    push(candidate);
  }

  void push_shape(Candidate shape) {
    shape.time = LayerBounds::spread(*shape.layers, shape.draft.plan, shape.most_gpus) * bound_tolerance / fastest_gpu_;
    push(shape);
  }

  void open_shape(const Plan& shape, const SwitchLadder& ladder) {
    push_shape({.draft = {shape},
                .ladder = &ladder,
                .layers = &bounds_.of_shape(shape, ladder.front()),
                .most_gpus = trials_.job().gpus});
  }

  void list_placements(Candidate shape) {
    const int above = std::max(space_.too_few_gpus(), static_cast<int>(shape.most_gpus * band_width));
    Candidate placed = shape;
    for (const Draft& draft : space_.placements(shape.draft.plan, above, shape.most_gpus)) {
      placed.draft = draft;
      push_bounded(placed, Known::placement, LayerBounds::placed(*shape.layers, draft) / fastest_gpu_);
    }
    shape.most_gpus = above;
    if (above > space_.too_few_gpus()) push_shape(shape);
  }

  void list_orders(const Candidate& placement) {
    const Trial& trial = trials_.of(placement.draft, placement.ladder->front());
    Candidate order = placement;
    for (const Plan& plan : space_.orders(placement.draft)) {
      if (plan_fault(plan, trial.job, space_.stack())) continue;
      order.draft.plan = plan;
      push_bounded(order, Known::order,
                   LayerBounds::ordered(*order.layers, order.draft, trial.blueprint.layout(plan)) / fastest_gpu_);
    }
  }

  void list_fitting(const Candidate& order) {
    Candidate whole = order;
    whole.known = Known::fitted;
    for (const FittedPlan& fitted : fitter_.fit(order.draft, *order.ladder)) {
      ++result_.fitting;
      whole.draft.plan = fitted.plan;
      whole.switches = fitted.switches;
      push(whole);
    }
  }

  void look_closer(const Candidate& candidate) {
    if (candidate.known == Known::placement) {
      list_orders(candidate);
    } else if (candidate.known == Known::order) {
      list_fitting(candidate);
    } else if (candidate.known == Known::fitted) {
      push_bounded(candidate, Known::layers, bounds_.of_plan(candidate.draft, candidate.switches) / fastest_gpu_);
    } else {
      time_step(candidate);
    }
  }

  void time_step(Candidate candidate) {
    const JobSetup& setup = trials_.setup(trials_.of(candidate.draft, candidate.switches));
    const Plan& plan = candidate.draft.plan;
    const auto batch = static_cast<double>(candidate.draft.batch);
    // The search's own simulation affords less unfolding, so the plans are ranked by the time that the user will see.
    if (candidate.known == Known::simulated) {
      leaders_.offer({simulate_plan(setup, plan), setup.job});
      return;
    }
    const PlannedStep planned(setup, plan);
    if (candidate.known == Known::layers) {
      push_bounded(candidate, Known::chains, planned.model.least_step_time() * chain_tolerance / fastest_gpu_);
    } else if (candidate.known == Known::chains) {
      const Seconds to_beat =
          exhaustive_ ? never : leaders_.to_beat(plan) * batch / (bound_tolerance * sketch_tolerance);
      push_bounded(candidate, Known::sketched, sketched_step_time(planned.model, to_beat) * sketch_tolerance);
    } else {
      const Seconds time = searched_step_time(planned.model) / batch;
      ++result_.simulated;
      result_.highest_bound = std::max(result_.highest_bound, candidate.time / time);
      candidate.known = Known::simulated;
      candidate.time = time;
      push(candidate);
    }
  }

  using Entry = std::pair<Seconds, std::size_t>;  // a priority, and a place in `candidates_`

  const PlanSpace& space_;
  Trials& trials_;
  Fitter& fitter_;
  bool exhaustive_;
  LayerBounds bounds_;
  SwitchChoice choice_;
  Leaders leaders_;
  double fastest_gpu_ = 1;
  std::deque<Candidate> candidates_;
  std::vector<std::size_t> vacant_;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> open_;
  PlanSearch result_;
};

// It may find none. Beside the result stands the least memory that any plan needed.
std::pair<PlanSearch, Bytes> search_below(Seconds ceiling, const TrainingJob& job, const PlanRequest& request,
                                          const Cluster& cluster, const Profile& profile,
                                          const SimulationOptions& options, const SearchOptions& search) {
  require_precision(cluster.node.gpu, job.precision, "workload.precision");
  JobRange range = search.range;
  range.two_sites = cluster.fabric.sites.has_value();
  // Between sites, the order of the ranks decides whether activations or gradients cross.
  PlanRequest freed = request;
  if (range.two_sites && freed.rank_order.kind == freed.rank_order.usual)
    freed.rank_order.kind = freed.rank_order.searched;
  const PlanSpace space(freed, job, cluster.node, range);
  Trials trials(job, cluster, profile, options);
  Fitter fitter(space, trials);
  PlanSearch result;
  if (fitter.find_allowances()) result = BestFirst(space, trials, fitter, search, ceiling).run(options.checkpoint);
  return {std::move(result), fitter.least_memory()};
}

}  // namespace

Seconds time_a_sequence(const FoundPlan& found) {
  return found.step_time / static_cast<double>(found.job.global_batch);
}

std::optional<FoundPlan> quicker_plan(const TrainingJob& job, const PlanRequest& request, const Cluster& cluster,
                                      const Profile& profile, const SimulationOptions& options, const JobRange& range,
                                      Seconds to_beat) {
  PlanSearch result = search_below(to_beat, job, request, cluster, profile, options, {.range = range}).first;
  if (result.best.empty()) return std::nullopt;
  return std::move(result.best.front());
}

PlanSearch search_plans(const TrainingJob& job, const PlanRequest& request, const Cluster& cluster,
                        const Profile& profile, const SimulationOptions& options, const SearchOptions& search) {
  PlanSearch result;
  Bytes least_memory;
  std::tie(result, least_memory) = search_below(never, job, request, cluster, profile, options, search);
  if (result.best.empty()) refuse_search(job, request, cluster, profile, search.range, least_memory);
  if (!options.differs_from_search()) return result;
  // The search is always folded and on rates; only its winners are worth a timeline or a slow reference.
  for (FoundPlan& found : result.best)
    found = {simulate_training(found.job, found.plan, cluster, profile, options), found.job};
  std::ranges::stable_sort(result.best, {}, time_a_sequence);
  return result;
}

}  // namespace rackcast
