#include "models/training/search/examiner.hpp"

#include <algorithm>
#include <utility>

#include "models/training/folding/typical_step.hpp"
#include "models/training/search/routed_bound.hpp"

namespace rackcast::training {
namespace {

// The bounds hold for exact arithmetic and no jitter.
constexpr double bound_tolerance = 0.998;
// The chains add up estimates of collectives, which can be 3% above the simulated ones where groups share a NIC.
constexpr double chain_tolerance = 0.98;
// A data-parallel call is taken to slow a whole block evenly, where it may meet less than its share of the kernels.
constexpr double drag_tolerance = 0.998;
// Contention can reorder transfers, and so now and then shortens a step a little.
constexpr double sketch_tolerance = 0.992;
// A shape's placements are listed a band of sizes at a time, each this much of the one above.
constexpr double band_width = 0.875;

void add_simulated(Candidate candidate, SearchedStep step, Examination& found) {
  candidate.known = Known::simulated;
  candidate.time = step.time / static_cast<double>(candidate.draft.batch);
  candidate.result = std::move(step.result);
  found.next.push_back(std::move(candidate));
}

}  // namespace

void Examination::add(Candidate candidate, Known known, Seconds step) {
  candidate.known = known;
  candidate.time = std::max(candidate.time, step * bound_tolerance / static_cast<double>(candidate.draft.batch));
  next.push_back(std::move(candidate));
}

Candidate Examiner::open(const Plan& shape, const SwitchLadder& ladder) const {
  return with_spread({.draft = {shape},
                      .ladder = &ladder,
                      .layers = &tools_.bounds.of_shape(shape, ladder.front()),
                      .most_gpus = tools_.trials.job().gpus});
}

Examination Examiner::look_closer(const Candidate& candidate, Seconds to_beat) const {
  Examination found;
  if (candidate.known == Known::shape) {
    list_placements(candidate, found);
  } else if (candidate.known == Known::placement) {
    list_orders(candidate, found);
  } else if (candidate.known < Known::layers) {
    list_fitting(candidate, candidate.known == Known::order ? Shardings::leading : Shardings::following, found);
  } else {
    time_step(candidate, to_beat * static_cast<double>(candidate.draft.batch) / bound_tolerance, found);
  }
  return found;
}

Candidate Examiner::with_spread(Candidate shape) const {
  shape.time = tools_.bounds.spread(*shape.layers, shape.draft.plan, shape.most_gpus) * bound_tolerance;
  return shape;
}

void Examiner::list_placements(Candidate shape, Examination& found) const {
  const int above = std::max(tools_.space.too_few_gpus(), static_cast<int>(shape.most_gpus * band_width));
  Candidate placed = shape;
  for (const Draft& draft : tools_.space.placements(shape.draft.plan, above, shape.most_gpus)) {
    placed.draft = draft;
    found.add(placed, Known::placement, tools_.bounds.placed(*shape.layers, draft));
  }
  shape.most_gpus = above;
  if (above > tools_.space.too_few_gpus()) found.next.push_back(with_spread(std::move(shape)));
}

void Examiner::list_orders(const Candidate& placement, Examination& found) const {
  const TrainingJob& job = tools_.trials.of(placement.draft, placement.ladder->front()).job;
  Candidate order = placement;
  for (const Plan& plan : tools_.space.orders(placement.draft)) {
    if (plan_fault(plan, job, tools_.space.stack())) continue;
    order.draft.plan = plan;
    found.add(order, Known::order, tools_.bounds.ordered(*order.layers, order.draft));
  }
}

void Examiner::list_fitting(Candidate order, Shardings which, Examination& found) const {
  const Fitting fitting = tools_.fitter.fit(order.draft, *order.ladder, which);
  found.fitting = static_cast<int>(fitting.plans.size());
  found.unfit = fitting.unfit;
  Candidate whole = order;
  for (const FittedPlan& fitted : fitting.plans) {
    whole.draft.plan = fitted.plan;
    whole.switches = fitted.switches;
    found.add(whole, Known::layers, tools_.bounds.of_plan(whole.draft, whole.switches));
  }
  if (which == Shardings::following || !fitting.has_others || (found.next.empty() && !exhaustive_)) return;
  // The other shardings recompute no less, so they can wait until the best of these has its turn.
  order.known = Known::leading_shardings;
  order.time = found.next.empty() ? never : std::ranges::min_element(found.next, {}, &Candidate::time)->time;
  found.next.push_back(std::move(order));
}

void Examiner::time_step(Candidate candidate, Seconds to_beat, Examination& found) const {
  const JobSetup& setup = tools_.trials.setup(tools_.trials.of(candidate.draft, candidate.switches));
  if (candidate.result) {
    found.answer = std::make_unique<FoundPlan>(FoundPlan{*candidate.result, setup.job});
    return;
  }
  const PlannedStep planned(setup, candidate.draft.plan);
  const StepModel& step = planned.model;
  if (candidate.known == Known::layers) {
    Seconds least = step.least_step_time() * chain_tolerance / tools_.bounds.fastest_gpu();
    if (least <= to_beat) {
      least = std::max(least, routed_step_time(step, tools_.routes, to_beat / drag_tolerance) * drag_tolerance);
    }
    found.add(std::move(candidate), step.plan().pipeline > 1 ? Known::routed : Known::scheduled, least);
  } else if (candidate.known == Known::routed) {
    found.add(std::move(candidate), Known::scheduled, scheduled_step_time(step, tools_.routes, to_beat));
  } else if (candidate.known == Known::scheduled) {
    if (auto quick = searched_step_if_quick(step)) return add_simulated(std::move(candidate), std::move(*quick), found);
    const Seconds sketched = sketched_step_time(step, to_beat / sketch_tolerance);
    found.add(std::move(candidate), Known::sketched, sketched * sketch_tolerance);
  } else if (candidate.known == Known::sketched) {
    add_simulated(std::move(candidate), searched_step(step), found);
  } else {
    // The search's own simulation affords less unfolding, so the plans are ranked by the time that the user will see.
    found.answer = std::make_unique<FoundPlan>(FoundPlan{simulate_step(step), setup.job});
  }
}

}  // namespace rackcast::training
