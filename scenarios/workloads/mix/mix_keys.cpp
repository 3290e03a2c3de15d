#include <fmt/core.h>

#include <algorithm>

#include "scenarios/keys/names.hpp"
#include "scenarios/workloads/mix/mix_jobs.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_jobs_in_a_mix = 32;

void declare_workload_of_job(Keys& keys, Scenario& own) {
  const WorkloadKind* named = find_workload_kind(keys.written({"kind", ""}));
  if (named != nullptr && !named->joins_a_mix()) {
    keys.reject("kind", named->plural() + " cannot be part of a mix",
                "use " + join_words(kinds_that(&WorkloadKind::joins_a_mix), "or"));
  }
  declare_any_workload(keys, own);
}

void declare_job_of_mix(Keys& keys, MixWorkload::Entry& entry, const Scenario& mix) {
  keys.number({"share", "This job's share of the spending on the first variant", required}, entry.share, zero_to_one);
  const Key key{"workload", "Any `workload` that may be a neighbour. It runs as many times as the cluster holds it",
                required};
  // The keys of a workload are described once.
  if (keys.describing()) return keys.ignored(key);
  Scenario own = keys.writing() ? scenario_of_job(mix, entry)
                                : Scenario{.cluster = mix.cluster, .groups = mix.groups, .job_groups = mix.job_groups};
  keys.object(key, [&](Keys& inner) { declare_workload_of_job(inner, own); });
  if (keys.reading()) entry.job = std::make_shared<const JobOfMix>(JobOfMix{own.workload, own.job_groups});
}

}  // namespace

void MixKind::declare(Keys& keys, Scenario& scenario) const {
  std::vector<MixWorkload::Entry>& entries = std::get<Job>(scenario.workload).jobs;
  keys.ordered_map({"jobs", "The jobs that the cluster is bought for, by name", required}, entries,
                   [&](Keys& member, MixWorkload::Entry& entry) {
                     if (entries.size() > most_jobs_in_a_mix) {
                       member.reject("", fmt::format("a mix has at most {} jobs", most_jobs_in_a_mix),
                                     "let one job stand for those that are alike");
                     }
                     if (entry.name.empty()) member.reject("", "a job has no name", "give it one");
                     member.object({"", "One job"}, [&](Keys& inner) { declare_job_of_mix(inner, entry, scenario); });
                   });
  if (std::ranges::none_of(entries, [](const MixWorkload::Entry& entry) { return entry.share > 0; })) {
    keys.reject("jobs", entries.empty() ? "there are none" : "every share is 0",
                R"(give at least one a share, like {"pretrain": {"share": 1, "workload": {...}}})");
  }
}

Scenario scenario_of_job(const Scenario& mix, const MixWorkload::Entry& entry) {
  Scenario own = mix;
  own.name = entry.name;
  own.workload = entry.job->workload;
  own.job_groups = entry.job->groups;
  if (!own.groups.empty()) own.cluster = kinds_of_job(own).front().cluster;
  return own;
}

std::string MixKind::work_name(const Scenario& scenario) const {
  std::vector<std::string> names;
  for (const MixWorkload::Entry& entry : std::get<Job>(scenario.workload).jobs) {
    const Scenario own = scenario_of_job(scenario, entry);
    names.push_back(fmt::format("{} ({})", entry.name, kind_of(own).work_name(own)));
  }
  std::ranges::sort(names);
  return "mix of " + join_words(names);
}

// A job's `gpus` stay: they are the size of one copy, which is part of the work.
std::vector<std::string> MixKind::cluster_bound_keys(const Scenario& scenario) const {
  std::vector<std::string> keys;
  for (const MixWorkload::Entry& entry : std::get<Job>(scenario.workload).jobs) {
    if (!entry.job->groups.empty()) keys.push_back(fmt::format("workload.jobs.{}.workload.group", entry.name));
  }
  return keys;
}

}  // namespace rackcast
