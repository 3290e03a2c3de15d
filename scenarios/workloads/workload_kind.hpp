#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "models/trace/trace.hpp"
#include "scenarios/keys/keys.hpp"
#include "scenarios/study/summary.hpp"
#include "sim/error.hpp"

namespace rackcast {

struct PlanRanking;
struct Result;
struct Scenario;
struct Verdict;

// A figure that a sweep tabulates.
struct SweepFigure {
  std::string key;  // such as "step_time_s" or "usd_per_million_tokens"
  double value = 0;
};

// The matrix products of a whole run.
struct MatrixWork {
  Flops work;
  Precision precision = Precision::bf16;
};

struct StepTrace {
  TraceStream trace;
  Seconds step_time;
  std::string plan;
  std::vector<std::string> warnings;
};

// One of the jobs that a result is made of. Over a result's jobs, `usd`, `time` and `healthy_time` add up to those of
// its `summary.amount` of work. Once results are measured alike, a job's three figures are for the same work in each.
struct JobResult {
  std::string name;
  double share = 0;                      // of the first variant's spending; the shares add up to 1
  std::shared_ptr<const Result> result;  // of one of its `summary.copies`; null where it cannot run
  Fault refusal;                         // why not
  double usd = 0;
  Seconds time, healthy_time;  // of the whole cluster, with failures and without
};

// All that shared code may ask of a kind of workload. A kind derives from this, names its `Job` and `Outcome` types,
// and is listed in kinds.hpp. It is only ever handed scenarios and results of its own kind. Whatever it leaves out
// follows from its `Summary`.
class WorkloadKind {
 public:
  WorkloadKind() = default;
  WorkloadKind(const WorkloadKind&) = delete;
  WorkloadKind& operator=(const WorkloadKind&) = delete;
  virtual ~WorkloadKind() = default;

  // The value of `workload.kind`.
  virtual std::string_view name() const = 0;
  virtual std::string plural() const { return std::string(name()) + "s"; }

  // The keys of `workload`. The scenario holds a `Job`, and its cluster is complete.
  virtual void declare(Keys& keys, Scenario& scenario) const = 0;
  // Fills in the result's outcome and summary. Its scenario starts as a copy of `asked`, and takes what a search finds.
  virtual void evaluate(Result& result, const Scenario& asked, const Profile& profile,
                        const EvaluateOptions& options) const = 0;
  virtual void add_json(Json& document, const Result& result) const = 0;
  // From what `add_json` wrote, since a shard keeps nothing else. Those of cost follow.
  virtual std::vector<SweepFigure> sweep_figures(const Json& document) const = 0;

  // Of one of the job's demands, as the source of pauses.
  virtual std::string traffic_name(int /*demand*/) const { return "the job's own traffic"; }

  // Paid for beside `cluster`.
  virtual std::vector<const Cluster*> other_clusters(const Scenario& /*scenario*/) const { return {}; }

  // `neighbours`. A kind that shares a fabric runs on the nodes of `EvaluateOptions::neighbours` and among those, and
  // leaves its traffic in `EvaluateOptions::rhythm`. It holds the nodes of the GPUs that it asks for; 0 takes any.
  virtual bool shares_a_fabric() const { return false; }
  virtual int gpus_asked(const Scenario& /*scenario*/) const { return 0; }
  // Whether it names its own NICs and drives them itself, without NCCL's losses or a count of GPUs.
  virtual bool drives_nics() const { return false; }

  // `cluster.groups`. Any other kind runs on the one kind of node that the scenario's `cluster` then holds.
  virtual bool spans_groups() const { return false; }

  // Queues run a workload on other numbers of GPUs. This takes out of its written `keys` what followed from its own.
  virtual void forget_size(Json& /*keys*/, const Scenario& /*scenario*/) const {}

  // Mixes. A kind that joins one runs on part of the cluster, and on nothing else.
  virtual bool joins_a_mix() const { return shares_a_fabric(); }
  // Empty unless the result is made of several.
  virtual std::span<const JobResult> jobs(const Result& /*result*/) const { return {}; }
  // Where the cost does not follow from the summary.
  virtual std::optional<EconomicsResult> own_economics(const Result& /*result*/) const { return std::nullopt; }
  // Whether its work is defined by the first variant. `evaluate` takes each scenario for the first, so a study then has
  // to restate each result's summary and economics as those of the first's work: see `measure_alike`.
  virtual bool measures_by_first() const { return false; }
  virtual void measure_by(Result& /*result*/, const Result& /*first*/) const {}

  // Comparing. Only scenarios whose work has one name are set side by side; `work_key` is where such names part.
  virtual std::string work_name(const Scenario& /*scenario*/) const { return std::string(name()); }
  virtual std::string work_key() const { return "workload"; }
  // Empty where it runs none.
  virtual std::string model_name(const Scenario& /*scenario*/) const { return {}; }
  // Whether people speak of its output a second, rather than of its time.
  virtual bool paced_by_output() const { return false; }
  // The error that two results do not share, as a gap in time, where measured pairs cannot tell. The spread between
  // two sites is added to it.
  virtual std::optional<double> unshared_error(const Result& /*a*/, const Result& /*b*/) const { return std::nullopt; }
  // `slow` under the plan of `fast`, where its own plan was searched.
  virtual std::optional<Scenario> borrow_plan(const Result& fast, const Result& slow) const;
  // Of two or more results, where time for the work is not what decides.
  virtual std::optional<Verdict> judge(const std::vector<Result>& results) const;

  // `design`. Whether it can run on the built-in range of clusters, and the work from which a deadline gives a size.
  virtual bool suits_any_cluster() const { return true; }
  virtual std::optional<MatrixWork> matrix_work(const Scenario& /*scenario*/) const { return std::nullopt; }
  // Beside its own `gpus` and `group`, the keys that tie it to the file's cluster, which that range leaves out.
  virtual std::vector<std::string> cluster_bound_keys(const Scenario& /*scenario*/) const { return {}; }

  // `plan`. Only a kind that has plans is asked to rank them; it leaves their economics to the caller.
  virtual bool has_plans() const { return false; }
  virtual PlanRanking rank_plans(const Scenario& scenario, int keep, const EvaluateOptions& options) const;

  // Job arrays. The pieces of `evaluate` that need nothing of each other, always in one order. Each leaves what it
  // finds in `EvaluateOptions::findings`, where a later `evaluate` takes it from. The scenario and profile must outlive
  // them.
  virtual bool splits_into_pieces() const { return false; }
  virtual std::vector<std::function<void()>> pieces(const Scenario& /*scenario*/, const Profile& /*profile*/,
                                                    const EvaluateOptions& /*options*/) const {
    return {};
  }

  // `export`. Only a kind that exports is asked for a trace.
  virtual bool exports() const { return false; }
  virtual StepTrace trace_step(const Scenario& scenario, const EvaluateOptions& options) const;
};

// In the order of kinds.hpp.
std::span<const WorkloadKind* const> workload_kinds();
// Null where there is none.
const WorkloadKind* find_workload_kind(std::string_view name);
// The names of the kinds that can do something, for a message to those that cannot.
std::vector<std::string> kinds_that(bool (WorkloadKind::*can)() const);

// Without a workload, a kind with no name that can do nothing.
const WorkloadKind& kind_of(const Scenario& scenario);

// The scenario's `workload`, of any kind.
void declare_any_workload(Keys& keys, Scenario& scenario);

}  // namespace rackcast
