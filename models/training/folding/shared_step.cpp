#include "models/training/folding/shared_step.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "models/neighbours/shared_runs.hpp"

namespace rackcast::training {
namespace {

constexpr int fewest_moments = 2;
constexpr int rounds_to_settle = 8;
// Less than this share of a step is the rounding of events to nanoseconds.
constexpr double rounding_delay = 1e-6;

// Whether a pass that is one task holds a collective that `matters`.
template <class Matters>
bool folds_in(StepBuilder& builder, Matters matters) {
  const std::vector<Demand>& demands = builder.folding().transfers().demands();
  std::vector<bool> folded(demands.size());
  for (const TaskNote& note : builder.notes()) {
    for (const TaskNote::Folded& each : note.folded_in) folded[each.demand] = true;
  }
  for (std::size_t id = 0; id < demands.size(); ++id) {
    if (folded[id] && matters(demands[id])) return true;
  }
  return false;
}

// The mean over the moments, less the same graph alone on rates.
PartTimes delay_of(const StepGraph& graph, const StepModel& step, StepBuilder& builder, SharedRuns& runs,
                   Sampling sampling) {
  const auto parts_of = [&](const Execution& execution) {
    return attribute_time(graph, builder.notes(), execution, step.plan().pipeline > 1);
  };
  const PartTimes alone = parts_of(execute(graph.tasks, builder.folding().transfers().demands()));
  PartTimes delay;
  delay.add(alone, -1);
  for (int index = 0; index < sampling.moments; ++index) {
    const Execution execution = runs.run(graph.tasks, {index, sampling.moments}, alone.total() * sampling.coarseness);
    delay.add(parts_of(execution), 1.0 / sampling.moments);
  }
  for (Seconds& time : delay.times) {
    if (std::abs(time / alone.total()) < rounding_delay) time = {};
  }
  return delay;
}

}  // namespace

Added added_by_surroundings(const StepModel& step, StepBuilder& builder, Sampling sampling,
                            const Surroundings& network) {
  // Only a step that has been written knows its demands.
  builder.build(builder.micro_batches_within(0));
  const std::vector<Demand>& demands = builder.folding().transfers().demands();
  const Neighbourhood* around = sampling.moments > 0 ? neighbours_met(step.setup.options, demands) : nullptr;
  if (around == nullptr && !network.network) return {};

  const Links& links = step.setup.network.links();
  const bool cuts_passes = folds_in(builder, [&](const Demand& demand) {
    const auto on_fabric = [&](const LinkLoad& load) { return links.tier(load.link) >= Tier::node_leaf; };
    return network.network ? std::ranges::any_of(demand.loads, on_fabric) : around->meets(demand);
  });
  const std::int64_t count = step.share.micro_batches;
  // A model with queues costs by the simulated second, and not by the task.
  const double tasks = network.network ? 0 : sampling.tasks;
  // Ranks afford few micro-batches, too few for a crowded pipeline to settle, so there the moments give way first.
  const bool by_rank = builder.folding().level() == FoldLevel::rank;
  const double each = tasks / (by_rank ? fewest_moments : std::max(1, sampling.moments));
  const int simulated = by_rank && step.setup.options.every_rank ? static_cast<int>(count)
                                                                 : builder.micro_batches_within(each, cuts_passes);
  const StepGraph graph = builder.build(simulated, {.cut_passes = cuts_passes});
  const StepGraph recurring =
      simulated < count ? builder.build(simulated, {.cut_passes = cuts_passes, .recurring_only = true}) : StepGraph{};
  const auto affordable = static_cast<int>(tasks / static_cast<double>(graph.tasks.tasks.size()));
  sampling.moments = around == nullptr ? 1 : std::min(sampling.moments, std::max(fewest_moments, affordable));

  SharedRuns runs(around, demands, network);
  PartTimes added = delay_of(graph, step, builder, runs, sampling);
  if (simulated < count) {
    // Filling and draining the pipeline is delayed as that many more micro-batches would be.
    const double filling = (step.plan().pipeline - 1.0) / step.plan().virtual_stages;
    added.add(delay_of(recurring, step, builder, runs, sampling),
              static_cast<double>(count - simulated) / (simulated + filling));
  }
  // A delay can reorder transfers and so shorten one run a little, which no run of many steps would keep.
  if (!network.network && added.total().value <= 0) return {};
  const int stages = step.plan().pipeline;
  return {added, simulated < count && stages > 1 && simulated < rounds_to_settle * stages};
}

}  // namespace rackcast::training
