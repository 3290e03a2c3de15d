#include "models/training/step/site_bound.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

namespace rackcast::training {
namespace {

// The bytes that one stage must send each way over the link.
class StageCrossing {
 public:
  StageCrossing(const StepModel& step, int stage)
      : step_(step), stage_(stage), ranks_(step.setup.job.gpus / step.plan().pipeline) {}

  double of(const Exchange& exchange) {
    const Split& split = split_of(exchange.axis);
    const double ranks = axis_layout(step_.plan(), exchange.axis).size;
    const double size = exchange.call.size.value;
    switch (exchange.call.operation) {
      case Operation::all_reduce:
        return size * split.groups;  // as a tree, which sends least
      case Operation::all_gather:
      case Operation::reduce_scatter:
        return size * split.groups * (ranks - 1) / ranks;
      case Operation::all_to_all:
        return size / ranks * exchange.call.remote_share * split.pairs;
      default:
        return 0;
    }
  }
  double of(const std::vector<Exchange>& exchanges) {
    double sum = 0;
    for (const Exchange& exchange : exchanges) sum += of(exchange);
    return sum;
  }

  // For one micro-batch: those of its layers' forward passes, and its sends to the second site.
  double of_a_micro_batch() {
    double sum = 0;
    step_.layout.stages[stage_].each([&](Block block, int count) {
      for (const Segment& segment : step_.on(stage_).blocks.work(block, {})) {
        if (segment.exchange) sum += of(*segment.exchange) * count;
      }
    });
    const int gpus = step_.setup.job.gpus;
    for (const Heading heading : both_headings) {
      const int sends = step_.schedule().sends(stage_, heading);
      for (int rank = stage_ * ranks_; sends > 0 && rank < (stage_ + 1) * ranks_; ++rank) {
        const int peer = (rank + (heading == Heading::up ? ranks_ : gpus - ranks_)) % gpus;
        if (site_of(rank) < site_of(peer)) sum += step_.send().size.value * sends;
      }
    }
    return sum;
  }

 private:
  // An axis's groups that have ranks in both sites, and the pairs of ranks that those part.
  struct Split {
    double groups = 0, pairs = 0;
  };

  int site_of(int rank) const {
    const StageKind kind = step_.on(rank / ranks_);
    return kind.setup.network.site_of(gpu_of(step_.plan(), rank) - kind.first_stage * ranks_);
  }

  const Split& split_of(Axis axis) {
    std::optional<Split>& known = splits_[static_cast<int>(axis)];
    if (known) return *known;
    Split split;
    for (const Group& group : axis_layout(step_.plan(), axis).groups(stage_ * ranks_, ranks_)) {
      const auto beyond = std::ranges::count_if(group, [&](int rank) { return site_of(rank) == 1; });
      const auto pairs = static_cast<double>(beyond * (std::ssize(group) - beyond));
      split = {split.groups + std::min(1.0, pairs), split.pairs + pairs};
    }
    return known.emplace(split);
  }

  const StepModel& step_;
  int stage_, ranks_;
  std::array<std::optional<Split>, axis_count> splits_;
};

}  // namespace

Seconds least_time_between_sites(const StepModel& step) {
  const Fabric& fabric = step.setup.network.cluster().fabric;
  if (!fabric.sites) return {};
  const Plan& plan = step.plan();
  const auto count = static_cast<double>(step.share.micro_batches);
  const auto rounds = [&](ShardPeriod period) { return std::floor(count / step.share.micro_batches_in(period)); };
  Bytes all;
  Bytes last;
  std::optional<Seconds> before_last;
  for (int stage = 0; stage < plan.pipeline; ++stage) {
    StageCrossing crossing(step, stage);
    const Weights trained = step.trained_by(stage);
    const Bytes reduced{crossing.of(step.reductions(trained, true))};
    // The tables are gathered for one pass of the two, so only that is counted of every block.
    all += reduced + Bytes{crossing.of_a_micro_batch() * count +
                           crossing.of(step.gathers(trained)) * rounds(step.share.gather_period) +
                           crossing.of(step.reductions(trained, false)) * (rounds(step.share.reduce_period) - 1)};
    if (reduced.value == 0) continue;
    // The last gradients cannot leave before the stage has run all but its last two rounds of micro-batches.
    const Blocks::Least least = step.on(stage).blocks.least(step.layout.stages[stage]);
    const Seconds busy =
        (least.forward + least.backward) * std::max(0.0, count - (plan.pipeline > 1 ? 2 * plan.pipeline : 1));
    before_last = std::min(before_last.value_or(busy), busy);
    last += reduced;
  }
  const DataRate rate = usable_rate(fabric, fabric.sites->rate);
  const bool drains = !schedule_kind(plan).splits_backward;
  return std::max(all / rate, drains ? before_last.value_or(Seconds{}) + last / rate : Seconds{});
}

}  // namespace rackcast::training
