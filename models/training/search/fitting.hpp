#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "models/training/launch/rules.hpp"
#include "models/training/memory/activations.hpp"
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

// A `following` sharding needs no less memory than some `leading` one, and breaks no fewer rules. So its plans
// recompute no less, and none fits unless a leading one does.
enum class Shardings { leading, following };

// What came of completing an order of passes.
struct Fitting {
  std::vector<FittedPlan> plans;
  int unfit = 0;
  bool has_others = false;                                      // whether there are shardings of the other kind
  Bytes least_memory{std::numeric_limits<double>::infinity()};  // of the plans that would start
  LaunchRules::Set fewest_broken = 0;                           // by any plan that would not
};

// The plan with each amount of recomputation that the request allows, in a few steps from the least to the most.
std::vector<Plan> growing_recomputation(const PlanSpace& space, const TrainingJob& job, Plan plan);

// Completes plans so that they start and fit in memory. Recomputation only adds time, so it takes the least that fits.
class Fitter {
 public:
  // Both must outlive it.
  Fitter(const PlanSpace& space, const Trials& trials);

  // For an order of passes from the plan space: each such sharding, with the fewest modules and with the fewest layers
  // recomputed. A later setting of the switches appears only where it can recompute less than the earlier ones.
  Fitting fit(const Draft& order, const SwitchLadder& ladder, Shardings which) const;

  // Sets the allowances to the fewest under which some plan fits, and returns whether any does.
  bool find_allowances();

  // Of the plans that it tried for those, and that would start; infinite where there was none.
  Bytes least_memory() const { return least_memory_; }

 private:
  // How much the earlier settings of a ladder had to recompute, which a later one must beat.
  struct Needed {
    std::size_t module_sets = std::numeric_limits<std::size_t>::max();
    int layers_a_chunk = std::numeric_limits<int>::max();
    bool refused = false;  // whether a rule of the trainer's barred some recomputation under the last setting
  };

  bool any_fits();
  bool any_fits(int above, int most);  // GPUs
  std::vector<EnumSet<Offloaded>> offloads() const;
  void climb(const Draft& draft, const SwitchLadder& ladder, Fitting& found) const;
  bool starts(const Trial& trial, const Plan& plan, Fitting& found) const;
  TrainingMemory weigh(const Trial& trial, const RankShare& share, Fitting& found) const;
  // Recomputation has no bearing on a rank's share, so these change only the plan in it.
  std::optional<Plan> fewest_modules(const Trial& trial, RankShare share, Needed& needed, Fitting& found) const;
  // `unaided` is the peak without recomputation, if that is known.
  std::optional<Plan> fewest_layers(const Trial& trial, RankShare share, std::optional<Bytes> unaided, Needed& needed,
                                    Fitting& found) const;

  const PlanSpace& space_;
  const Trials& trials_;
  LaunchRules rules_;
  Allowances allowances_;
  bool may_keep_all_ = false, may_recompute_layers_ = false;
  std::vector<EnumSet<RecomputedModule>> module_sets_;  // each holds the one before
  Memo<11, std::vector<LayerActivations>> activations_;
  Bytes least_memory_{std::numeric_limits<double>::infinity()};
  LaunchRules::Set fewest_broken_ = 0;  // by any plan that would not start
};

}  // namespace rackcast::training
