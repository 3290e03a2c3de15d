#include "models/training/folding/step_builder.hpp"

#include <algorithm>

namespace rackcast::training {
namespace {

// Passes stay whole while the sends that cross their collectives could slow them by less than this.
constexpr double negligible_contention = 0.002;

}  // namespace

StepBuilder::StepBuilder(const StepModel& step, FoldLevel level, std::uint64_t hash_seed)
    : step_(step), folding_(step, level, hash_seed), tasks_(step, folding_), detail_(needed_detail()) {}

Detail StepBuilder::needed_detail() const {
  if (folding_.level() < FoldLevel::stage) return Detail::blocks;
  if (folding_.level() == FoldLevel::rank || sends_slow_layers()) return Detail::every_segment;
  return data_meets_layers() ? Detail::segments : Detail::blocks;
}

bool StepBuilder::layers_cross_fabric() const {
  const Plan& plan = step_.plan();
  for (int kind = 0; kind < step_.kinds(); ++kind) {
    const int domain = step_.kind(kind).setup.network.interior().domain_size();
    if (step_.setup.job.gpus > domain &&
        (domain % (plan.tensor * plan.context) != 0 || domain % (plan.expert * plan.expert_tensor) != 0)) {
      return true;
    }
  }
  return false;
}

bool StepBuilder::replicas_meet_in_layers() const {
  return step_.plan().expert * step_.plan().expert_tensor > 1 || layers_cross_fabric();
}

bool StepBuilder::data_meets_layers() const {
  const auto any = [&](std::initializer_list<Axis> axes, auto holds) {
    return std::ranges::any_of(axes, [&](Axis axis) {
      return holds(step_.shapes[axis]) ||
             std::ranges::any_of(step_.later_kinds, [&](const StageKind& kind) { return holds(kind.shapes[axis]); });
    });
  };
  return layers_cross_fabric() ||
         any({Axis::tensor, Axis::context, Axis::expert}, [](const GroupShape& shape) { return shape.through_host; }) ||
         any({Axis::shard, Axis::replica, Axis::expert_shard, Axis::expert_replica},
             [](const GroupShape& shape) { return shape.per_domain > 1; });
}

double StepBuilder::fabric_share_of_layers() {
  const Block layer = step_.main_layer();
  double least = 1;
  for (int unit = 0; unit < folding_.units(); ++unit) {
    const Seconds simulated = tasks_.whole_block(unit, layer, {}).fixed.seconds() * folding_.speed(unit);
    const double share = step_.on(folding_.stage_of(unit)).blocks.least_time(layer, {}) / simulated;
    least = unit == 0 ? share : std::min(least, share);
  }
  return 1 - least;
}

// Whether a layer's collectives share their links with pipeline sends, enough to matter.
bool StepBuilder::sends_slow_layers() const {
  const Plan& plan = step_.plan();
  if (folding_.level() == FoldLevel::replica && replicas_meet_in_layers()) return true;
  if (plan.pipeline == 1) return false;
  const int domain = step_.setup.network.interior().domain_size();
  const bool local_sends = stage_stride(plan) < domain;
  const Block layer = step_.main_layer();
  Seconds shared;
  for (const Segment& segment : step_.blocks.work(layer, {})) {
    if (!segment.exchange) continue;
    const AxisLayout layout = axis_layout(plan, segment.exchange->axis);
    if (local_sends || domain % (layout.size * layout.stride) != 0) shared += segment.estimate;
  }
  const Seconds pass =
      step_.pass_gap() + step_.blocks.least(step_.layout.chunks[step_.layout.chunks.size() / 2].counts).forward;
  return shared / step_.blocks.least_time(layer, {}) * (folding_.send(0, Heading::up).alone / pass) >
         negligible_contention;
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
  double tasks = 4.0 * static_cast<double>(step_.layout.chunks.size());
  if (!expanded) return tasks;
  step_.layout.whole.each([&](Block block, int count) {
    const auto segments = static_cast<double>(step_.blocks.work(block, {Phase::forward}).size() +
                                              step_.blocks.work(block, {Phase::backward}).size());
    tasks += (detail_ == Detail::blocks && !every_pass ? 5 : 1.5 * segments) * count;
  });
  return tasks;
}

int StepBuilder::micro_batches_within(double tasks, bool cut_passes) const {
  const std::int64_t count = step_.share.micro_batches;
  const int stages = step_.plan().pipeline;
  const double each = cut_passes ? tasks_of_a_replica(true) * folding_.units() / stages : tasks_per_micro_batch();
  const std::int64_t affordable = static_cast<std::int64_t>(tasks / each) / stages * stages + count % stages;
  return static_cast<int>(std::min(count, std::max(affordable, short_run(step_.plan(), count))));
}

StepGraph StepBuilder::build(int micro_batches, Variation variation) {
  const auto expected = static_cast<std::size_t>(tasks_per_micro_batch() * micro_batches);
  return write_step({step_, folding_, tasks_, detail_, micro_batches, variation, expected});
}

}  // namespace rackcast::training
