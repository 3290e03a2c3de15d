#include "models/training/folding/step_timer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/neighbours/neighbourhood.hpp"
#include "models/training/step/step_timeline.hpp"
#include "topologies/routing/tier_loads.hpp"

namespace rackcast::training {
namespace {

// In tasks.
constexpr double most_unfolded_tasks = 40e6;
constexpr double most_drawn_tasks = 200e3;
// Beyond this load from other replicas on a link, one replica no longer stands for all.
constexpr double crowded_link = 0.15;
// Replicas whose sends could lengthen the step by less than this, were they always to collide, stay folded.
constexpr double notable_stake = 0.02;
constexpr double notable_fabric_share = 0.1;

// The micro-batches that an extrapolation simulates: a short run, and one that is a round longer.
std::int64_t both_runs(const Plan& plan, std::int64_t micro_batches) {
  return 2 * short_run(plan, micro_batches) + plan.pipeline;
}

bool treats_paths_unlike(const StepModel& step) {
  const Allocation& network = step.setup.network;
  return network.hashes_flows() || network.cluster().placement == Placement::scattered;
}

// Hashes and scattered nodes treat each replica's layers differently, and folding gives them all the worst of each.
bool treats_replicas_unlike(const StepModel& step) { return step.plan().data > 1 && treats_paths_unlike(step); }

Seconds layer_waits(const PartTimes& parts) {
  return parts[Part::tensor_parallel] + parts[Part::context_parallel] + parts[Part::expert_parallel];
}

// How long a mean GPU waits for its layers' collectives where nothing collides.
Seconds least_layer_traffic(const StepModel& step) {
  Seconds total;
  const auto add = [&](const Blocks& blocks, const BlockCounts& counts) {
    counts.each([&](Block block, int count) {
      for (const PassKind kind : {PassKind{Phase::forward}, PassKind{Phase::backward}}) {
        PartTimes own;
        for (const Segment& segment : blocks.work(block, kind)) own.add(segment.kernels);
        total += (blocks.least_time(block, kind) - own.kernels() - own[Part::host] - own[Part::slowest_gpu]) * count;
      }
    });
  };
  if (step.kinds() == 1) add(step.blocks, step.layout.whole);
  for (int stage = 0; step.kinds() > 1 && stage < step.plan().pipeline; ++stage) {
    add(step.on(stage).blocks, step.layout.stages[stage]);
  }
  return total * static_cast<double>(step.share.micro_batches) / step.plan().pipeline;
}

}  // namespace

void check_unfolded_size(const StepBuilder& builder, std::int64_t micro_batches) {
  const double tasks = builder.tasks_per_micro_batch() * static_cast<double>(micro_batches);
  if (tasks <= most_unfolded_tasks) return;
  refuse("workload", "",
         fmt::format("simulating every rank takes {:.0f} million tasks, and the limit is {:.0f} million", tasks / 1e6,
                     most_unfolded_tasks / 1e6),
         "use fewer GPUs or a smaller global_batch");
}

bool wants_unfolding(const StepModel& step, StepBuilder& folded) {
  const bool uneven = !step.setup.speeds.empty() && step.plan().data > 1;
  const bool unlike = treats_replicas_unlike(step) && folded.fabric_share_of_layers() > notable_fabric_share;
  return uneven || unlike || folded.folding().collision_stake() > notable_stake;
}

StepTimer::StepTimer(const StepModel& step, std::uint64_t hash_seed, FoldLevel level, Effort effort)
    : StepTimer(step, hash_seed, std::make_shared<StepBuilder>(step, level, hash_seed), effort) {}

StepTimer::StepTimer(const StepModel& step, std::uint64_t hash_seed, std::shared_ptr<StepBuilder> builder,
                     Effort effort)
    : step_(step), hash_seed_(hash_seed), effort_(effort), builder_(std::move(builder)), shared_builder_(builder_) {
  const FoldLevel level = builder_->folding().level();
  const std::int64_t count = step.share.micro_batches;
  if (level == FoldLevel::rank) check_unfolded_size(*builder_, count);
  if (level == FoldLevel::stage) choose_folding();
  simulate();
  if (level == FoldLevel::stage) unfold_further();
  alone_ = parts_;
  if (effort.sampling.moments > 0 && step.setup.options.neighbours) meet_neighbours();
}

bool StepTimer::serves(const Effort& more) const {
  if (step_.setup.options.neighbours || least_refused_ <= more.affordable_tasks) return false;
  if (more.unfolds_ranks && collisions_differ_by_rank()) return false;
  return !builder_->folding().folds_replicas() || layers_hold_up_data(more) == layers_hold_up_data(effort_);
}

bool StepTimer::affords(double tasks) {
  if (tasks <= effort_.affordable_tasks) return true;
  least_refused_ = std::min(least_refused_, tasks);
  return false;
}

void StepTimer::unfold_further() {
  if (builder_->folding().folds_replicas() && layers_hold_up_data(effort_) && unfold()) {
    simulate();
  }
  if (effort_.unfolds_ranks && collisions_differ_by_rank() && unfold_ranks()) {
    simulate();
  } else {
    warn_of_merged_groups();
  }
}

void StepTimer::simulate() {
  if (!runs_whole()) {
    extrapolate();
    return;
  }
  Run whole = run(step_.share.micro_batches);
  parts_ = whole.parts;
  moved_ = std::move(whole.moved);
}

// Folded, all groups of a stage wait whenever a neighbour holds up any one of them. But each unfolded unit makes more
// sets of running transfers to solve for, so only a small job affords that.
void StepTimer::meet_neighbours() {
  const auto delay = [&] { return 1 - alone_.total() / time(); };
  const auto by_rank = [&] { return shared_builder_->folding().level() == FoldLevel::rank; };
  bool unsettled = add_surroundings({});
  if (!by_rank() && effort_.unfolds_ranks && delay() > effort_.notable_data_wait) {
    auto ranks = std::make_shared<StepBuilder>(step_, FoldLevel::rank, hash_seed_);
    if (ranks->tasks_per_micro_batch() * ranks->micro_batches_within(0) <= effort_.sampling.tasks / 2) {
      shared_builder_ = std::move(ranks);
      unsettled = add_surroundings({});
    }
  }
  if (delay() <= notable_fabric_share / 2) return;
  if (!by_rank()) {
    warnings_.emplace_back(
        "folded, a stage waits whenever the neighbours hold up any of its groups, which can overstate what they cost; "
        "--every-rank simulates each group");
  } else if (unsettled) {
    warnings_.emplace_back(
        "what the neighbours cost is scaled up from a few rounds of micro-batches, and can be several percent off; "
        "--every-rank simulates them all");
  }
}

void StepTimer::move_to(const Surroundings& network) {
  if (network.network) add_surroundings(network);
}

bool StepTimer::add_surroundings(const Surroundings& network) {
  parts_ = alone_;
  const auto [added, unsettled] = added_by_surroundings(step_, *shared_builder_, effort_.sampling, network);
  if (added.total().value == 0) return false;
  // A part that shrinks in a shortened step may, scaled up, fall below nothing.
  const Seconds total = alone_.total() + added.total();
  for (int part = 0; part < part_count; ++part) {
    parts_.times[part] = std::max(Seconds{}, alone_.times[part] + added.times[part]);
  }
  const double scale = total / parts_.total();
  for (Seconds& time : parts_.times) time *= scale;
  return unsettled;
}

// A data-parallel call slows whenever any replica's layer uses its links, which is more often once they have drifted.
bool StepTimer::layers_hold_up_data(const Effort& effort) const {
  return step_.plan().data > 1 && step_.plan().overlap_data && builder_->data_meets_layers() &&
         std::min(parts_[Part::data_parallel], layer_waits(parts_)) > time() * effort.notable_data_wait;
}

// A unit's groups advance in lock step, at the pace of the one with the worst path.
bool StepTimer::collisions_differ_by_rank() const {
  const Seconds waits =
      parts_[Part::data_parallel] + parts_[Part::pipeline_sends] + layer_waits(parts_) - least_layer_traffic(step_);
  return treats_paths_unlike(step_) && waits > time() * notable_fabric_share / 2;
}

bool StepTimer::unfold() {
  const std::int64_t count = step_.share.micro_batches;
  const auto simulated = static_cast<double>(std::min(count, both_runs(step_.plan(), count)));
  if (!affords(builder_->tasks_per_micro_batch_by_replica() * simulated)) return false;
  builder_ = std::make_shared<StepBuilder>(step_, FoldLevel::replica, hash_seed_);
  return true;
}

bool StepTimer::unfold_ranks() {
  const auto count = static_cast<double>(step_.share.micro_batches);
  if (!affords(builder_->tasks_per_micro_batch_by_rank() * count)) return false;
  builder_ = std::make_shared<StepBuilder>(step_, FoldLevel::rank, hash_seed_);
  return true;
}

bool StepTimer::runs_whole() {
  const Plan& plan = step_.plan();
  const std::int64_t count = step_.share.micro_batches;
  const FoldLevel level = builder_->folding().level();
  if (level == FoldLevel::rank || count <= both_runs(plan, count)) return true;
  const double tasks = builder_->tasks_per_micro_batch() * static_cast<double>(count);
  // Unfolded replicas drift, and a trend from two short runs would magnify their noise.
  if (level == FoldLevel::replica) return affords(tasks);
  // Where sends and data-parallel calls meet, a pipeline can take many rounds to settle.
  return level == FoldLevel::stage && plan.pipeline > 1 && step_.share.reduce_period == ShardPeriod::round &&
         affords(10 * tasks);
}

void StepTimer::extrapolate() {
  const std::int64_t count = step_.share.micro_batches;
  const std::int64_t shorter = short_run(step_.plan(), count);
  const std::int64_t longer = shorter + step_.plan().pipeline;
  const Run first = run(shorter);
  const Run second = run(longer);
  const double rounds = static_cast<double>(count - longer) / step_.plan().pipeline;
  const Seconds total = second.parts.total() + (second.parts.total() - first.parts.total()) * rounds;
  // Time can shift between parts as the pipeline settles; none may run below nothing for it.
  for (int part = 0; part < part_count; ++part) {
    const Seconds gain = second.parts.times[part] - first.parts.times[part];
    parts_.times[part] = second.parts.times[part] + std::max(Seconds{}, gain) * rounds;
  }
  const double scale = total / parts_.total();
  for (Seconds& time : parts_.times) time *= scale;
  moved_ = second.moved;
  for (std::size_t id = 0; id < first.moved.size(); ++id) moved_[id] += (second.moved[id] - first.moved[id]) * rounds;
}

void StepTimer::choose_folding() {
  const Folding& folding = builder_->folding();
  const double load = folding.replicas_load();
  const bool collides = folding.collision_stake() > notable_stake;
  if (!wants_unfolding(step_, *builder_)) return;
  if (!unfold() && collides && load > crowded_link) {
    warnings_.push_back(fmt::format(
        "other replicas' pipeline sends fill {:.0f}% of a shared link, so that the step may be up to {:.0f}% "
        "longer than folding gives; --every-rank simulates them all",
        100 * std::min(1.0, load), std::ceil(100 * folding.collision_stake())));
  }
}

void StepTimer::warn_of_merged_groups() {
  const Plan& plan = step_.plan();
  // Even an unfolded replica runs as one the tensor groups of its context or expert ranks.
  const bool merged = builder_->folding().folds_replicas() || (plan.tensor > 1 && plan.context * plan.expert > 1);
  if (!merged || !treats_replicas_unlike(step_)) return;
  // Folded, every group meets the worst of the collisions. At best, none meets any.
  const double collisions = (layer_waits(parts_) - least_layer_traffic(step_)) / time();
  if (collisions < notable_fabric_share / 2) return;
  warnings_.push_back(
      fmt::format("the layers' collectives collide in the fabric, so that the step may be up to {:.0f}% shorter than "
                  "folding gives; --every-rank simulates each group",
                  std::ceil(100 * collisions)));
}

StepTimer::Run StepTimer::run(std::int64_t micro_batches) {
  const StepGraph graph = builder_->build(static_cast<int>(micro_batches));
  Execution execution = execute(graph.tasks, builder_->folding().transfers().demands());
  for (const Task& task : graph.tasks.tasks) {
    for (const TaskNote::Folded& folded : builder_->notes()[task.label].folded_in) {
      execution.moved[folded.demand] += folded.bytes;
    }
  }
  return {attribute_time(graph, builder_->notes(), execution, step_.plan().pipeline > 1), std::move(execution.moved)};
}

std::vector<TierLoad> StepTimer::tiers() const {
  const std::vector<Demand>& demands = builder_->folding().transfers().demands();
  std::vector<TierLoad> loads = tier_loads(step_.setup.network.links(), demands, moved_, time());
  if (const Neighbourhood* around = neighbours_met(step_.setup.options, demands)) {
    around->add_loads(loads, demands, moved_);
  }
  return loads;
}

Timeline StepTimer::timeline() {
  const std::int64_t count = step_.share.micro_batches;
  const Neighbourhood* around = neighbours_met(step_.setup.options, builder_->folding().transfers().demands());
  const bool cut = around != nullptr && layer_waits(parts_) > layer_waits(alone_);
  const auto drawable = static_cast<std::int64_t>(most_drawn_tasks / builder_->tasks_per_micro_batch());
  const std::int64_t drawn = cut ? builder_->micro_batches_within(most_drawn_tasks, true)
                                 : std::min(count, std::max(drawable, short_run(step_.plan(), count)));
  if (drawn < count) {
    warnings_.push_back(fmt::format("the timeline shows a step of {} micro-batches, not all {}", drawn, count));
  }
  const StepGraph graph = builder_->build(static_cast<int>(drawn), {.with_marks = true, .cut_passes = cut});
  return draw_step(graph, builder_->notes(), builder_->folding(), step_.setup.options.every_rank,
                   around != nullptr ? around->surroundings({}, {}, time()) : Surroundings{});
}

}  // namespace rackcast::training
