#include "scenarios/study/caveats/nearby_batch.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "models/training/launch/rules.hpp"
#include "scenarios/keys/names.hpp"
#include "scenarios/verdict/ranking.hpp"
#include "scenarios/verdict/wording.hpp"

namespace rackcast {
namespace {

constexpr std::int64_t batch_reach = 10;  // a tenth either way
// A batch that is a tenth larger gains about this much by spreading the step's fixed costs alone.
constexpr double least_batch_gain = 1.02;
constexpr double notable_batch_gain = 1.05;

// What a result's time and cost would be at the nearby batches, as shares of what they are.
struct AtNearbyBatches {
  double time = 1, cost = 1;
  std::vector<std::string> batches{};  // "4,320", or "4,320 in pretrain"
};

AtNearbyBatches one_job_at_nearby_batch(const Result& result) {
  const auto* outcome = std::get_if<TrainingOutcome>(&result.outcome);
  if (outcome == nullptr || !outcome->nearby) return {};
  const NearbyBatch& nearby = *outcome->nearby;
  // The idle GPUs that it puts to use cost nothing more, unless they were not paid for, or ran copies of the job.
  const double each_gpu = std::min(1.0, 1.0 * nearby.gpus / result.summary.use.gpus / nearby.speed);
  const double time = result.summary.copies > 1 ? each_gpu : 1 / nearby.speed;
  return {time,
          result.scenario.economics.cost.charge_idle_gpus ? time : each_gpu,
          {count_words(static_cast<double>(nearby.batch))}};
}

AtNearbyBatches at_nearby_batches(const Result& result) {
  const std::span<const JobResult> jobs = kind_of(result.scenario).jobs(result);
  if (jobs.empty()) return one_job_at_nearby_batch(result);
  Seconds time;
  double usd = 0;
  for (const JobResult& job : jobs) {
    time += job.time;
    usd += job.usd;
  }
  AtNearbyBatches all;
  for (const JobResult& job : jobs) {
    const AtNearbyBatches own = job.result ? one_job_at_nearby_batch(*job.result) : AtNearbyBatches{};
    if (own.batches.empty()) continue;
    all.time -= (1 - own.time) * (job.time / time);
    if (usd > 0) all.cost -= (1 - own.cost) * job.usd / usd;
    all.batches.push_back(own.batches.front() + " in " + job.name);
  }
  return all;
}

}  // namespace

void note_nearby_batch(Result& result, const Scenario& asked, PlanFinder& finder, const EvaluateOptions& options) {
  const auto& workload = std::get<TrainingWorkload>(asked.workload);
  auto& outcome = std::get<TrainingOutcome>(result.outcome);
  TrainingJob job = workload.job;
  const std::int64_t batch = job.global_batch;
  const bool divides = batch % job.gpus == 0 || job.gpus % batch == 0;
  const bool as_searched = !options.every_rank && options.network != NetworkChoice::queues && !options.rhythm;
  if (!options.nearby_batches || divides || batch < batch_reach || workload.range.least_batch || !as_searched ||
      outcome.stall.time.value > 0) {
    return;
  }
  job.global_batch += batch / batch_reach;
  JobRange range{.least_batch = batch - batch / batch_reach};
  const Seconds own = outcome.step.step_time / static_cast<double>(batch);
  std::optional<FoundPlan> found;
  // A batch that leaves GPUs idle is named only if it clearly beats those that use them all.
  for (const bool idle : {false, true}) {
    if (idle && !workload.range.idle_gpus) break;
    range.idle_gpus = idle;
    const Seconds to_beat = (found ? time_a_sequence(*found) : own) / least_batch_gain;
    if (auto quicker = finder.quicker(job.global_batch, range, to_beat)) {
      const bool starts = LaunchRules(job.software.base, asked.cluster.node).broken(quicker->job, quicker->plan) == 0;
      if (starts || !outcome.launchable) found = std::move(quicker);
    }
  }
  if (!found) return;
  outcome.nearby = {found->job.global_batch, found->job.gpus, own / time_a_sequence(*found)};
  if (outcome.nearby->speed < notable_batch_gain) return;
  result.summary.warnings.push_back(fmt::format(
      R"(a global_batch of {} suits these {} GPUs better than {}, and trains {} more tokens a second; if your recipe allows it, state {{"from": {}, "to": {}}})",
      count_words(static_cast<double>(found->job.global_batch)), count_words(job.gpus),
      count_words(static_cast<double>(batch)), percent_words(outcome.nearby->speed - 1), *range.least_batch,
      job.global_batch));
}

void add_batch_caveat(std::vector<std::string>& sentences, const std::vector<Result>& results) {
  std::vector<std::string> changes;
  const auto weigh = [&](const char* title, double AtNearbyBatches::* share, const auto& figure) {
    const std::size_t best = ranked_by(results, figure).front();
    const std::size_t then = ranked_by(results, [&](const Result& result) {
                               return figure(result) * (at_nearby_batches(result).*share);
                             }).front();
    if (then == best) return;
    changes.push_back(fmt::format("{} would be the {} at a global_batch of {}", results[then].name(), title,
                                  join_words(at_nearby_batches(results[then]).batches)));
  };
  weigh("fastest", &AtNearbyBatches::time, [](const Result& result) { return time_for_work(result).value; });
  weigh("cheapest", &AtNearbyBatches::cost, [](const Result& result) { return usd_for_work(result); });
  if (changes.empty()) return;
  sentences.push_back(fmt::format("A nearby batch changes the verdict: {}.", join_words(changes)));
}

}  // namespace rackcast
