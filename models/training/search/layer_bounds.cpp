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

const LayerTimes& LayerBounds::times_of(const Plan& plan, const Switches& switches, int stage_gpus) {
  const Plan whole = on_one_stage(plan);
  Plan alike = whole;
  alike.pipeline = std::max(std::min(2, trials_.job().gpus), divide_up(trials_.job().gpus, rounded_stage(stage_gpus)));
  const auto [place, fresh] = times_.try_emplace({alike, switches});
  LayerTimes& times = place->second;
  if (!fresh) return times;

  const JobSetup& setup = trials_.setup(trials_.largest(switches));
  Plan single = whole;
  // The layout is cached by its count of micro-batches, which must not be zero.
  single.data = single.micro_batch = 1;
  const PipelineLayout& layout = setup.blueprint.layout(single);
  RankShare share(setup.blueprint, alike);
  share.micro_batches = 1;
  const Blocks blocks(setup, share, AxisShapes(setup, whole), layout.whole);
  layout.whole.each([&](Block block, int count) {
    if (block == Block::embedding()) return;
    BlockCounts one;
    one.add(block);
    const Blocks::Least least = blocks.least(one);
    const Seconds busy = least.forward + least.backward;
    times.blocks[block.index] = {least.forward, least.input_gradient, busy};
    times.model += busy * count;
    if (!block.is_layer()) return;
    times.quickest_layer = times.layers == 0 ? busy : std::min(times.quickest_layer, busy);
    times.layers += count;
  });
  return times;
}

const LayerTimes& LayerBounds::of_shape(const Plan& shape, const Switches& switches) {
  Plan plan = shape;
  // DualPipeV runs every kind of pass.
  if (space_.may_split_backward()) plan.schedule = PipelineSchedule::dualpipe_v;
  return times_of(plan, switches, smallest_stage(shape));
}

Seconds LayerBounds::spread(const LayerTimes& times, const Plan& shape, int gpus) {
  return times.model * (1.0 * shape.tensor * shape.context / shape.micro_batch / gpus);
}

Seconds LayerBounds::placed(const LayerTimes& times, const Draft& draft) {
  const int stages = draft.plan.pipeline;
  const int most_layers = divide_up(times.layers, stages);
  const Seconds busiest = std::max(times.model / stages, times.quickest_layer * most_layers);
  return busiest * static_cast<double>(draft.micro_batches());
}

Seconds LayerBounds::ordered(const LayerTimes& times, const Draft& draft, const PipelineLayout& layout) {
  const auto cost_of = [&](int chunk) {
    ChunkCost sum;
    layout.chunks[chunk].counts.each([&](Block block, int count) {
      const ChunkCost& one = times.blocks[block.index];
      sum = {sum.there + one.there * count, sum.back + one.back * count, sum.busy + one.busy * count};
    });
    return sum;
  };
  return busiest_stage_time(draft.plan, layout.schedule, static_cast<double>(draft.micro_batches()), cost_of);
}

Seconds LayerBounds::of_plan(const Draft& draft, const Switches& switches) {
  const Plan& plan = draft.plan;
  const Blueprint& blueprint = trials_.of(draft, switches).blueprint;
  const int stage_gpus = draft.gpus() / plan.pipeline;
  LayerTimes times = times_of(plan, switches, stage_gpus);
  if (plan.recompute_layers > 0) {
    Plan kept = plan;
    kept.recompute = Recompute::none;
    const LayerTimes& plain = times_of(kept, switches, stage_gpus);
    for (int index = 0; index < Block::most; ++index) {
      if (!Block{index}.recomputed()) times.blocks[index] = plain.blocks[index];
    }
  }
  return ordered(times, draft, blueprint.layout(plan));
}

}  // namespace rackcast::training
