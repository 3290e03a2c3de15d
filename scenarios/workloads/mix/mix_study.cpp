#include "scenarios/workloads/mix/mix_study.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "scenarios/keys/names.hpp"
#include "scenarios/study/evaluate.hpp"
#include "scenarios/study/parallel.hpp"
#include "scenarios/study/result_json.hpp"
#include "scenarios/workloads/mix/mix_jobs.hpp"
#include "scenarios/workloads/outcome_json.hpp"

namespace rackcast {
namespace {

// Three thirds may be written as 0.33 each.
constexpr double rounding_of_shares = 0.011;

double sum_of_shares(const MixWorkload& mix) {
  double sum = 0;
  for (const MixWorkload::Entry& entry : mix.jobs) sum += entry.share;
  return sum;
}

JobResult run_job_of_mix(const Scenario& mix, const MixWorkload::Entry& entry, const Profile& profile,
                         const EvaluateOptions& options) {
  JobResult job{entry.name};
  Scenario own = scenario_of_job(mix, entry);
  // A fault is placed in the file once its key is the job's.
  own.origin = {.files = mix.origin.files};
  try {
    Result result = evaluate(own, profile, options);
    result.scenario.origin = mix.origin;
    job.result = std::make_shared<const Result>(std::move(result));
  } catch (const InputError& error) {
    job.refusal = error.fault();
    if (!job.refusal.file.empty()) throw;
    if (job.refusal.key.starts_with("workload")) job.refusal.key.insert(0, "workload.jobs." + entry.name + ".");
  }
  return job;
}

// Sets each job's cost and time in a million units, as `first` measures them. A job that does not run here leaves its
// share to the others. One that does not run there is measured here.
void weigh_jobs(std::vector<JobResult>& jobs, std::span<const JobResult> first) {
  double running = 0;
  for (const JobResult& job : jobs) running += job.result ? job.share : 0;
  for (JobResult& job : jobs) {
    if (!job.result) continue;
    const auto there = std::ranges::find(first, job.name, &JobResult::name);
    const WholeClusterPace own = whole_cluster_pace(*job.result);
    WholeClusterPace measure = there != first.end() && there->result ? whole_cluster_pace(*there->result) : own;
    // Where the first costs nothing, its hours stand for its spending.
    if (measure.usd_per_hour == 0) measure.usd_per_hour = 1;
    const double work = units_in_a_mix * job.share / running / measure.usd_for_work();
    job.usd = work * own.usd_for_work();
    job.healthy_time = Seconds{work / own.work_per_s};
    job.time = job.healthy_time / own.goodput;
  }
}

void blend_tiers(std::vector<TierLoad>& blend, const std::vector<TierLoad>& tiers, double weight) {
  for (const TierLoad& load : tiers) {
    auto place = std::ranges::lower_bound(blend, load.tier, {}, &TierLoad::tier);
    if (place == blend.end() || place->tier != load.tier) place = blend.insert(place, {load.tier});
    place->mean += load.mean * weight;
    place->peak = std::max(place->peak, load.peak);
  }
}

// "cannot run", "misses the latency target"; empty where the job does as asked.
std::string shortfall_of_job(const JobResult& job) {
  if (!job.result) return "cannot run";
  return job.result->summary.fits ? job.result->summary.shortfall : "does not fit in memory";
}

// What every job warns of is the cluster's, and is said once without a name.
std::vector<std::string> warnings_of_jobs(std::span<const JobResult> jobs) {
  std::vector<std::string> seen, warnings;
  for (const JobResult& job : jobs) {
    if (!job.result) {
      warnings.push_back(fmt::format("{} cannot run, so the figures are those of the other jobs. {}", job.name,
                                     InputError(job.refusal).what()));
      continue;
    }
    for (const std::string& warning : job.result->warnings) {
      if (std::ranges::count(seen, warning) > 0) continue;
      seen.push_back(warning);
      std::vector<std::string> holders;
      for (const JobResult& other : jobs) {
        if (other.result && std::ranges::count(other.result->warnings, warning) > 0) holders.push_back(other.name);
      }
      const auto ran = std::ranges::count_if(jobs, [](const JobResult& other) { return other.result != nullptr; });
      warnings.push_back(std::ssize(holders) == ran ? warning : join_words(holders) + ": " + warning);
    }
  }
  return warnings;
}

void warn_of_mix(Result& result) {
  std::vector<std::string>& warnings = result.summary.warnings;
  const std::vector<JobResult>& jobs = std::get<MixOutcome>(result.outcome).jobs;
  warnings = warnings_of_jobs(jobs);
  const double sum = sum_of_shares(std::get<MixWorkload>(result.scenario.workload));
  if (std::abs(sum - 1) > rounding_of_shares) {
    warnings.push_back(fmt::format("The jobs' shares add up to {:.4g}, so they are scaled to add up to 1.", sum));
  }
  for (std::size_t index = 0; index < result.scenario.groups.size(); ++index) {
    const auto uses_it = [&](const JobResult& job) {
      return job.result && job.result->economics.cost.groups[index].gpus_used > 0;
    };
    if (std::ranges::any_of(jobs, uses_it)) continue;
    warnings.push_back(fmt::format(R"(No job runs on the group "{}", so the cost of the work leaves it out.)",
                                   result.scenario.groups[index].name));
  }
}

// From the jobs, once they are weighed.
void summarise_mix(Result& result) {
  const std::vector<JobResult>& jobs = std::get<MixOutcome>(result.outcome).jobs;
  Summary& summary = result.summary = {.amount = units_in_a_mix, .work = "mix"};
  for (const JobResult& job : jobs) summary.time += job.healthy_time;
  summary.use = {.cluster = result.scenario.cluster, .busy_share = 0};
  std::vector<std::string> shortfalls;
  for (const JobResult& job : jobs) {
    if (job.share == 0) continue;
    if (const std::string why = shortfall_of_job(job); !why.empty()) shortfalls.push_back(job.name + " " + why);
    if (!job.result) continue;
    const Summary& own = job.result->summary;
    summary.fastest += job.healthy_time * (own.fastest / own.time);
    summary.slowest += job.healthy_time * (own.slowest / own.time);
    summary.parts.push_back({"the " + job.name + " job", job.healthy_time});
    summary.use.busy_share += own.use.busy_share * (job.healthy_time / summary.time);
    blend_tiers(summary.tiers, own.tiers, job.healthy_time / summary.time);
  }
  if (!shortfalls.empty()) summary.shortfall = "falls short: " + join_words(shortfalls);
  summary.output = {.per_second = units_in_a_mix / summary.time.value, .unit = "units"};
  warn_of_mix(result);
}

}  // namespace

void MixKind::evaluate(Result& result, const Scenario& asked, const Profile& profile,
                       const EvaluateOptions& options) const {
  auto& mix = std::get<Job>(result.scenario.workload);
  const auto largest = std::ranges::max_element(mix.jobs, {}, &MixWorkload::Entry::share);
  std::vector<JobResult> done(mix.jobs.size());
  for_each_index(done.size(), options.threads, [&](std::size_t index) {
    EvaluateOptions own = options;
    own.record_timeline = options.record_timeline && &mix.jobs[index] == &*largest;
    own.in_a_mix = true;
    done[index] = run_job_of_mix(asked, mix.jobs[index], profile, own);
    done[index].share = mix.jobs[index].share / sum_of_shares(mix);
  });
  if (std::ranges::none_of(done, [](const JobResult& job) { return job.result && job.share > 0; })) {
    throw InputError(done[largest - mix.jobs.begin()].refusal);
  }
  for (std::size_t index = 0; index < done.size(); ++index) {
    if (!done[index].result) continue;
    const Scenario& found = done[index].result->scenario;
    mix.jobs[index].job = std::make_shared<const JobOfMix>(JobOfMix{found.workload, found.job_groups});
  }
  weigh_jobs(done, {});
  result.outcome = MixOutcome{std::move(done)};
  summarise_mix(result);
}

std::span<const JobResult> MixKind::jobs(const Result& result) const { return std::get<Outcome>(result.outcome).jobs; }

std::optional<EconomicsResult> MixKind::own_economics(const Result& result) const {
  return blend_economics(jobs(result), result.summary.output);
}

void MixKind::measure_by(Result& result, const Result& first) const {
  auto& outcome = std::get<Outcome>(result.outcome);
  weigh_jobs(outcome.jobs, kind_of(first.scenario).jobs(first));
  outcome.measured_by = first.name() == result.name() ? "" : first.name();
  summarise_mix(result);
  result.warnings.clear();
  add_economics(result);
}

void MixKind::add_json(Json& document, const Result& result) const {
  const auto& outcome = std::get<Outcome>(result.outcome);
  document["units_per_s"] = result.summary.output.per_second;
  document["measured_by"] = outcome.measured_by.empty() ? result.name() : outcome.measured_by;
  document["meets_target"] = result.summary.shortfall.empty();
  document["shortfall"] = result.summary.shortfall.empty() ? Json() : Json(result.summary.shortfall);
  document["tiers"] = tiers_json(result.summary.tiers);
  double usd = 0;
  Seconds time;
  for (const JobResult& job : outcome.jobs) {
    usd += job.usd;
    time += job.time;
  }
  for (const JobResult& job : outcome.jobs) {
    Json& json = document["jobs"][job.name];
    json["share"] = job.share;
    const std::string shortfall = shortfall_of_job(job);
    json["shortfall"] = shortfall.empty() ? Json() : Json(shortfall);
    if (!job.result) {
      json["error"] = InputError(job.refusal).what();
      continue;
    }
    json["copies"] = job.result->summary.copies;
    json["cost_usd"] = job.usd;
    json["time_s"] = job.time.value;
    json["healthy_time_s"] = job.healthy_time.value;
    json["spending_share"] = usd > 0 ? job.usd / usd : job.time / time;
    json["result"] = result_json(*job.result);
  }
}

std::vector<SweepFigure> MixKind::sweep_figures(const Json& document) const {
  return figures_at(document, {{nullptr, "units_per_s"}, {"cost", "usd_per_million_units"}});
}

}  // namespace rackcast
