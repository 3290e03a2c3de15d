#include "models/training/search/routed_bound.hpp"

#include <algorithm>

#include "models/training/folding/step_builder.hpp"
#include "models/training/folding/typical_step.hpp"
#include "models/training/schedule/longest_path.hpp"
#include "models/training/search/routed_calls.hpp"
#include "models/training/step/buckets.hpp"
#include "models/training/work/optimizer.hpp"
#include "sim/arithmetic.hpp"

namespace rackcast::training {
namespace {

// Calls on a stage's data-parallel stream, one after another.
struct DataCalls {
  Seconds time;
  Seconds lost;  // by the kernels, were some always running beside them

  void add(const DataCalls& other, double count = 1) {
    time += other.time * count;
    lost += other.lost * count;
  }
};

// The least that each part of one stage's step takes.
struct StageTimes {
  Blocks::Least first_chunk;  // for one micro-batch, as are the next four
  Seconds forward, backward;  // through all its chunks
  Seconds forward_sends, backward_sends;
  Seconds first_send, last_send;  // of its first chunk: of activations, and of gradients
  Seconds undragged;              // of the tables' passes, the time in which a call slows nothing
  DataCalls gathers, reductions;  // of the step
  Seconds backward_gathers;       // of those
  Seconds first_gather, first_chunk_gathers, last_reduction;
  double worst_loss = 0;  // of the time of any of its calls, the share that kernels lose
};

// Times one stage after another.
class StageMeter {
 public:
  StageMeter(const StepModel& step, RoutedCalls& calls) : step_(step), plan_(step.plan()), calls_(calls) {}

  StageTimes measure(int stage, double stretch) {
    stage_ = stage;
    times_ = {};
    last_ = {};
    time_passes(stretch);
    time_gathers();
    time_reductions();
    return times_;
  }

 private:
  void time_passes(double stretch) {
    std::array<Blocks::Least, Block::most> least;
    dragged_share_ = 1;
    RoutedCalls::PassTime tables;
    step_.layout.stages[stage_].each([&](Block block, int /*count*/) {
      least[block.index] = step_.blocks.least(block, [&](const Work& work) {
        const RoutedCalls::PassTime pass = calls_.pass(stage_, work, stretch);
        if (!block.is_layer()) {
          tables = {tables.all + pass.all, tables.dragged + pass.dragged};
        } else if (pass.all.value > 0) {
          dragged_share_ = std::min(dragged_share_, pass.dragged / pass.all);
        }
        return pass.all;
      });
    });
    times_.undragged =
        std::max(Seconds{}, tables.all * dragged_share_ - tables.dragged) / std::max(dragged_share_, 1e-9);

    const Seconds gap = step_.pass_gap();
    const Schedule& schedule = step_.schedule();
    for (const int chunk : schedule.chunks_of(stage_)) {
      Blocks::Least sum{gap, gap, gap};
      step_.layout.chunks[chunk].counts.each([&](Block block, int count) {
        const Blocks::Least& one = least[block.index];
        sum = {sum.forward + one.forward * count, sum.input_gradient + one.input_gradient * count,
               sum.backward + one.backward * count};
      });
      const Seconds onward = calls_.send(stage_, schedule.heading(chunk, true));
      const Seconds back = calls_.send(stage_, schedule.heading(chunk, false));
      if (schedule.slot_of(chunk) == 0)
        std::tie(times_.first_chunk, times_.first_send, times_.last_send) = std::tuple(sum, onward, back);
      times_.forward += sum.forward;
      times_.backward += sum.backward;
      times_.forward_sends += onward;
      times_.backward_sends += back;
    }
  }

  DataCalls time_calls(const std::vector<Exchange>& exchanges) {
    DataCalls all;
    for (const Exchange& exchange : exchanges) {
      const auto [time, slowdown] = calls_.collective(stage_, exchange);
      const double drag = slowdown * dragged_share_;
      const double loss = plan_.overlap_data ? drag / (1 + drag) : 1;
      times_.worst_loss = std::max(times_.worst_loss, loss);
      all.add({time, time * loss});
    }
    return all;
  }

  enum class Errand { gather, reduce, reduce_last };

  // Most buckets are like the one before.
  DataCalls time_bucket(Errand errand, Weights weights) {
    auto& [moved, calls] = last_[static_cast<int>(errand)];
    if (moved.dense != weights.dense || moved.expert != weights.expert) {
      moved = weights;
      calls = time_calls(errand == Errand::gather ? step_.gathers(weights)
                                                  : step_.reductions(weights, errand == Errand::reduce_last));
    }
    return calls;
  }

  double rounds(ShardPeriod period) const {
    return std::floor(static_cast<double>(step_.share.micro_batches) / step_.share.micro_batches_in(period));
  }

  void time_gathers() {
    const ShardPeriod period = step_.share.gather_period;
    if (!plan_.overlap_data && period == ShardPeriod::step) {
      times_.gathers = time_bucket(Errand::gather, plan_.zero == 3 ? step_.held_by(stage_) : step_.trained_by(stage_));
      times_.first_gather = times_.first_chunk_gathers = times_.gathers.time;
      return;
    }
    if (plan_.zero == 0) return;
    const double count = rounds(period);
    for (const int chunk : step_.schedule().chunks_of(stage_)) {
      const bool first = step_.schedule().slot_of(chunk) == 0;
      const auto add = [&](const Bucket& bucket) {
        const DataCalls calls = time_bucket(Errand::gather, bucket.gathered(step_.share));
        times_.gathers.add(calls, count);
        if (!bucket.forward) times_.backward_gathers += calls.time * count;
        if (bucket.forward && first) times_.first_chunk_gathers += calls.time;
        if (!bucket.forward || !first || bucket.first > 0) return;
        // The host prepares the first pass meanwhile.
        times_.first_gather = std::max(Seconds{}, calls.time - step_.pass_gap());
      };
      each_bucket(step_, step_.layout.chunks[chunk], true, add);
      if (period == ShardPeriod::round) each_bucket(step_, step_.layout.chunks[chunk], false, add);
    }
  }

  void time_reductions() {
    const ShardPeriod period = step_.share.reduce_period;
    if (!plan_.overlap_data && period == ShardPeriod::step) {
      times_.reductions = time_bucket(Errand::reduce_last, step_.trained_by(stage_));
      times_.last_reduction = times_.reductions.time;
      return;
    }
    const double earlier = rounds(period) - 1;
    // Where weights' gradients are left for later, any chunk may end the step.
    const bool drains = !schedule_kind(plan_).splits_backward;
    for (const int chunk : step_.schedule().chunks_of(stage_)) {
      const bool last = drains && step_.schedule().slot_of(chunk) == 0;
      each_bucket(step_, step_.layout.chunks[chunk], false, [&](const Bucket& bucket) {
        if (earlier > 0) times_.reductions.add(time_bucket(Errand::reduce, bucket.weights), earlier);
        const DataCalls calls = time_bucket(Errand::reduce_last, bucket.weights);
        times_.reductions.add(calls);
        if (last) times_.last_reduction = calls.time;
      });
    }
  }

  const StepModel& step_;
  const Plan& plan_;
  RoutedCalls& calls_;
  int stage_ = 0;
  StageTimes times_;
  double dragged_share_ = 1;                             // the least of any layer's pass
  std::array<std::pair<Weights, DataCalls>, 3> last_{};  // by errand
};

// The least time from the step's start until every stage has its gradients, as one stage sees it. Its first pass starts
// no sooner than `lead`, and `tail` follows its last.
Seconds least_through_stage(const StepModel& step, const StageTimes& stage, Seconds lead, Seconds tail) {
  const Plan& plan = step.plan();
  const RankShare& share = step.share;
  const auto count = static_cast<double>(share.micro_batches);
  const double blocks = step.sends_block() ? 1 : 0;
  const Seconds passes = (stage.forward + stage.backward) * count;
  // The last send is part of the tail.
  const Seconds blocked = ((stage.forward_sends + stage.backward_sends) * count - stage.last_send) * blocks;
  const Seconds data = stage.gathers.time + stage.reductions.time;

  // Data-parallel calls slow the passes, but for as long as the stage is idle anyway.
  const Seconds idle = lead + blocked + tail;
  const Seconds lost = stage.gathers.lost + stage.reductions.lost - (idle + stage.undragged * count) * stage.worst_loss;
  const Seconds least = std::max({passes + idle + std::max(Seconds{}, lost), data,
                                  lead + std::max(stage.forward_sends, stage.backward_sends) * count});
  if (schedule_kind(plan).splits_backward) return least;

  // Calls that outlast the passes which can hide them hold the stage up.
  if (share.reduce_period == ShardPeriod::step) {
    const std::int64_t rounds = share.micro_batches / schedule_kind(plan).round_length(plan, share.micro_batches);
    const auto round = static_cast<double>(divide_up(share.micro_batches, rounds));
    const Seconds opening = stage.gathers.time - (stage.forward + stage.forward_sends * blocks) * round;
    const Seconds closing = stage.reductions.time - (stage.backward + stage.backward_sends * blocks) * round;
    return std::max(least, std::max(lead, opening) + passes + blocked + std::max(tail, closing));
  }
  if (plan.pipeline > 1) return least;
  // Without a pipeline, only a micro-batch's last reduction can run on into the next forward pass.
  const Seconds forward_gathers = stage.gathers.time - stage.backward_gathers;
  const Seconds backward_calls = stage.backward_gathers + stage.reductions.time - stage.last_reduction * count;
  return std::max(least, std::max(stage.forward * count, forward_gathers) +
                             std::max(stage.backward * count, backward_calls) + tail);
}

// The stages stand in the order of their first chunks, so each learns its lead and its tail from the one before.
Seconds least_to_gradients(const StepModel& step, RoutedCalls& calls, const std::vector<double>& stretches) {
  const bool drains = !schedule_kind(step.plan()).splits_backward;
  StageMeter meter(step, calls);
  Seconds least;
  Seconds arrival;   // of the first micro-batch
  Seconds way_back;  // from the last gradients' arrival at the stage before
  for (int index = 0; index < step.plan().pipeline; ++index) {
    const StageTimes stage = meter.measure(index, stretches[index]);
    const Seconds lead = std::max(arrival, stage.first_gather);
    const Seconds tail = std::max(stage.last_reduction, drains ? stage.last_send + way_back : Seconds{});
    least = std::max(least, least_through_stage(step, stage, lead, tail));
    arrival = std::max(lead + stage.first_chunk.forward, stage.first_chunk_gathers) + stage.first_send;
    way_back = stage.first_chunk.input_gradient + tail;
  }
  return least;
}

// The same pass by pass. A long step is extrapolated from two short ones, as its simulation is.
Seconds least_along_passes(const StepModel& step, RoutedCalls& calls, const std::vector<double>& stretches) {
  const Plan& plan = step.plan();
  const Schedule& schedule = step.schedule();
  const std::vector<PassKind> kinds = pass_kinds(plan);
  PathTimes times{.chunks = std::vector<PathTimes::OfChunk>(step.layout.chunks.size()),
                  .sends_block = step.sends_block()};
  StageMeter meter(step, calls);
  for (int stage = 0; stage < plan.pipeline; ++stage) {
    const StageTimes measured = meter.measure(stage, stretches[stage]);
    times.stages.push_back({measured.first_gather, measured.last_reduction});
    for (const PassKind kind : kinds) {
      std::array<Seconds, Block::most> in_block;
      step.layout.stages[stage].each([&](Block block, int /*count*/) {
        in_block[block.index] = calls.pass(stage, step.blocks.work(block, kind), stretches[stage]).all;
      });
      for (const int chunk : schedule.chunks_of(stage)) {
        Seconds& pass = times.chunks[chunk].passes[kind.index()] = step.pass_gap();
        step.layout.chunks[chunk].counts.each([&](Block block, int count) { pass += in_block[block.index] * count; });
      }
    }
    for (const int chunk : schedule.chunks_of(stage)) {
      times.chunks[chunk].onward = calls.send(stage, schedule.heading(chunk, true));
      times.chunks[chunk].back = calls.send(stage, schedule.heading(chunk, false));
    }
  }
  const auto path = [&](std::int64_t count) { return longest_path(schedule, static_cast<int>(count), times); };
  const std::int64_t count = step.share.micro_batches;
  const std::int64_t shorter = short_run(plan, count);
  const std::int64_t longer = shorter + plan.pipeline;
  if (count <= shorter + longer) return path(count);
  const Seconds second = path(longer);
  return second + (second - path(shorter)) * (static_cast<double>(count - longer) / plan.pipeline);
}

// The optimizer follows whatever `to_gradients` bounds.
template <class ToGradients>
Seconds with_optimizer(const StepModel& step, const RouteBook& routes, Seconds to_beat, ToGradients to_gradients) {
  const Plan& plan = step.plan();
  std::vector<double> stretches(plan.pipeline, 1);
  if (!step.setup.speeds.empty()) stretches = stage_speeds(step.setup.speeds, plan, step.couples_replicas());
  Seconds optimizer;
  PartTimes update;
  for (int stage = 0; stage < plan.pipeline; ++stage) {
    stretches[stage] = (1 + step.further_lag(stage)) / stretches[stage];
    if (stage == 0 || step.layout.stages[stage] != step.layout.stages[stage - 1]) {
      update = optimizer_step(step.setup, step.share, step.layout.stages[stage]);
    }
    optimizer = std::max(optimizer, update.total() + update.kernels() * (stretches[stage] - 1));
  }
  RoutedCalls calls(step, routes);
  return bound_over_hashes(step, to_beat, [&](std::uint64_t hash_seed) {
    calls.use_hash(hash_seed);
    return to_gradients(step, calls, stretches) + optimizer;
  });
}

}  // namespace

Seconds routed_step_time(const StepModel& step, const RouteBook& routes, Seconds to_beat) {
  return with_optimizer(step, routes, to_beat, least_to_gradients);
}

Seconds scheduled_step_time(const StepModel& step, const RouteBook& routes, Seconds to_beat) {
  return with_optimizer(step, routes, to_beat, least_along_passes);
}

}  // namespace rackcast::training
