#include "scenarios/study/spread/design_shards.hpp"

#include <fmt/core.h>

#include <mutex>
#include <nlohmann/json.hpp>

#include "scenarios/study/evaluate.hpp"
#include "scenarios/study/parts.hpp"
#include "scenarios/study/result_json.hpp"
#include "scenarios/study/spread/pieces.hpp"

namespace rackcast {
namespace {

// Every figure of a result that the search, its ranking and its tables go by, with `each(key, figure)`.
template <class AnyResult, class Each>
void for_design_figures(AnyResult& result, Each each) {
  each("time_s", result.summary.time.value);
  each("amount", result.summary.amount);
  each("output_per_s", result.summary.output.per_second);
  each("paid_time_s", result.summary.paid_time);
  each("work", result.summary.work);
  each("plan", result.summary.plan);
  each("fits", result.summary.fits);
  each("shortfall", result.summary.shortfall);
  each("goodput", result.economics.goodput);
  each("run_time_s", result.economics.run_time);
  each("unit", result.economics.output.unit);
  each("owned", result.economics.cost.settings.owned);
  each("usd_per_hour", result.economics.cost.usd_per_hour);
  each("usd_per_million", result.economics.cost.usd_per_million);
  each("run_usd", result.economics.cost.run_usd);
}

struct WriteDesignFigure {
  Json& json;
  void operator()(const char* key, double figure) const { json[key] = exact_json(figure); }
  void operator()(const char* key, bool figure) const { json[key] = figure; }
  void operator()(const char* key, const std::string& figure) const { json[key] = figure; }
  void operator()(const char* key, const std::optional<double>& figure) const {
    if (figure) json[key] = exact_json(*figure);
  }
  void operator()(const char* key, const std::optional<Seconds>& figure) const {
    if (figure) json[key] = exact_json(figure->value);
  }
};

struct ReadDesignFigure {
  const Json& json;
  void operator()(const char* key, double& figure) const { figure = exact_number(json.at(key)); }
  void operator()(const char* key, bool& figure) const { figure = json.at(key).get<bool>(); }
  void operator()(const char* key, std::string& figure) const { figure = json.at(key).get<std::string>(); }
  void operator()(const char* key, std::optional<double>& figure) const {
    figure = json.contains(key) ? std::optional(exact_number(json.at(key))) : std::nullopt;
  }
  void operator()(const char* key, std::optional<Seconds>& figure) const {
    figure = json.contains(key) ? std::optional(Seconds{exact_number(json.at(key))}) : std::nullopt;
  }
};

Json design_figures_json(const Result& result) {
  Json json;
  for_design_figures(result, WriteDesignFigure{json});
  return json;
}

// Hashed, since a name need not be text that JSON can hold.
std::string cluster_key(const std::string& name) { return fmt::format("cluster {:016x}", hash_text(name)); }

// A resolved scenario holds the prices and parameters that it took from other files.
std::string resolved_fingerprint(const Scenario& scenario) {
  return fmt::format("{:016x}", hash_text(json_text(scenario_json(scenario), -1)));
}

EvaluateOptions options_for_each(const EvaluateOptions& options, const StudyControl& control) {
  return {.every_rank = options.every_rank,
          .checkpoint = control.checkpoint(),
          .network = options.network,
          .threads = control.threads};
}

bool within_capital_and_power(const Scenario& scenario, const DesignLimits& limits) {
  const Bill bill = bill_with_pools(scenario);
  if (scenario.economics.cost.owned && limits.budget_usd && bill.capital_usd() > *limits.budget_usd) return false;
  return !limits.power || power_with_cooling(bill, scenario) <= *limits.power;
}

class FirstResultWatcher final : public DesignSource {
 public:
  void measure(Result& result, const Result& by) override {
    first = by;
    DesignSource::measure(result, by);
  }
  std::optional<Result> first;
};

// The result that defines the work, where the workload asks for one. Each shard finds it as the search would: by trying
// the clusters in the search's order until one is kept.
std::optional<Result> result_that_measures(const ScenarioFile& file, std::vector<DesignCandidate> candidates,
                                           const EvaluateOptions& options) {
  std::ranges::stable_sort(candidates, {}, &DesignCandidate::follows);
  FirstResultWatcher watcher;
  for (const DesignCandidate& candidate : candidates) {
    try {
      if (!kind_of(read_candidate(file, candidate)).measures_by_first()) continue;
      design_among(file, {candidate}, options, {.threads = 1}, watcher);
      break;
    } catch (const InputError&) {
      if (options.checkpoint) options.checkpoint();
    }
  }
  return std::move(watcher.first);
}

// Stands in for the simulation with the shards' figures. A result of this kind has no outcome.
class ShardedResults final : public DesignSource {
 public:
  ShardedResults(const Findings& findings, const EvaluateOptions& options) : findings_(findings), options_(options) {}

  Result evaluate(const Scenario& scenario, const EvaluateOptions& options) override {
    const Json found = findings_.find(cluster_key(scenario.name));
    if (found.is_null()) return DesignSource::evaluate(scenario, options);
    if (found.value("resolved", "") != resolved_fingerprint(scenario)) {
      // Refused at the end, since the search would take a fault here for one of this cluster alone.
      const std::scoped_lock lock(noting_);
      if (!stale_ || scenario.name < *stale_) stale_ = scenario.name;
    }
    if (found.contains("fault")) throw InputError(fault_from(found.at("fault")));
    Result result{scenario};
    for_design_figures(result, ReadDesignFigure{found.at("alone")});
    return result;
  }

  void measure(Result& result, const Result& first) override {
    if (!first_) first_ = first;
    const Json found = findings_.find(cluster_key(result.name()));
    if (found.is_null()) return DesignSource::measure(result, whole_first());
    if (found.value("measured_by", "") != cluster_key(first.name())) refuse_as_stale(result.name(), result);
    for_design_figures(result, ReadDesignFigure{found.at("measured")});
  }

  void complete(Result& winner) override {
    if (stale_) refuse_as_stale(*stale_, winner);
    const Json found = findings_.find(cluster_key(winner.name()));
    if (found.is_null()) return;
    winner = DesignSource::evaluate(winner.scenario, options_);
    if (first_) DesignSource::measure(winner, whole_first());
    if (design_figures_json(winner) != found.value("measured", found.at("alone")))
      refuse_as_stale(winner.name(), winner);
  }

 private:
  const Result& whole_first() {
    if (!whole_first_) {
      const bool is_whole = findings_.find(cluster_key(first_.value().name())).is_null();
      whole_first_ = is_whole ? *first_ : DesignSource::evaluate(first_->scenario, options_);
    }
    return *whole_first_;
  }

  [[noreturn]] static void refuse_as_stale(const std::string& cluster, const Result& any) {
    throw InputError({any.scenario.origin.file, "", "",
                      fmt::format("the cluster \"{}\" comes out otherwise here than in its shard, so a file that the "
                                  "scenario names has changed, or Rackcast has",
                                  cluster),
                      "put back what the shards ran with, or run them again"});
  }

  const Findings& findings_;
  const EvaluateOptions& options_;
  std::optional<Result> first_, whole_first_;
  std::mutex noting_;
  std::optional<std::string> stale_;  // a cluster whose scenario is not what its shard read
};

}  // namespace

void design_shard(StudyShard& shard, const ScenarioFile& file, const EvaluateOptions& options,
                  const StudyControl& control, const DescribeResult& describe) {
  require_design_question(file);
  const EvaluateOptions each = options_for_each(options, control);
  const std::vector<DesignCandidate> candidates = design_candidates(file, each.checkpoint);
  const std::optional<Result> first = result_that_measures(file, candidates, each);
  do_shard_pieces(shard, candidates.size(), control, [&](std::size_t piece) {
    Json found{{"name", candidates[piece].name}};
    try {
      const Scenario scenario = read_candidate(file, candidates[piece]);
      if (!within_capital_and_power(scenario, file.design())) return;
      found["resolved"] = resolved_fingerprint(scenario);
      Result result = evaluate(scenario, each);
      found["alone"] = design_figures_json(result);
      if (first && kind_of(scenario).measures_by_first()) {
        kind_of(scenario).measure_by(result, *first);
        found["measured_by"] = cluster_key(first->name());
        found["measured"] = design_figures_json(result);
      }
      found["result"] = result_json(result);
      if (describe) found["figures"] = describe(result);
    } catch (const InputError& error) {
      found["fault"] = fault_json(error.fault());
    }
    shard.findings->keep(cluster_key(candidates[piece].name), found);
  });
}

Design design_from_findings(const ScenarioFile& file, const Findings& findings, const EvaluateOptions& options,
                            const StudyControl& control) {
  const EvaluateOptions each = options_for_each(options, control);
  ShardedResults results(findings, each);
  Design design = design_among(file, design_candidates(file, each.checkpoint), each, control, results);
  for (std::size_t place = 1; place < design.points.size(); ++place) {
    DesignPoint& point = design.points[place];
    const Json found = findings.find(cluster_key(point.result.name()));
    if (found.is_null()) continue;
    point.saved = {json_text(found.at("result"), -1), found.contains("figures") ? json_text(found["figures"], -1) : ""};
  }
  return design;
}

}  // namespace rackcast
