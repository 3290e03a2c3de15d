#include "scenarios/workloads/queue/queue_keys.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "scenarios/catalog/catalog.hpp"
#include "scenarios/import/jobs/job_trace.hpp"
#include "scenarios/keys/names.hpp"
#include "scenarios/schema/cluster_keys.hpp"
#include "scenarios/schema/scenario.hpp"
#include "scenarios/workloads/queue/queue_pools.hpp"

namespace rackcast {
namespace {

constexpr std::string_view job_mixes = "job-mixes";
constexpr Range queue_times{0, longest_queue_time.value};
constexpr Range mix_durations{1e-3, longest_queue_time.value};
constexpr std::size_t most_work_classes = 64;

// What the keys of the jobs are checked against.
struct QueueHardware {
  std::vector<ClusterGroup> groups;
  Cluster largest;

  explicit QueueHardware(const Scenario& scenario)
      : groups(queue_groups(scenario)),
        largest(cluster_of(scenario, std::ranges::max(groups, {}, &ClusterGroup::gpus))) {}
};

// Returns whether it states its GPUs.
bool declare_job_workload(Keys& keys, const Key& key, JobWorkload& workload, const Cluster& cluster) {
  // The keys of a workload are described once.
  if (keys.describing()) keys.ignored(key);
  if (keys.describing() || (!workload && keys.shape(key) == Shape::absent && key.usual != required)) return false;
  Scenario own = workload ? *workload : Scenario{.cluster = cluster};
  bool states_gpus = false;
  keys.object(key, [&](Keys& inner) {
    if (same_name(inner.written({"kind", ""}), "queue")) {
      inner.reject("kind", "a job cannot be a queue", "list those jobs beside this one");
    }
    if (inner.shape({"group", ""}) != Shape::absent) {
      inner.reject("group", "a group belongs to the job, not to its workload", "move it beside `workload`");
    }
    states_gpus = inner.shape({"gpus", ""}) != Shape::absent;
    // A misspelt key has the keys described, which must not touch what was read.
    Scenario described{.cluster = cluster};
    declare_any_workload(inner, inner.describing() ? described : own);
  });
  if (keys.reading()) workload = std::make_shared<const Scenario>(std::move(own));
  return states_gpus;
}

// Returns the GPUs of the largest group that it allows.
int declare_job_group(Keys& keys, std::string& name, const QueueHardware& hardware) {
  if (!keys.text({"group", "The one of `cluster.groups` on which it must run", "the fastest that has room"}, name)) {
    return hardware.largest.gpus();
  }
  Names names;
  for (const ClusterGroup& group : hardware.groups) {
    if (group.name == name) return group.gpus();
    names.emplace_back(group.name);
  }
  keys.reject("group", "the queue has no such group", suggest_name(name, names));
  return 0;
}

void check_amount_of_work(Keys& keys, const ListedJob& job) {
  const char* amount = job.steps ? "steps" : "tokens";
  if (!job.workload && (job.steps || job.tokens)) {
    keys.reject(amount, "the job has no workload to time", "add one, or give a duration instead");
  }
  if (!job.workload && !job.duration) {
    keys.reject("duration", "it is missing", R"(add it, like "2 h", or a workload and its steps)");
  }
  if ((job.duration && (job.steps || job.tokens)) || (job.steps && job.tokens)) {
    keys.reject(amount, "the job's length is given twice", "keep one of duration, steps and tokens");
  }
}

void declare_listed_job(Keys& keys, ListedJob& job, const QueueHardware& hardware) {
  keys.quantity({"submit", "When it joins the queue"}, job.submit, queue_times);
  const int room = declare_job_group(keys, job.group, hardware);
  const bool given =
      keys.count({"gpus", "Its GPUs, which replace its workload's", "required, unless its workload tells"}, job.gpus,
                 {1, most_gpus});
  const bool tells = declare_job_workload(
      keys,
      {"workload", "Any `workload` but a queue: the job runs at that one's speed on the nodes that it gets", "none"},
      job.workload, hardware.largest);
  if (tells && !given) job.gpus = kind_of(*job.workload).gpus_asked(*job.workload);
  if (job.gpus == 0) keys.reject("gpus", "it is missing", "add it");
  if (job.gpus > room) {
    keys.reject("gpus", fmt::format("the job could never start, since a job has at most {} here", room),
                "use fewer, or add nodes");
  }
  keys.quantity({"duration", "How long it runs; with a workload, on `recorded_on`", "from its workload"}, job.duration,
                queue_times);
  keys.number({"steps", "In place of a duration: how many of its workload's steps it runs", "none"}, job.steps,
              {1e-9, 1e15});
  keys.number({"tokens", "In place of a duration: how many tokens or items it works through", "as its workload says"},
              job.tokens, {1, 1e18});
  keys.quantity(
      {"limit", "Its time limit. Backfill plans with it, and the job is stopped on reaching it", "its duration"},
      job.limit, queue_times);
  check_amount_of_work(keys, job);
}

void declare_job_mix(Keys& keys, QueueWorkload& queue, const QueueHardware& hardware) {
  JobMix& mix = queue.mix;
  keys.text({"name", "What reports call it", "the catalog's"}, queue.mix_name);
  keys.list({"sizes", "The sizes of job", required}, mix.sizes, [](Keys& item, JobMix::Size& size) {
    item.object({"", "One size"}, [&](Keys& inner) {
      inner.count({"gpus", "Its GPUs", required}, size.gpus, {1, most_gpus});
      inner.number({"share", "Share of the jobs that have this size, relative to the other sizes' shares"}, size.share,
                   {0, 1e9});
      inner.quantity({"duration", "Their mean duration", required}, size.duration, mix_durations);
    });
  });
  keys.choice({"durations", "How they vary about that mean"}, mix.durations, {"lognormal", "exponential", "fixed"});
  keys.number({"spread", "For lognormal durations, the standard deviation of their logarithm"}, mix.spread, {0, 4});
  keys.quantity({"longest", "The site's longest limit, at which durations are cut", "none"}, mix.longest,
                mix_durations);
  keys.assume(mix.largest, hardware.largest.gpus());
  keys.count({"largest", "Sizes of more GPUs than this are not drawn", "the GPUs of the largest group"}, mix.largest,
             {1, most_gpus});
  if (std::ranges::none_of(mix.sizes, [&](JobMix::Size size) { return size.share > 0 && size.gpus <= mix.largest; })) {
    keys.reject("sizes", fmt::format("none with a share has at most {} GPUs", mix.largest.value_or(0)),
                "add a smaller size, or nodes");
  }
  keys.number({"limit_factor", "Mean ratio of a job's time limit to its duration; an estimate"}, mix.limit_factor,
              {1, 1000});
  keys.count({"count", "Jobs to draw"}, mix.count, {1, most_queued_jobs});
  keys.number({"per_day", "Jobs that are submitted in a day", "from `load`"}, mix.per_day, {1e-2, 1e9});
  keys.when(!mix.per_day, "no per_day", [&](Keys& same) {
    same.number({"load", "The share of this cluster's GPUs that their durations would fill"}, mix.load, {1e-3, 100});
  });
}

QueueWorkload::Source source_of_jobs(Keys& keys, const Key& key) {
  const std::string text = keys.written(key);
  if (keys.shape(key) == Shape::object || find_in_catalog(job_mixes, text) != nullptr)
    return QueueWorkload::Source::mix;
  if (text.find_first_of("./") == std::string::npos && !nearest_name(text, catalog_names(job_mixes)).empty()) {
    keys.reject("jobs", "there is no such mix", suggest_name(text, catalog_names(job_mixes)) + ", or ./ before a file");
  }
  return keys.shape(key) == Shape::text ? QueueWorkload::Source::file : QueueWorkload::Source::list;
}

void declare_jobs(Keys& keys, QueueWorkload& queue, const QueueHardware& hardware) {
  using Source = QueueWorkload::Source;
  const Key key{"jobs", "A list; a file of `sacct`, SWF or CSV; or a mix to draw from", required};
  if (keys.reading()) queue.source = source_of_jobs(keys, key);
  const auto is = [&](Source source) { return keys.describing() || queue.source == source; };
  if (is(Source::list)) {
    keys.list(key, queue.list, [&](Keys& item, ListedJob& job) {
      item.object({"", "One job"}, [&](Keys& inner) { declare_listed_job(inner, job, hardware); });
    });
    if (queue.list.empty()) keys.reject("jobs", "it is empty", R"(add one, like {"gpus": 8, "duration": "2 h"})");
  }
  if (is(Source::file)) keys.file(key, &queue.file);
  if (is(Source::mix)) keys.named(key, job_mixes, [&](Keys& inner) { declare_job_mix(inner, queue, hardware); });
}

void declare_work_class(Keys& keys, WorkClass& work, const QueueHardware& hardware) {
  keys.text({"name", "What reports call it", "its model or kind"}, work.name);
  declare_job_workload(keys, {"workload", "Any `workload` but a queue; its `gpus` become each job's", required},
                       work.workload, hardware.largest);
  keys.count({"from_gpus", "The smallest of these jobs"}, work.from_gpus, {1, most_gpus});
  keys.count({"to_gpus", "The largest", "any"}, work.to_gpus, {1, most_gpus});
  if (work.to_gpus && *work.to_gpus < work.from_gpus) {
    keys.reject("to_gpus", "it is below from_gpus", fmt::format("use at least {}", work.from_gpus));
  }
  keys.number(
      {"share", "Share of the jobs of each size that do this work, relative to the other kinds that cover that size"},
      work.share, {1e-9, 1e9});
  declare_job_group(keys, work.group, hardware);
}

void declare_recorded_on(Keys& keys, Cluster& cluster) {
  keys.named({"node", "One of its servers", required}, "nodes",
             [&](Keys& inner) { declare_node(inner, cluster.node); });
  keys.named({"fabric", "Its network"}, "fabrics",
             [&](Keys& inner) { declare_fabric(inner, cluster.fabric, cluster.node); });
}

void declare_queue_rules(Keys& keys, QueueRules& rules) {
  keys.choice({"policy", "Whether a job may pass waiting ones that it does not delay"}, rules.policy,
              {"backfill", "fifo"});
  keys.count({"backfill_depth", "Waiting jobs that backfill looks at"}, rules.backfill_depth, {1, 10'000});
  keys.count({"reservations", "How many of the first waiting jobs backfill never delays; 1 is EASY backfill"},
             rules.reservations, {1, 1000});
  keys.flag({"reserve_whole_nodes", "Whether it keeps all of a node for a job that waits for a part, as Slurm does"},
            rules.reserve_whole_nodes);
}

}  // namespace

void declare_queue(Keys& keys, QueueWorkload& queue, const Scenario& scenario) {
  const QueueHardware hardware(scenario);
  declare_jobs(keys, queue, hardware);
  declare_queue_rules(keys, queue.rules);
  keys.number({"demand", "Jobs are submitted this many times as fast"}, queue.demand, {1e-3, 1e3});
  keys.list(
      {"work", "What the jobs without a workload were doing, so that their durations can be scaled to other hardware",
       "none"},
      queue.work, [&](Keys& item, WorkClass& work) {
        item.object({"", "One kind of work"}, [&](Keys& inner) { declare_work_class(inner, work, hardware); });
      });
  if (queue.work.size() > most_work_classes) {
    keys.reject("work", "there are too many", fmt::format("give at most {}", most_work_classes));
  }
  const bool recorded = keys.optional(
      {"recorded_on", "The hardware on which the durations were measured", "the first group that can run the job"},
      queue.recorded_on, declare_recorded_on);
  if (recorded && queue.work.empty() &&
      std::ranges::all_of(queue.list, [](const ListedJob& it) { return !it.workload; })) {
    keys.reject("recorded_on", "nothing says what the jobs were doing, so their durations cannot be scaled",
                R"(add "work": {"workload": ...}, or leave this out)");
  }
  const auto has_mtbf = [](const ClusterGroup& group) { return group.node_mtbf.has_value(); };
  keys.assume(queue.failures, scenario.economics.reliability.stated || std::ranges::any_of(hardware.groups, has_mtbf));
  keys.flag({"failures", "Whether nodes fail", "where the scenario states `reliability`"}, queue.failures);
  keys.flag({"load_curve", "Whether to run the jobs again at six other rates, for the chart of waits against demand"},
            queue.load_curve);
}

}  // namespace rackcast
