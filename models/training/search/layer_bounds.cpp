#include "models/training/search/layer_bounds.hpp"

#include <algorithm>
#include <numeric>

#include "models/training/work/blocks.hpp"
#include "sim/arithmetic.hpp"

namespace rackcast::training {
namespace {

// A larger stage has more GPUs to wait for. Sizes share the times of the power of eight below them.
int rounded_stage(int gpus) {
  int size = 1;
  while (size <= gpus / 8) size *= 8;
  return size;
}

int smallest_stage(const Plan& plan) { return std::lcm(plan.tensor * plan.context, plan.expert * plan.expert_tensor); }

// The whole model on one smallest stage, with every key that cannot make a layer quicker set one way.
Plan on_one_stage(Plan plan) {
  plan.pipeline = plan.virtual_stages = plan.shard_group = 1;
  plan.data = smallest_stage(plan) / plan.tensor / plan.context;
  plan.zero = plan.recompute_layers = 0;
  plan.overlap_data = false;
  plan.rank_order = RankOrder::data_first;
  plan.offload = {};
  return plan;
}

}  // namespace

LayerBounds::LayerBounds(const Trials& trials, bool may_split_backward)
    : trials_(trials), may_split_backward_(may_split_backward) {
  for (const double speed : trials.setup().speeds) fastest_gpu_ = std::max(fastest_gpu_, speed);
}

const LayerTimes& LayerBounds::times_of(const Plan& plan, const Switches& switches, int stage_gpus) const {
  const int gpus = trials_.job().gpus;
  const int stages = std::max(std::min(2, gpus), divide_up(gpus, rounded_stage(stage_gpus)));
  const auto number = [](auto value) { return static_cast<std::int64_t>(value); };
  // Every key that `on_one_stage` leaves alone.
  return times_.of(
      {plan.tensor, plan.context, plan.expert, plan.expert_tensor, plan.micro_batch, number(plan.recompute),
       plan.recompute_modules.bits(), number(plan.sequence_parallel), number(plan.overlap_tensor),
       number(plan.schedule), number(plan.overlap_experts), number(plan.context_exchange), stages, switches.number()},
      [&] {
        const Plan whole = on_one_stage(plan);
        Plan alike = whole;
        alike.pipeline = stages;
        return time_layers(whole, alike, switches);
      });
}

LayerTimes LayerBounds::time_layers(const Plan& whole, const Plan& alike, const Switches& switches) const {
  const JobSetup& setup = trials_.setup(trials_.largest(switches));
  BlockCounts timed = setup.blueprint.long_layout(whole).whole;
  timed.remove(Block::embedding());
  RankShare share(setup.blueprint, alike);
  share.micro_batches = 1;
  const Blocks blocks(setup, share, AxisShapes(setup, whole), timed);
  LayerTimes times;
  timed.each([&](Block block, int count) {
    const Blocks::Least& least = blocks.least(block);
    const Seconds busy = least.forward + least.backward;
    times.blocks[block.index] = {least.forward, least.input_gradient, busy};
    times.kernels[block.index] = blocks.least_kernels(block);
    times.model += busy * count;
    if (!block.is_layer()) return;
    times.quickest_layer = times.layers == 0 ? busy : std::min(times.quickest_layer, busy);
    times.layers += count;
  });
  return times;
}

const LayerTimes& LayerBounds::of_shape(const Plan& shape, const Switches& switches) const {
  Plan plan = shape;
  // DualPipeV runs every kind of pass.
  if (may_split_backward_) plan.schedule = PipelineSchedule::dualpipe_v;
  return times_of(plan, switches, smallest_stage(shape));
}

Seconds LayerBounds::spread(const LayerTimes& times, const Plan& shape, int gpus) const {
  return times.model * (1.0 * shape.tensor * shape.context / shape.micro_batch / gpus) / fastest_gpu_;
}

Seconds LayerBounds::placed(const LayerTimes& times, const Draft& draft) const {
  const int stages = draft.plan.pipeline;
  const int most_layers = divide_up(times.layers, stages);
  const Seconds busiest = std::max(times.model / stages, times.quickest_layer * most_layers);
  return busiest * static_cast<double>(draft.micro_batches()) / fastest_gpu_;
}

const std::vector<double>& LayerBounds::stretches(const Draft& draft) const {
  const Plan& plan = draft.plan;
  const int gpus = draft.gpus();
  const JobSetup& setup = trials_.setup();
  return stretches_.of({gpus, plan.pipeline, setup.speeds.empty() ? 1 : plan.tensor * plan.context}, [&] {
    const std::vector<double>& speeds = speeds_.of(
        {gpus}, [&] { return straggler_speeds(setup.network.cluster().stragglers, gpus, setup.options.seed); });
    std::vector<double> all = speeds.empty() ? std::vector(plan.pipeline, 1.0) : stage_speeds(speeds, plan, false);
    for (int stage = 0; stage < plan.pipeline; ++stage) {
      all[stage] = (1 + setup.further_lag(gpus, plan.pipeline, stage)) / all[stage];
    }
    return all;
  });
}

Seconds LayerBounds::ordered(const LayerTimes& kept, const LayerTimes& recomputed, const Draft& draft) const {
  const PipelineLayout& layout = trials_.blueprint().long_layout(draft.plan);
  const std::vector<double>& by_stage = stretches(draft);
  const auto cost_of = [&](int chunk) {
    ChunkCost sum;
    Seconds kernels;
    layout.chunks[chunk].counts.each([&](Block block, int count) {
      const LayerTimes& times = block.recomputed() ? recomputed : kept;
      const ChunkCost& one = times.blocks[block.index];
      sum = {sum.there + one.there * count, sum.back + one.back * count, sum.busy + one.busy * count};
      kernels += times.kernels[block.index] * count;
    });
    const double stretch = by_stage[layout.schedule.stage_of(chunk)];
    if (stretch < 1) return ChunkCost{sum.there * stretch, sum.back * stretch, sum.busy * stretch};
    return ChunkCost{sum.there, sum.back, sum.busy + kernels * (stretch - 1)};
  };
  return busiest_stage_time(draft.plan, layout.schedule, static_cast<double>(draft.micro_batches()), cost_of);
}

Seconds LayerBounds::of_plan(const Draft& draft, const Switches& switches) const {
  const int stage_gpus = draft.gpus() / draft.plan.pipeline;
  const LayerTimes& own = times_of(draft.plan, switches, stage_gpus);
  if (draft.plan.recompute_layers == 0) return ordered(own, draft);
  Plan kept = draft.plan;
  kept.recompute = Recompute::none;
  return ordered(times_of(kept, switches, stage_gpus), own, draft);
}

}  // namespace rackcast::training
