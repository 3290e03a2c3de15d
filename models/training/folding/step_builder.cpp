#include "models/training/folding/step_builder.hpp"

#include <algorithm>

namespace rackcast::training {
namespace {

// Passes stay whole while the sends that cross their collectives could slow them by less than this.
constexpr double negligible_contention = 0.002;

BlockKind main_layer(const Transformer& model) {
  return model.expert_layers() > 0 ? BlockKind::expert_layer : BlockKind::dense_layer;
}

}  // namespace

StepBuilder::StepBuilder(const StepModel& step, FoldLevel level, std::uint64_t hash_seed)
    : step_(step), folding_(step, level, hash_seed), tasks_(step, folding_), detail_(needed_detail()) {}

Detail StepBuilder::needed_detail() const {
  if (folding_.level() == FoldLevel::sketch) return Detail::blocks;
  if (folding_.level() == FoldLevel::rank || sends_slow_layers()) return Detail::every_segment;
  return data_meets_layers() ? Detail::segments : Detail::blocks;
}

bool StepBuilder::layers_cross_fabric() const {
  const int domain = step_.setup.network.interior().domain_size();
  const Plan& plan = step_.plan();
  return step_.setup.job.gpus > domain &&
         (domain % (plan.tensor * plan.context) != 0 || domain % (plan.expert * plan.expert_tensor) != 0);
}

bool StepBuilder::replicas_meet_in_layers() const {
  return step_.plan().expert * step_.plan().expert_tensor > 1 || layers_cross_fabric();
}

bool StepBuilder::data_meets_layers() const {
  const auto any = [&](std::initializer_list<Axis> axes, auto holds) {
    return std::ranges::any_of(axes, [&](Axis axis) { return holds(step_.shapes[axis]); });
  };
  return layers_cross_fabric() ||
         any({Axis::tensor, Axis::context, Axis::expert}, [](const GroupShape& shape) { return shape.through_host; }) ||
         any({Axis::shard, Axis::replica, Axis::expert_shard, Axis::expert_replica},
             [](const GroupShape& shape) { return shape.per_domain > 1; });
}

double StepBuilder::fabric_share_of_layers() {
  const BlockKind kind = main_layer(step_.setup.job.model);
  Seconds simulated;
  for (int unit = 0; unit < folding_.units(); ++unit) {
    simulated = std::max(simulated, tasks_.whole_block(unit, kind, true).fixed.seconds() * folding_.speed(unit));
  }
  return 1 - step_.blocks.least_time(kind, true) / simulated;
}

// Whether a layer's collectives share their links with pipeline sends, enough to matter.
bool StepBuilder::sends_slow_layers() const {
  const Plan& plan = step_.plan();
  if (folding_.level() == FoldLevel::replica && replicas_meet_in_layers()) return true;
  if (plan.pipeline == 1) return false;
  const int domain = step_.setup.network.interior().domain_size();
  const bool local_sends = step_.setup.job.gpus / plan.pipeline < domain;
  const BlockKind kind = main_layer(step_.setup.job.model);
  Seconds shared;
  for (const Segment& segment : step_.blocks.work(kind, true)) {
    if (!segment.exchange) continue;
    const AxisLayout layout = axis_layout(plan, segment.exchange->axis);
    if (local_sends || domain % (layout.size * layout.stride) != 0) shared += segment.estimate;
  }
  const Seconds pass = step_.least_pass_time(step_.chunks[step_.chunks.size() / 2], true);
  return shared / step_.blocks.least_time(kind, true) * (folding_.send(0, true).alone / pass) > negligible_contention;
}

double StepBuilder::tasks_per_micro_batch() const {
  return tasks_of_a_replica(detail_ == Detail::every_segment) * folding_.units() / step_.plan().pipeline;
}

double StepBuilder::tasks_per_micro_batch_by_replica() const {
  return tasks_of_a_replica(detail_ == Detail::every_segment || replicas_meet_in_layers()) * step_.plan().data;
}

double StepBuilder::tasks_per_micro_batch_by_rank() const {
  return tasks_of_a_replica(true) * step_.setup.job.gpus / step_.plan().pipeline;
}

double StepBuilder::tasks_of_a_replica(bool every_pass) const {
  const bool expanded = every_pass || step_.share.reduce_period == ShardPeriod::round;
  double tasks = 0;
  for (const Chunk& chunk : step_.chunks) {
    tasks += 4;
    for (const BlockKind kind : every_block) {
      const auto segments =
          static_cast<double>(step_.blocks.work(kind, true).size() + step_.blocks.work(kind, false).size());
      if (expanded) tasks += (detail_ == Detail::blocks && !every_pass ? 5 : 1.5 * segments) * block_count(chunk, kind);
    }
  }
  return tasks;
}

StepGraph StepBuilder::build(int micro_batches, bool with_marks) {
  const auto expected = static_cast<std::size_t>(tasks_per_micro_batch() * micro_batches);
  return write_step({step_, folding_, tasks_, detail_, micro_batches, with_marks, expected});
}

}  // namespace rackcast::training
