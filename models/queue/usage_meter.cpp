#include "models/queue/usage_meter.hpp"

#include <algorithm>

namespace rackcast {
namespace {

constexpr std::size_t most_usage_bins = 128;

}  // namespace

UsageMeter::UsageMeter(std::span<const NodePool> pools, double start)
    : pools_(pools), start_(start), pool_seconds_(pools.size()), bins_(most_usage_bins) {
  for (const NodePool& pool : pools) gpus_ += pool.gpus();
}

// The bins double in width whenever the run outgrows them.
void UsageMeter::add_to_bins(double until, const Bin& level) {
  for (; until >= bin_width_ * most_usage_bins; bin_width_ *= 2) {
    for (std::size_t index = 0; index < most_usage_bins / 2; ++index) {
      const Bin a = bins_[2 * index], b = bins_[2 * index + 1];
      bins_[index] = {a.busy + b.busy, a.waiting_jobs + b.waiting_jobs, a.watts + b.watts};
    }
    std::fill(bins_.begin() + most_usage_bins / 2, bins_.end(), Bin{});
  }
  for (double from = elapsed_; from < until;) {
    const auto index = static_cast<std::size_t>(from / bin_width_);
    const double to = std::min(until, static_cast<double>(index + 1) * bin_width_);
    bins_[index].busy += level.busy * (to - from);
    bins_[index].waiting_jobs += level.waiting_jobs * (to - from);
    bins_[index].watts += level.watts * (to - from);
    from = to;
  }
}

void UsageMeter::advance(double now, const UsageLevels& levels) {
  const double time = now - start_ - elapsed_;
  if (time <= 0) return;
  Bin level{.waiting_jobs = levels.waiting_jobs};
  for (std::size_t pool = 0; pool < pools_.size(); ++pool) {
    const UsageLevels::Pool& own = levels.pools[pool];
    level.busy += own.busy;
    level.watts += own.in_kernels * pools_[pool].busy_gpu_power.value;
    pool_seconds_[pool].busy += own.busy * time;
    pool_seconds_[pool].in_kernels += own.in_kernels * time;
  }
  seconds_.busy += level.busy * time;
  seconds_.stranded += levels.stranded * time;
  seconds_.down += levels.down * time;
  (levels.waiting_jobs > 0 ? seconds_.held : seconds_.idle) +=
      (gpus_ - level.busy - levels.stranded - levels.down) * time;
  work_ += levels.working * time;
  peak_watts_ = std::max(peak_watts_, level.watts);
  add_to_bins(now - start_, level);
  elapsed_ = now - start_;
}

std::optional<Throughput> UsageMeter::throughput() const {
  if (elapsed_ <= 0) return std::nullopt;
  return Throughput{seconds_.busy / (gpus_ * elapsed_), work_ / elapsed_};
}

QueueUsage UsageMeter::usage() const {
  QueueUsage usage{.span = {elapsed_}, .shares = {.idle = 1}, .peak_power = {peak_watts_}};
  usage.pools.resize(pools_.size());
  if (elapsed_ <= 0) return usage;
  const double all = gpus_ * elapsed_;
  usage.shares = {seconds_.busy / all, seconds_.stranded / all, seconds_.held / all, seconds_.idle / all,
                  seconds_.down / all};
  for (std::size_t pool = 0; pool < pools_.size(); ++pool) {
    const double own = pools_[pool].gpus() * elapsed_;
    usage.pools[pool] = {pool_seconds_[pool].busy / own, pool_seconds_[pool].in_kernels / own};
  }
  for (std::size_t index = 0; static_cast<double>(index) * bin_width_ < elapsed_; ++index) {
    const double from = static_cast<double>(index) * bin_width_, width = std::min(bin_width_, elapsed_ - from);
    const Bin& bin = bins_[index];
    usage.samples.push_back(
        {{start_ + from + width / 2}, bin.busy / (gpus_ * width), bin.waiting_jobs / width, {bin.watts / width}});
    usage.mean_power += Watts{bin.watts / elapsed_};
  }
  return usage;
}

}  // namespace rackcast
