#include "scenarios/workloads/queue/queue_study.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "scenarios/study/result.hpp"
#include "scenarios/workloads/queue/queue_jobs.hpp"

namespace rackcast {
namespace {

// Fewer jobs are a batch to be done. More are a slice of a demand that goes on, which may be too much for the cluster.
constexpr std::int64_t fewest_jobs_of_a_stream = 200;
constexpr std::size_t most_listed_jobs_of_a_file = 1000;

void count_fates(QueueOutcome& outcome, const QueueSchedule& run, const std::vector<ClusterGroup>& groups) {
  for (std::size_t pool = 0; pool < groups.size(); ++pool) {
    outcome.groups.push_back({groups[pool].name, groups[pool].gpus(), 0, run.usage.pools[pool].utilization});
  }
  for (const JobRun& job : run.jobs) {
    ++(job.fate == JobRun::Fate::cannot_run ? outcome.cannot_run : outcome.groups[job.pool].jobs);
    outcome.timed_out += job.fate == JobRun::Fate::timed_out ? 1 : 0;
    outcome.abandoned += job.fate == JobRun::Fate::abandoned ? 1 : 0;
  }
  outcome.submitted = std::ssize(run.jobs);
  outcome.node_failures = run.node_failures;
  outcome.interruptions = run.interruptions;
  outcome.done_gpu_hours = run.done_gpu_s / hours(1).value;
  outcome.lost_gpu_hours = run.lost_gpu_s / hours(1).value;
}

// A listed job was asked for by name, so it is a mistake if it cannot run. Of a history, some may be left out.
void require_jobs_to_run(const QueueWorkload& queue, std::span<const QueuedJob> jobs, const QueueSchedule& run,
                         const JobTimer& timer) {
  const auto cannot_run = [](const JobRun& job) { return job.fate == JobRun::Fate::cannot_run; };
  const auto first = std::ranges::find_if(run.jobs, cannot_run);
  if (first == run.jobs.end()) return;
  if (queue.source != QueueWorkload::Source::list && !std::ranges::all_of(run.jobs, cannot_run)) return;
  const QueuedJob& job = jobs[first - run.jobs.begin()];
  if (job.work >= 0 && !timer.warnings().empty()) timer.refuse_work(job.work, job.gpus);
  refuse("workload.jobs", "", fmt::format("the cluster has no room for a job of {} GPUs", job.gpus), "add nodes");
}

std::optional<double> stream_runaway_demand(const QueueOutcome& outcome) {
  return outcome.runaway && outcome.submitted >= fewest_jobs_of_a_stream ? outcome.runaway->demand : std::nullopt;
}

// A stream takes as long as it takes to arrive, or to be done at the cluster's best pace. The wait for the last long
// job would be filled by later ones.
Seconds paid_span_of(const QueueOutcome& outcome, std::span<const QueuedJob> jobs) {
  const auto [first, last] = std::ranges::minmax(jobs, {}, &QueuedJob::submit);
  if (outcome.submitted < fewest_jobs_of_a_stream || last.submit == first.submit) return outcome.usage.span;
  return (last.submit - first.submit) / std::min(1.0, stream_runaway_demand(outcome).value_or(1));
}

void add_queue_warnings(Summary& summary, const QueueOutcome& outcome) {
  const auto warn = [&](std::int64_t jobs, const char* what) {
    if (jobs > 0) summary.warnings.push_back(fmt::format("{} of the {} jobs {}.", jobs, outcome.submitted, what));
  };
  warn(outcome.cannot_run, "cannot run on this cluster, for their size or their work, and are left out");
  warn(outcome.timed_out, "reached their limit, and were stopped there");
  warn(outcome.abandoned, "were given up, since nodes kept failing before they reached a checkpoint");
  if (const std::optional<double> demand = stream_runaway_demand(outcome); demand && *demand < 1) {
    summary.shortfall = "is overloaded";
    summary.warnings.push_back(
        fmt::format("The cluster keeps up with only {:.0f}% of this demand, so waits grow for as long as it lasts.",
                    100 * *demand));
  }
  if (outcome.cannot_run + outcome.abandoned > 0) summary.shortfall = "cannot run all the jobs";
}

void summarise_queue(Summary& summary, const QueueOutcome& outcome, const Scenario& scenario) {
  // Comparisons divide by these.
  constexpr Seconds instant{1e-9};
  summary.work = "job";
  summary.time = summary.fastest = summary.slowest = std::max(instant, outcome.waits.all.mean + outcome.waits.mean_run);
  summary.paid_time = std::max(instant, outcome.paid_span / static_cast<double>(outcome.waits.all.jobs));
  summary.output.replicas = 0;
  const std::vector<ClusterGroup> groups = queue_groups(scenario);
  for (std::size_t pool = 0; pool < groups.size(); ++pool) {
    const double busy =
        outcome.usage.pools[pool].busy_share * (outcome.usage.span / std::max(instant, outcome.paid_span));
    PoolUse use{cluster_of(scenario, groups[pool]), groups[pool].gpus(), std::min(1.0, busy)};
    if (!scenario.groups.empty()) use.group = groups[pool].name;
    (pool == 0 ? summary.use : summary.other_pools.emplace_back()) = std::move(use);
    summary.output.replicas += groups[pool].nodes;
  }
  add_queue_warnings(summary, outcome);
}

}  // namespace

int QueueOutcome::gpus() const {
  int sum = 0;
  for (const Group& group : groups) sum += group.gpus;
  return sum;
}

double gpu_hours_per_usd(const Result& result) {
  const auto& outcome = std::get<QueueOutcome>(result.outcome);
  return outcome.done_gpu_hours / (usd_for_work(result) * static_cast<double>(outcome.waits.all.jobs));
}

std::optional<double> most_gpu_hours_per_usd(const Result& result) {
  const std::optional<Runaway>& runaway = std::get<QueueOutcome>(result.outcome).runaway;
  if (!runaway) return std::nullopt;
  return runaway->work_gpus / result.economics.cost.usd_per_hour;
}

void QueueKind::declare(Keys& keys, Scenario& scenario) const {
  declare_queue(keys, std::get<Job>(scenario.workload), scenario);
}

std::vector<std::function<void()>> QueueKind::pieces(const Scenario& scenario, const Profile& profile,
                                                     const EvaluateOptions& options) const {
  const auto timer = std::make_shared<JobTimer>(scenario, profile, options);
  const auto pools = std::make_shared<const std::vector<NodePool>>(
      queue_pools(scenario, timer->hardware(), std::get<Job>(scenario.workload).failures).pools);
  timer->place_on(*pools);
  // By size and then work, the largest first, so that every shard gets its share of the long searches.
  std::map<std::pair<int, int>, std::set<int>, std::greater<>> distinct;
  for (const QueuedJob& job : queue_jobs(scenario, *timer, false).jobs) {
    if (job.work < 0) continue;
    std::set<int>& places = distinct[{job.gpus, job.work}];
    for (int pool = 0; pool < std::ssize(*pools); ++pool) {
      if (job.pool < 0 || job.pool == pool) places.insert(pool);
    }
  }
  std::vector<std::function<void()>> searches;
  searches.reserve(distinct.size());
  for (const auto& entry : distinct) {
    // A timer serves one thread, so each piece has a copy.
    searches.emplace_back(
        [timer, pools, entry] { JobTimer(*timer).search_plans(entry.first.second, entry.first.first, entry.second); });
  }
  return searches;
}

void QueueKind::evaluate(Result& result, const Scenario& asked, const Profile& profile,
                         const EvaluateOptions& options) const {
  const auto& queue = std::get<Job>(asked.workload);
  JobTimer timer(asked, profile, options);
  QueuePools pools = queue_pools(asked, timer.hardware(), queue.failures);
  const QueueSetup setup{std::move(pools.pools),
                         queue.rules,
                         asked.cluster.placement == Placement::scattered,
                         failure_handling(asked.economics.reliability),
                         [&](int work, const PlacementShape& shape) { return timer.pace(work, shape); },
                         asked.seed,
                         options.checkpoint};
  timer.place_on(setup.pools);
  QueueJobs found = queue_jobs(asked, timer);
  QueueSchedule run = simulate_queue(found.jobs, setup);
  require_jobs_to_run(queue, found.jobs, run, timer);

  QueueOutcome outcome{.waits = waits_of(found.jobs, run), .usage = run.usage, .idle_power = pools.idle_power};
  if (outcome.waits.mean_run.value <= 0) {
    refuse("workload.jobs", "", "no job takes any time, so there is no work to time or to price",
           "give at least one a duration and a limit above 0");
  }
  count_fates(outcome, run, queue_groups(asked));
  outcome.speeds = timer.speeds();
  std::ranges::stable_sort(outcome.speeds, {}, [](const JobSpeed& it) { return std::tie(it.work, it.shape); });
  outcome.history = found.history;
  outcome.runaway = find_runaway(found.jobs, run, setup);
  if (const std::optional<double> demand = stream_runaway_demand(outcome); demand && queue.load_curve) {
    outcome.load_curve = load_curve(found.jobs, setup, *demand);
  }
  outcome.paid_span = paid_span_of(outcome, found.jobs);
  if (queue.source == Job::Source::list || (found.history && found.jobs.size() <= most_listed_jobs_of_a_file)) {
    outcome.jobs = std::move(found.jobs);
    outcome.runs = std::move(run.jobs);
  }

  Summary& summary = result.summary;
  summary.warnings = std::move(found.warnings);
  summary.warnings.insert(summary.warnings.end(), timer.warnings().begin(), timer.warnings().end());
  summarise_queue(summary, outcome, asked);
  // Every hour is paid for, and the queue finds how many are used.
  result.scenario.economics.cost.utilization = 1;
  result.outcome = std::move(outcome);
}

}  // namespace rackcast
