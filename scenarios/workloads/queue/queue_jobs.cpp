#include "scenarios/workloads/queue/queue_jobs.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "scenarios/import/jobs/job_trace.hpp"
#include "scenarios/keys/names.hpp"
#include "scenarios/keys/text.hpp"
#include "sim/random.hpp"

namespace rackcast {
namespace {

constexpr Bytes largest_job_trace = gibibytes(2);

// -1 for no name, and the count of groups for an unknown one.
int pool_named(const std::vector<ClusterGroup>& groups, const std::string& name) {
  return name.empty() ? -1 : static_cast<int>(std::ranges::find(groups, name, &ClusterGroup::name) - groups.begin());
}

int gpus_in(const std::vector<ClusterGroup>& groups) {
  int gpus = 0;
  for (const ClusterGroup& group : groups) gpus += group.gpus();
  return gpus;
}

Seconds duration_of(const ListedJob& job, const JobTimer::Reference& reference, const std::string& key) {
  if (job.duration) return *job.duration;
  if (!job.steps && !job.tokens && !reference.whole_run) {
    refuse(key, "", "nothing says how long its workload runs", "give the job steps, tokens or a duration");
  }
  Seconds duration = reference.whole_run.value_or(Seconds{});
  if (job.steps) duration = reference.step * *job.steps;
  if (job.tokens) duration = reference.unit * *job.tokens;
  if (duration > longest_queue_time) refuse(key, "", "it would run for over a century", "give it less work");
  return duration;
}

std::vector<QueuedJob> listed_jobs(const QueueWorkload& queue, const std::vector<ClusterGroup>& groups, JobTimer& timer,
                                   bool timed) {
  std::vector<QueuedJob> jobs;
  for (const ListedJob& listed : queue.list) {
    QueuedJob job{listed.submit, listed.duration.value_or(Seconds{}), {}, listed.gpus};
    job.pool = pool_named(groups, listed.group);
    if (listed.workload) {
      const std::string key = fmt::format("workload.jobs.{}", jobs.size());
      job.work = timer.add(*listed.workload, "", key, false);
      if (timed) job.duration = duration_of(listed, timer.reference(job.work, job.gpus), key);
    }
    job.limit = listed.limit.value_or(job.duration);
    job.limit_scales = !listed.limit;
    jobs.push_back(job);
  }
  return jobs;
}

QueueJobs recorded_jobs(const std::string& file, const FileStore& files, const std::vector<ClusterGroup>& groups) {
  JobTrace trace = read_job_trace(files.read_text(file, largest_job_trace), file);
  QueueHistory history{trace.format, static_cast<int>(trace.jobs.size()), trace.left_out(), 0, trace.gpu_hours()};
  if (!trace.waits.empty()) {
    history.wait = wait_figures(std::move(trace.waits));
    history.span = trace.recorded_end - std::ranges::min(trace.jobs, {}, &QueuedJob::submit).submit;
  }
  history.without_gpus =
      static_cast<int>(std::erase_if(trace.jobs, [](const QueuedJob& job) { return job.gpus == 0; }));
  if (trace.jobs.empty()) {
    throw InputError({file, "", "", "none of its jobs has a GPU", "give the history of a partition with GPUs"});
  }
  if (history.without_gpus > 0) {
    trace.warnings.push_back(fmt::format("{} of the file's jobs had no GPU, and are left out.", history.without_gpus));
  }
  std::vector<int> pools;
  for (const std::string& name : trace.groups) {
    pools.push_back(pool_named(groups, name));
    if (pools.back() < std::ssize(groups)) continue;
    Names names;
    for (const ClusterGroup& group : groups) names.emplace_back(group.name);
    throw InputError(
        {file, "node_group", scan::excerpt(name), "the queue has no such group", suggest_name(name, names)});
  }
  for (QueuedJob& job : trace.jobs) job.pool = job.pool < 0 ? -1 : pools[job.pool];
  return {std::move(trace.jobs), history, std::move(trace.warnings)};
}

// Deals the jobs without a workload among the kinds of work that cover their size.
void deal_work(QueueJobs& found, const Scenario& scenario, const std::vector<ClusterGroup>& groups, JobTimer& timer) {
  const std::vector<WorkClass>& classes = std::get<QueueWorkload>(scenario.workload).work;
  if (classes.empty()) return;
  std::vector<int> numbers;
  numbers.reserve(classes.size());
  for (const WorkClass& each : classes) {
    numbers.push_back(timer.add(*each.workload, each.name, fmt::format("workload.work.{}", numbers.size()), true));
  }
  Random random(mix(scenario.seed, 0xdea1));
  std::int64_t uncovered = 0;
  for (QueuedJob& job : found.jobs) {
    if (job.work >= 0) continue;
    const WorkClass* chosen = nullptr;
    double shares = 0;
    for (const WorkClass& each : classes) {
      if (job.gpus < each.from_gpus || job.gpus > each.to_gpus.value_or(job.gpus)) continue;
      shares += each.share;
      if (random.uniform() * shares <= each.share) chosen = &each;
    }
    if (chosen == nullptr) {
      ++uncovered;
      continue;
    }
    job.work = numbers[chosen - classes.data()];
    if (job.pool < 0) job.pool = pool_named(groups, chosen->group);
  }
  if (uncovered > 0) {
    found.warnings.push_back(
        fmt::format("No kind of work covers the size of {} of the jobs, so they keep their durations.", uncovered));
  }
}

}  // namespace

QueueJobs queue_jobs(const Scenario& scenario, JobTimer& timer, bool timed) {
  const auto& queue = std::get<QueueWorkload>(scenario.workload);
  const std::vector<ClusterGroup> groups = queue_groups(scenario);
  QueueJobs found;
  if (queue.source == QueueWorkload::Source::list) {
    found.jobs = listed_jobs(queue, groups, timer, timed);
  } else if (queue.source == QueueWorkload::Source::file) {
    found = recorded_jobs(queue.file, *scenario.origin.files, groups);
  } else {
    found.jobs = draw_jobs(queue.mix, gpus_in(groups), scenario.seed);
  }
  deal_work(found, scenario, groups, timer);
  if (!queue.work.empty() && !queue.recorded_on) {
    found.warnings.emplace_back(
        "Durations are taken to hold on this cluster's first nodes, however fast those are: state "
        "workload.recorded_on to compare hardware.");
  }
  for (QueuedJob& job : found.jobs) job.submit = job.submit / queue.demand;
  return found;
}

}  // namespace rackcast
