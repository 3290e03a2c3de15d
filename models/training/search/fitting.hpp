#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "models/training/launch/rules.hpp"
#include "models/training/search/switch_choice.hpp"

namespace rackcast::training {

// What a search must put up with to find any plan at all.
struct Allowances {
  bool offload = false;
  LaunchRules::Set waived = 0;  // rules that the user's own keys break
};

struct FittedPlan {
  Plan plan;
  Switches switches;
};

// The plan with each amount of recomputation that the request allows, in a few steps from the least to the most.
std::vector<Plan> growing_recomputation(const PlanSpace& space, const TrainingJob& job, Plan plan);

// Completes plans so that they start and fit in memory. Recomputation only adds time, so it takes the least that fits.
class Fitter {
 public:
  // Both must outlive it.
  Fitter(const PlanSpace& space, Trials& trials);

  // For an order of passes from the plan space: each sharding, with the fewest modules and with the fewest layers
  // recomputed. A later setting of the switches appears only where it can recompute less than the earlier ones.
  std::vector<FittedPlan> fit(const Draft& order, const SwitchLadder& ladder);

  // Sets the allowances to the fewest under which some plan fits, and returns whether any does.
  bool find_allowances();

  int unfit_plans() const { return unfit_; }
  // Of the plans that would start; infinite where there was none.
  Bytes least_memory() const { return least_memory_; }

 private:
  // How much the earlier settings of a ladder had to recompute, which a later one must beat.
  struct Needed {
    std::size_t module_sets = std::numeric_limits<std::size_t>::max();
    int layers_a_chunk = std::numeric_limits<int>::max();
  };

  bool any_fits();
  bool any_fits(int above, int most);  // GPUs
  std::vector<EnumSet<Offloaded>> offloads() const;
  void climb(const Draft& draft, const SwitchLadder& ladder, std::vector<FittedPlan>& found);
  bool starts(const Trial& trial, const Plan& plan);
  bool fits(const Trial& trial, const Plan& plan);
  std::optional<Plan> fewest_modules(const Trial& trial, Plan plan, Needed& needed);
  std::optional<Plan> fewest_layers(const Trial& trial, Plan plan, Needed& needed);

  const PlanSpace& space_;
  Trials& trials_;
  LaunchRules rules_;
  Allowances allowances_;
  bool may_keep_all_ = false, may_recompute_layers_ = false;
  std::vector<EnumSet<RecomputedModule>> module_sets_;  // each holds the one before
  int unfit_ = 0;
  Bytes least_memory_{std::numeric_limits<double>::infinity()};
  LaunchRules::Set fewest_broken_ = 0;  // by any plan that would not start
};

}  // namespace rackcast::training
