#include "models/training/step/step_model.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "models/training/schedule/busiest_stage.hpp"
#include "models/training/step/site_bound.hpp"
#include "models/training/work/optimizer.hpp"

namespace rackcast::training {
namespace {

void add_exchange(std::vector<Exchange>& all, const AxisShapes& shapes, Axis axis, Operation operation, double bytes) {
  if (shapes[axis].ranks > 1 && bytes > 0) all.push_back({axis, {operation, {bytes}}});
}

Seconds estimate_of(const StepModel& step, const std::vector<Exchange>& exchanges) {
  Seconds total;
  for (const Exchange& exchange : exchanges) {
    total += step.setup.tuner.choose(step.shapes[exchange.axis], exchange.call).estimate;
  }
  return total;
}

// A send's time within a domain or on one NIC, whichever is less, unless every stage boundary crosses the network.
Seconds least_send_time(const StepModel& step) {
  const int stride = stage_stride(step.plan());
  if (step.plan().pipeline == 1 || step.kinds() > 1 || stride < step.setup.network.interior().domain_size()) return {};
  GroupShape shape = shape_of_send(step.setup.network, 0, stride);
  shape.switches = 1;
  shape.site_crossings = 0;
  return step.setup.tuner.choose(shape, step.send()).estimate;
}

// Every replica's sends from one domain, through that domain's NICs.
Seconds least_time_on_nics(const StepModel& step) {
  const Allocation& network = step.setup.network;
  const Node& node = network.cluster().node;
  const Plan& plan = step.plan();
  const int domain = network.interior().domain_size();
  if (plan.pipeline == 1 || stage_stride(plan) % domain != 0) return {};
  int most = 0;
  for (int stage = 0; stage < step.end_stage(0); ++stage) {
    most = std::max(most, step.schedule().sends(stage, Heading::up) + step.schedule().sends(stage, Heading::down));
  }
  const double sends = static_cast<double>(step.share.micro_batches) * most;
  return step.send().size * (sends * node.gpus / node.nics) / network.nic_rate();
}

}  // namespace

Block StepModel::main_layer() const {
  Block main;
  std::pair<bool, int> most;
  layout.whole.each([&](Block block, int count) {
    if (!block.is_layer()) return;
    const std::pair weight{share.steps(block).find<layers::Routed>() != nullptr, count};
    if (weight > most) std::tie(main, most) = std::tuple(block, weight);
  });
  return main;
}

std::vector<Exchange> StepModel::gathers(Weights weights) const {
  std::vector<Exchange> all;
  if (plan().zero == 0) return all;
  const double bytes = share.gathered_bytes();
  add_exchange(all, shapes, Axis::shard, Operation::all_gather, weights.dense * bytes);
  add_exchange(all, shapes, Axis::expert_shard, Operation::all_gather, weights.expert * bytes);
  return all;
}

std::vector<Exchange> StepModel::reductions(Weights weights, bool last) const {
  // Muon deals whole matrices to the ranks, so each needs whole gradients.
  const bool needs_whole = setup.trainer.reduces_whole_gradients || setup.job.software.optimizer == Optimizer::muon;
  const bool whole = plan().zero == 0 || (plan().zero == 1 && needs_whole);
  const Operation operation = whole ? Operation::all_reduce : Operation::reduce_scatter;
  const double bytes = std::max(setup.trainer.reduced_bytes, share.value_bytes);
  std::vector<Exchange> all;
  add_exchange(all, shapes, Axis::shard, operation, weights.dense * bytes);
  add_exchange(all, shapes, Axis::expert_shard, operation, weights.expert * bytes);
  if (!last) return all;
  add_exchange(all, shapes, Axis::replica, Operation::all_reduce, weights.dense * bytes / share.dense_shards);
  add_exchange(all, shapes, Axis::expert_replica, Operation::all_reduce, weights.expert * bytes / share.expert_shards);
  return all;
}

double StepModel::bucket_size() const {
  // Megatron's default keeps a ring's chunks large as the group grows; FSDP moves each block by itself.
  return plan().zero == 3 ? 0 : std::max(40e6, 1e6 * share.dense_shards);
}

double StepModel::further_lag(int stage) const {
  return on(stage).setup.further_lag(setup.job.gpus, plan().pipeline, stage);
}

bool StepModel::couples_replicas() const { return plan().expert > 1 || share.gather_period == ShardPeriod::round; }

Seconds StepModel::pass_gap() const {
  if (plan().pipeline == 1 || setup.trainer.graphs == CudaGraphs::step) return {};
  return setup.trainer.fitted.micro_batch_gap / setup.job.software.host_speed;
}

Call StepModel::send() const {
  const bool split = plan().sequence_parallel || setup.trainer.splits_sends;
  return {Operation::send_recv,
          {share.tokens * share.stream_width() * share.value_bytes / (split ? plan().tensor : 1)}};
}

bool StepModel::sends_block() const {
  const Sends sends = setup.trainer.sends;
  return sends == Sends::blocking || (sends == Sends::overlapped_if_interleaved && plan().virtual_stages == 1);
}

// The longest of five chains that no schedule escapes: through the busiest stage, through the model for each round of
// micro-batches, through a node's NICs, over a link between sites, and along the first stage's data-parallel stream.
// The optimizer follows them all.
Seconds StepModel::least_step_time() const {
  const int stages = plan().pipeline;
  const auto count = static_cast<double>(share.micro_batches);
  const Seconds hop = least_send_time(*this);
  const Seconds blocked = sends_block() ? hop : Seconds{};
  Seconds through;
  const auto cost_of = [&](int chunk) -> ChunkCost {
    const Blocks::Least least = on(schedule().stage_of(chunk)).blocks.least(layout.chunks[chunk].counts);
    const double onward = schedule().heading(chunk, true) == Heading::nowhere ? 0 : 1;
    const double backward = schedule().heading(chunk, false) == Heading::nowhere ? 0 : 1;
    const ChunkCost cost{least.forward + pass_gap() + hop * onward, least.input_gradient + pass_gap() + hop * onward,
                         least.forward + least.backward + pass_gap() * 2 + blocked * (onward + backward)};
    through += cost.there + cost.back;
    return cost;
  };
  Seconds passes = busiest_stage_time(plan(), schedule(), count, cost_of, blocked);
  Seconds optimizer;
  for (int stage = 0; stage < stages; ++stage) {
    if (stage > 0 && layout.stages[stage] == layout.stages[stage - 1]) continue;
    optimizer = std::max(optimizer, optimizer_step(on(stage).setup, on(stage).share, layout.stages[stage]).total());
  }
  passes = std::max({passes, through, least_time_on_nics(*this)});

  const Weights trained = trained_by(0);
  const auto rounds = [&](ShardPeriod period) { return std::floor(count / share.micro_batches_in(period)); };
  // One large call is never slower than the same bytes in buckets.
  const Seconds data =
      estimate_of(*this, gathers(plan().zero == 3 ? held_by(0) : trained)) * rounds(share.gather_period) +
      estimate_of(*this, reductions(trained, false)) * (rounds(share.reduce_period) - 1) +
      estimate_of(*this, reductions(trained, true));
  const Seconds between_sites = least_time_between_sites(*this);
  const bool once = share.gather_period == ShardPeriod::step && share.reduce_period == ShardPeriod::step;
  if (!plan().overlap_data && (once || stages == 1)) return std::max(passes + data, between_sites) + optimizer;
  const Weights first = share.trained(Block::embedding());
  const Seconds ends = estimate_of(*this, gathers(first)) + estimate_of(*this, reductions(first, true));
  return std::max({passes + ends, data, between_sites}) + optimizer;
}

}  // namespace rackcast::training
