#pragma once

#include <limits>
#include <memory>
#include <vector>

#include "models/training/search/fitting.hpp"
#include "models/training/search/layer_bounds.hpp"
#include "models/training/search/route_book.hpp"

namespace rackcast::training {

// What a search works with. Any number of threads may use them at once.
struct SearchTools {
  const PlanSpace& space;
  const Trials& trials;
  const Fitter& fitter;
  const LayerBounds& bounds;
  const RouteBook& routes;
};

constexpr Seconds never{std::numeric_limits<double>::infinity()};

// How much is known of a candidate. The first four are branches of the plan space, and the rest whole plans. Each is
// dearer to work out than the last, and all before `simulated` give lower bounds.
enum class Known { shape, placement, order, leading_shardings, layers, routed, scheduled, sketched, simulated };
constexpr int known_count = static_cast<int>(Known::simulated) + 1;

struct Candidate {
  Known known = Known::shape;
  Draft draft;
  Seconds time;  // for one sequence, so that batches compare
  const SwitchLadder* ladder = nullptr;
  const LayerTimes* layers = nullptr;
  int most_gpus = 0;  // of a shape: the size down from which its placements are still to be listed
  Switches switches{};
  std::shared_ptr<const TrainingResult> result{};  // see SearchedStep
};

// What a closer look at a candidate finds.
struct Examination {
  std::vector<Candidate> next;
  int fitting = 0, unfit = 0;
  std::unique_ptr<FoundPlan> answer;

  // `step` is a bound on the whole step.
  void add(Candidate candidate, Known known, Seconds step);
};

// Takes one closer look at a candidate, on any thread.
class Examiner {
 public:
  // An `exhaustive` one takes no short cut.
  Examiner(const SearchTools& tools, bool exhaustive) : tools_(tools), exhaustive_(exhaustive) {}

  Candidate open(const Plan& shape, const SwitchLadder& ladder) const;
  // Once a bound is sure to exceed `to_beat`, any that does will serve.
  Examination look_closer(const Candidate& candidate, Seconds to_beat) const;

 private:
  Candidate with_spread(Candidate shape) const;
  void list_placements(Candidate shape, Examination& found) const;
  void list_orders(const Candidate& placement, Examination& found) const;
  void list_fitting(Candidate order, Shardings which, Examination& found) const;
  void time_step(Candidate candidate, Seconds to_beat, Examination& found) const;

  const SearchTools& tools_;
  bool exhaustive_;
};

}  // namespace rackcast::training
