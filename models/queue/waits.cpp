#include "models/queue/waits.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

namespace rackcast {
namespace {

// Further runs take only this many jobs, so that they add a bounded time.
constexpr std::size_t most_runaway_jobs = 100'000;
constexpr std::size_t most_curve_jobs = 20'000;

std::vector<QueuedJob> earliest_jobs(std::span<const QueuedJob> jobs, std::size_t most) {
  std::vector<int> order(jobs.size());
  std::iota(order.begin(), order.end(), 0);
  if (!std::ranges::is_sorted(jobs, {}, &QueuedJob::submit)) {
    std::ranges::stable_sort(order, {}, [&](int index) { return jobs[index].submit; });
  }
  std::vector<QueuedJob> first(std::min(most, jobs.size()));
  for (std::size_t index = 0; index < first.size(); ++index) first[index] = jobs[order[index]];
  return first;
}

}  // namespace

WaitFigures wait_figures(std::vector<double> seconds) {
  if (seconds.empty()) return {};
  const auto count = static_cast<double>(seconds.size());
  const double mean = std::accumulate(seconds.begin(), seconds.end(), 0.0) / count;
  // The least wait that this share of the jobs do not exceed.
  const auto at = [&](double share) {
    const auto place = seconds.begin() + static_cast<std::ptrdiff_t>(std::ceil(share * count)) - 1;
    std::ranges::nth_element(seconds, place);
    return Seconds{*place};
  };
  return {std::ssize(seconds), {mean}, at(0.5), at(0.99), at(1)};
}

QueueWaits waits_of(std::span<const QueuedJob> jobs, const QueueSchedule& run) {
  struct Gathered {
    std::vector<double> waits;
    Seconds running;
  };
  Gathered all;
  std::map<unsigned, Gathered> classes;
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    const JobRun& own = run.jobs[index];
    if (own.fate == JobRun::Fate::cannot_run) continue;
    for (Gathered* each : {&all, &classes[std::bit_ceil(static_cast<unsigned>(jobs[index].gpus))]}) {
      each->waits.push_back((own.start - jobs[index].submit).value);
      each->running += own.end - own.start;
    }
  }
  const auto mean_run = [](const Gathered& each) {
    return each.running / std::max(1.0, static_cast<double>(each.waits.size()));
  };
  QueueWaits waits{wait_figures(all.waits), {}, mean_run(all)};
  for (const auto& [most, each] : classes) {
    waits.by_size.push_back(
        {static_cast<int>(most / 2 + 1), static_cast<int>(most), wait_figures(each.waits), mean_run(each)});
  }
  return waits;
}

std::optional<Runaway> find_runaway(std::span<const QueuedJob> jobs, const QueueSchedule& run,
                                    const QueueSetup& setup) {
  std::vector<QueuedJob> flood = earliest_jobs(jobs, most_runaway_jobs);
  for (QueuedJob& job : flood) job.submit = {};
  const std::optional<Throughput> most = simulate_queue(flood, setup).usage.until_most_started;
  if (!most || most->work_gpus <= 0) return std::nullopt;
  Runaway runaway{most->utilization, most->work_gpus};
  const auto [first, last] = std::ranges::minmax(jobs, {}, &QueuedJob::submit);
  if (last.submit > first.submit && run.done_gpu_s > 0) {
    runaway.demand = most->work_gpus * (last.submit - first.submit).value / run.done_gpu_s;
  }
  return runaway;
}

std::vector<DemandPoint> load_curve(std::span<const QueuedJob> jobs, const QueueSetup& setup, double runaway_demand) {
  const std::vector<QueuedJob> first = earliest_jobs(jobs, most_curve_jobs);
  std::vector<DemandPoint> curve;
  for (const double share : {0.4, 0.6, 0.75, 0.85, 0.95, 1.05}) {
    const double demand = share * runaway_demand;
    std::vector<QueuedJob> hurried = first;
    for (QueuedJob& job : hurried) job.submit = job.submit / demand;
    curve.push_back({demand, waits_of(hurried, simulate_queue(hurried, setup)).all});
  }
  return curve;
}

}  // namespace rackcast
