#include "models/training/step_timer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "models/training/memory.hpp"
#include "models/training/step_timeline.hpp"
#include "topologies/tier_loads.hpp"

namespace rackcast::training {
namespace {

// In tasks.
constexpr double most_unfolded_tasks = 40e6;
constexpr double tasks_for_a_searched_plan = 100e3;
constexpr double most_drawn_tasks = 200e3;
// Beyond this load from other replicas on a link, one replica no longer stands for all.
constexpr double crowded_link = 0.15;
// Replicas whose sends could lengthen the step by less than this, were they always to collide, stay folded.
constexpr double notable_stake = 0.04;
constexpr double notable_fabric_share = 0.2;

// The shorter of the two runs that a long step is extrapolated from; the longer has one more round.
std::int64_t short_run(const Plan& plan, std::int64_t micro_batches) {
  return std::int64_t{2} * plan.pipeline + micro_batches % plan.pipeline;
}

}  // namespace

void check_unfolded_size(const StepBuilder& builder, std::int64_t micro_batches) {
  const double tasks = builder.tasks_per_micro_batch() * static_cast<double>(micro_batches);
  if (tasks <= most_unfolded_tasks) return;
  refuse("workload", "",
         fmt::format("simulating every rank takes {:.0f} million tasks, and the limit is {:.0f}", tasks / 1e6,
                     most_unfolded_tasks / 1e6),
         "use fewer GPUs or a smaller global_batch");
}

StepTimer::StepTimer(const StepModel& step, std::uint64_t hash_seed, FoldLevel level, double affordable_tasks)
    : step_(step), hash_seed_(hash_seed), builder_(std::make_unique<StepBuilder>(step, level, hash_seed)) {
  const std::int64_t count = step.shard.micro_batches;
  const bool every_rank = level == FoldLevel::rank;
  if (every_rank) check_unfolded_size(*builder_, count);
  if (level == FoldLevel::stage) choose_folding(affordable_tasks);
  const std::int64_t shorter = short_run(step.plan(), count);
  const std::int64_t longer = shorter + step.plan().pipeline;
  // Unfolded replicas drift, and a trend from two short runs would magnify their noise.
  const bool drifts = builder_->folding().level() == FoldLevel::replica &&
                      builder_->tasks_per_micro_batch() * static_cast<double>(count) <= affordable_tasks;
  if (every_rank || drifts || count <= shorter + longer) {
    Run whole = run(count);
    parts_ = whole.parts;
    moved_ = std::move(whole.moved);
    return;
  }
  const Run first = run(shorter);
  const Run second = run(longer);
  const double rounds = static_cast<double>(count - longer) / step.plan().pipeline;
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

void StepTimer::choose_folding(double affordable_tasks) {
  const Folding& folding = builder_->folding();
  const double load = folding.neighbours_load();
  const bool uneven = !step_.setting.speeds.empty() && step_.plan().pipeline > 1 && step_.plan().data > 1;
  const bool collides = folding.collision_stake() > notable_stake;
  // Hashes and scattered nodes treat each replica's layers differently, and folding gives all the worst of each.
  const Network& network = step_.setting.network;
  const bool unlike = step_.plan().data > 1 &&
                      (network.hashes_flows() || network.cluster().placement == Placement::scattered) &&
                      builder_->fabric_share_of_layers() > notable_fabric_share;
  if (!collides && !uneven && !unlike) return;
  const std::int64_t count = step_.shard.micro_batches;
  const auto simulated =
      static_cast<double>(std::min(count, 2 * short_run(step_.plan(), count) + step_.plan().pipeline));
  const bool unfolds = builder_->tasks_per_micro_batch_by_replica() * simulated <= affordable_tasks;
  if (unfolds) builder_ = std::make_unique<StepBuilder>(step_, FoldLevel::replica, hash_seed_);
  // Even an unfolded replica runs the tensor groups of all its context ranks as one.
  const bool merges_groups = !unfolds || (step_.plan().tensor > 1 && step_.plan().context > 1);
  if (!unfolds && collides && load > crowded_link) {
    warnings_.push_back(
        fmt::format("other replicas' pipeline sends fill {:.0f}% of a shared link, where folding can be several "
                    "percent too fast; --every-rank simulates them all",
                    100 * std::min(1.0, load)));
  } else if (unlike && merges_groups) {
    warnings_.emplace_back(
        "the layers' collectives collide in the fabric, where folding can be several percent too slow; --every-rank "
        "simulates each group");
  }
}

StepTimer::Run StepTimer::run(std::int64_t micro_batches) {
  const StepGraph graph = builder_->build(static_cast<int>(micro_batches));
  Execution execution = execute(graph.tasks, builder_->folding().transfers().demands());
  for (const Task& task : graph.tasks.tasks) {
    for (const auto& [demand, bytes] : builder_->notes()[task.label].folded_in) execution.moved[demand] += bytes;
  }
  return {attribute_time(graph, builder_->notes(), execution, step_.plan().pipeline > 1), std::move(execution.moved)};
}

std::vector<TierLoad> StepTimer::tiers() const {
  return tier_loads(step_.setting.network.links(), builder_->folding().transfers().demands(), moved_, time());
}

Timeline StepTimer::timeline() {
  const std::int64_t count = step_.shard.micro_batches;
  const auto drawable = static_cast<std::int64_t>(most_drawn_tasks / builder_->tasks_per_micro_batch());
  const std::int64_t drawn = std::min(count, std::max(drawable, short_run(step_.plan(), count)));
  if (drawn < count)
    warnings_.push_back(fmt::format("the timeline shows a step of {} micro-batches, not all {}", drawn, count));
  const StepGraph graph = builder_->build(static_cast<int>(drawn), true);
  return draw_step(graph, builder_->notes(), builder_->folding());
}

Seconds typical_step_time(const StepModel& step, FoldLevel level, Seconds to_beat) {
  const std::vector<std::uint64_t> seeds =
      hash_seeds(step.setting.network, step.setting.options.seed, step.setting.job.gpus);
  std::vector<Seconds> times;
  std::size_t beaten = 0;
  for (const std::uint64_t seed : seeds) {
    times.push_back(StepTimer(step, seed, level, tasks_for_a_searched_plan / static_cast<double>(seeds.size())).time());
    if (times.back() > to_beat && ++beaten > seeds.size() / 2) return times.back();
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

TrainingResult simulate_plan(const Setting& setting, const Plan& plan) {
  const PlannedStep planned(setting, plan);
  const StepModel& step = planned.model;
  const TrainingJob& job = setting.job;
  std::vector<std::unique_ptr<StepTimer>> timers;
  for (const std::uint64_t seed : hash_seeds(setting.network, setting.options.seed, job.gpus)) {
    timers.push_back(std::make_unique<StepTimer>(step, seed, FoldLevel::stage));
  }
  std::ranges::stable_sort(timers, {}, [](const auto& timer) { return timer->time(); });
  TrainingResult result{.plan = step.plan(), .fastest = timers.front()->time(), .slowest = timers.back()->time()};
  std::unique_ptr<StepTimer> typical = std::move(timers[timers.size() / 2]);
  timers.clear();
  if (setting.options.every_rank) {
    const Seconds folded = typical->time();
    typical = std::make_unique<StepTimer>(step, typical->hash_seed(), FoldLevel::rank);
    result.fastest *= typical->time() / folded;
    result.slowest *= typical->time() / folded;
  }

  result.step_time = typical->time();
  for (int part = 0; part < part_count; ++part) {
    const Seconds time = typical->parts().times[part];
    if (time.value != 0) result.breakdown.push_back({std::string(part_name(static_cast<Part>(part))), time});
  }
  const Gpu& gpu = setting.operators.gpu();
  const double tokens = static_cast<double>(job.global_batch) * static_cast<double>(job.sequence_length);
  // Frozen weights need no gradient: two of a layer's three products remain.
  const Flops work = training_flops_per_token(job.model, job.sequence_length) * tokens * (job.lora ? 2.0 / 3 : 1);
  result.mfu = work / result.step_time / (peak_rate(gpu, job.precision) * job.gpus);
  result.busy_share = (typical->parts().kernels() + typical->parts()[Part::overlap_slowdown]) / result.step_time;
  result.memory = peak_memory(step.shard, step.chunks, gpu.memory);
  result.checkpoint_size = checkpoint_size(step.shard);
  result.tiers = typical->tiers();
  if (setting.options.record_timeline) result.timeline = typical->timeline();
  result.warnings = typical->warnings();
  if (!result.memory.fits) {
    const Bytes unit = gibibytes(1);
    result.warnings.push_back(fmt::format(
        "the plan does not fit in memory: it needs {:.1f} GiB, and {:.1f} of the GPU's {:.1f} are left beside the "
        "allocator, CUDA and NCCL",
        result.memory.peak() / unit, usable_memory(result.memory.capacity) / unit, result.memory.capacity / unit));
  }
  return result;
}

}  // namespace rackcast::training
