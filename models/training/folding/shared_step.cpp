#include "models/training/folding/shared_step.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "models/neighbours/shared_runs.hpp"

namespace rackcast::training {
namespace {

constexpr int fewest_moments = 2;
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

bool recurs_with_micro_batches(const StepModel& step, Part part) {
  const bool in_rounds =
      step.share.reduce_period == ShardPeriod::round || step.share.gather_period == ShardPeriod::round;
  return in_rounds || (part != Part::data_parallel && part != Part::overlap_slowdown);
}

}  // namespace

PartTimes added_by_surroundings(const StepModel& step, StepBuilder& builder, Sampling sampling,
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
  const int simulated = step.setup.options.every_rank && builder.folding().level() == FoldLevel::rank
                            ? static_cast<int>(count)
                            : builder.micro_batches_within(tasks / std::max(1, sampling.moments), cuts_passes);
  const StepGraph graph = builder.build(simulated, false, cuts_passes);
  const auto affordable = static_cast<int>(tasks / static_cast<double>(graph.tasks.tasks.size()));
  const int moments = around == nullptr ? 1 : std::min(sampling.moments, std::max(fewest_moments, affordable));

  const auto parts_of = [&](const Execution& execution) {
    return attribute_time(graph, builder.notes(), execution, step.plan().pipeline > 1);
  };
  const PartTimes alone = parts_of(execute(graph.tasks, demands));
  PartTimes added;
  added.add(alone, -1);
  SharedRuns runs(around, demands, network);
  for (int index = 0; index < moments; ++index) {
    added.add(parts_of(runs.run(graph.tasks, {index, moments}, alone.total() * sampling.coarseness)), 1.0 / moments);
  }
  for (int part = 0; part < part_count; ++part) {
    Seconds& time = added.times[part];
    if (std::abs(time / alone.total()) < rounding_delay) time = {};
    if (recurs_with_micro_batches(step, static_cast<Part>(part))) time *= static_cast<double>(count) / simulated;
  }
  // A delay can reorder transfers and so shorten one run a little, which no run of many steps would keep.
  return network.network || added.total().value > 0 ? added : PartTimes{};
}

}  // namespace rackcast::training
