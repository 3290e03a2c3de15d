#include "scenarios/study/search/design.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <numeric>

#include "scenarios/study/evaluate.hpp"
#include "scenarios/study/parts.hpp"
#include "scenarios/study/search/design_range.hpp"
#include "scenarios/verdict/wording.hpp"

namespace rackcast {
namespace {

struct DesignTrial {
  enum Fate { skipped, kept, over_budget, over_power, too_slow, invalid, outclassed };
  Fate fate = skipped;
  double figure = 0;  // that broke the limit
  std::unique_ptr<DesignPoint> point{};
  Fault fault{};
};

void require_run_length(const Result& result, const DesignLimits& limits) {
  const bool rented_budget = limits.budget_usd && !result.scenario.economics.cost.owned;
  if (result.economics.run_time || (!limits.deadline && !rented_budget)) return;
  throw result.scenario.origin.locate(InputError({"", limits.deadline ? "design.deadline" : "design.budget_usd", "",
                                                  "it limits a run, whose length is not given",
                                                  "add workload.tokens, or a trace's steps or a pipeline's items"}));
}

void require_as_asked(const Summary& summary) {
  if (!summary.fits) refuse("workload.plan", "", "the plan does not fit in memory", R"(use "auto")");
  if (!summary.shortfall.empty()) {
    refuse("workload", "", "every cluster tried " + summary.shortfall, "allow a larger one, or ask less of it");
  }
}

// What the budget limits when renting, and the time.
void settle_point(DesignPoint& point) {
  const Result& result = point.result;
  const CostResult& cost = result.economics.cost;
  if (!cost.settings.owned) point.cost_usd = cost.run_usd.value_or(cost.usd_per_million.value_or(cost.usd_per_hour));
  point.time = result.economics.run_time.value_or(time_for_work(result) * result.summary.amount);
}

// Tries the candidates in two rounds. Each server goes first on the best network, and what it does there bounds what it
// can do on the others. Those are simulated only where that bound leaves them a place on the frontier.
class DesignSearch {
 public:
  DesignSearch(const ScenarioFile& file, const EvaluateOptions& options, const StudyControl& control,
               DesignSource& source)
      : file_(file), options_(options), control_(control), source_(source) {}

  std::vector<DesignTrial> run(const std::vector<DesignCandidate>& candidates) {
    std::vector<DesignTrial> trials(candidates.size());
    for (const bool followers : {false, true}) {
      std::vector<std::size_t> round;
      for (std::size_t index = 0; index < candidates.size(); ++index) {
        if (candidates[index].follows == followers) round.push_back(index);
      }
      for_each_index(round.size(), control_.threads, [&](std::size_t turn) {
        if (control_.cancelled && control_.cancelled()) return;
        try {
          trials[round[turn]] = try_candidate(candidates[round[turn]]);
        } catch (const StudyCancelled&) {
          return;  // the clusters that are done still count
        }
        const std::scoped_lock lock(reporting_);
        if (control_.progress) control_.progress(++done_, candidates.size());
      });
      for (const std::size_t index : round) {
        if (trials[index].point) keep(*trials[index].point, candidates[index]);
      }
    }
    return trials;
  }

 private:
  struct Leader {
    std::string server;
    std::size_t variant = 0;
    int gpus = 0;
    double cost_usd = 0;
    Seconds pace;  // for the same work
  };

  // The file's own first variant defines the work, where the workload asks for that and it runs; else the first kept.
  Result first_variant_or(const Result& kept) const {
    try {
      Result own = evaluate(file_.variant(0), options_);
      if (ran_whole(own)) return own;
    } catch (const InputError&) {
      return kept;
    } catch (const StudyCancelled&) {
      return kept;
    }
    return kept;
  }

  void keep(DesignPoint& point, const DesignCandidate& candidate) {
    if (kind_of(point.result.scenario).measures_by_first()) {
      if (!first_) first_ = first_variant_or(point.result);
      source_.measure(point.result, *first_);
      settle_point(point);
    }
    leaders_.push_back({candidate.server, candidate.variant, point.result.scenario.cluster.gpus(), point.cost_usd,
                        time_for_work(point.result)});
  }

  bool is_outclassed(const DesignCandidate& candidate, const Scenario& scenario, double capital_usd) const {
    // Another size may divide better, and a cheaper network has fewer parts to fail.
    constexpr double benefit_of_doubt = 0.95;
    const int gpus = scenario.cluster.gpus();
    std::optional<Seconds> pace;
    std::optional<double> rent;
    bool has_smaller = false;
    for (const Leader& leader : leaders_) {
      if (leader.server != candidate.server) continue;
      const Seconds scaled = leader.pace * (benefit_of_doubt * leader.gpus / gpus);
      pace = std::min(scaled, pace.value_or(scaled));
      rent = std::min(leader.cost_usd, rent.value_or(leader.cost_usd));
      has_smaller = has_smaller || leader.gpus <= gpus;
    }
    if (!pace || !rent || !has_smaller) return false;
    const double cost_usd = scenario.economics.cost.owned ? capital_usd : *rent * benefit_of_doubt;
    return std::ranges::any_of(leaders_, [&](const Leader& other) {
      return other.variant == candidate.variant && other.cost_usd <= cost_usd && other.pace < *pace;
    });
  }

  // Capital and power need no simulation, so they rule a cluster out before its plans are searched.
  DesignTrial try_candidate(const DesignCandidate& candidate) const {
    const DesignLimits& limits = file_.design();
    auto point = std::make_unique<DesignPoint>();
    try {
      const Scenario scenario = read_candidate(file_, candidate);
      const Bill bill = bill_with_pools(scenario);
      if (scenario.economics.cost.owned && limits.budget_usd && bill.capital_usd() > *limits.budget_usd) {
        return {DesignTrial::over_budget, bill.capital_usd()};
      }
      const Watts power = power_with_cooling(bill, scenario);
      if (limits.power && power > *limits.power) return {DesignTrial::over_power, power.value};
      if (candidate.follows && is_outclassed(candidate, scenario, bill.capital_usd())) return {DesignTrial::outclassed};
      *point = {source_.evaluate(scenario, options_), candidate.settings, bill.capital_usd(), {}, bill.power(), power};
      require_as_asked(point->result.summary);
    } catch (const InputError& error) {
      return {.fate = DesignTrial::invalid, .fault = file_.origin().locate(error).fault()};
    }
    require_run_length(point->result, limits);
    settle_point(*point);
    if (limits.budget_usd && point->cost_usd > *limits.budget_usd) return {DesignTrial::over_budget, point->cost_usd};
    if (limits.deadline && point->time > *limits.deadline) return {DesignTrial::too_slow, point->time.value};
    return {DesignTrial::kept, 0, std::move(point)};
  }

  const ScenarioFile& file_;
  const EvaluateOptions& options_;
  const StudyControl& control_;
  DesignSource& source_;
  std::optional<Result> first_;
  std::vector<Leader> leaders_;  // those kept in earlier rounds
  std::mutex reporting_;
  std::size_t done_ = 0;
};

// Names the limit that stopped the clusters that came furthest.
[[noreturn]] void refuse_empty_design(const ScenarioFile& file, const std::vector<DesignTrial>& trials) {
  const auto nearest = [&](DesignTrial::Fate fate) {
    std::optional<double> least;
    for (const DesignTrial& trial : trials) {
      if (trial.fate == fate) least = std::min(least.value_or(trial.figure), trial.figure);
    }
    return least;
  };
  const auto invalid = std::ranges::find(trials, DesignTrial::invalid, &DesignTrial::fate);
  const std::string others =
      invalid == trials.end() ? "" : fmt::format(" (others cannot run the job: {})", invalid->fault.problem);
  const auto stop = [&](const char* key, const std::string& value, const char* verb, const std::string& least) {
    throw file.origin().locate(
        InputError({"", key, value, fmt::format("no cluster is within it: the nearest {} {}{}", verb, least, others),
                    "raise it, or sweep other clusters"}));
  };
  const DesignLimits& limits = file.design();
  if (const auto time = nearest(DesignTrial::too_slow)) {
    stop("design.deadline", exact_quantity(limits.deadline->value, Unit::seconds), "takes",
         rounded_quantity(*time, Unit::seconds));
  }
  if (const auto power = nearest(DesignTrial::over_power)) {
    stop("design.power", exact_quantity(limits.power->value, Unit::watts), "draws",
         rounded_quantity(*power, Unit::watts) + " with its cooling");
  }
  if (const auto usd = nearest(DesignTrial::over_budget)) {
    stop("design.budget_usd", fmt::format("{}", *limits.budget_usd), "costs", dollar_words(*usd));
  }
  if (invalid != trials.end()) throw InputError(invalid->fault);
  throw InputError({file.path(), "", "", "the search was stopped before it found a cluster", "let it run for longer"});
}

void rank_design_points(Design& design) {
  std::ranges::stable_sort(design.points, {}, [&](const DesignPoint& point) {
    const double time = time_for_work(point.result).value;
    if (design.limits.goal == DesignGoal::fastest) return std::pair(time, point.cost_usd);
    return std::pair(design.limits.goal == DesignGoal::cheapest ? point.cost_usd : usd_for_work(point.result), time);
  });
  std::vector<std::size_t> by_cost(design.points.size());
  std::iota(by_cost.begin(), by_cost.end(), 0);
  const auto pace = [&](std::size_t index) { return time_for_work(design.points[index].result).value; };
  std::ranges::stable_sort(by_cost, {},
                           [&](std::size_t index) { return std::pair(design.points[index].cost_usd, pace(index)); });
  for (const std::size_t index : by_cost) {
    if (!design.frontier.empty() && pace(index) >= pace(design.frontier.back())) continue;
    design.frontier.push_back(index);
    design.points[index].on_frontier = true;
  }
}

// One stated rent makes the fastest GPU look as cheap as any.
void warn_of_one_rent(std::vector<DesignPoint>& points) {
  Result& best = points.front().result;
  const CostSettings& cost = best.scenario.economics.cost;
  if (cost.owned || !cost.rental.usd_per_gpu_hour) return;
  const auto other_gpu_at_that_rent = [&](const DesignPoint& point) {
    const Scenario& other = point.result.scenario;
    return other.cluster.node.gpu.name != best.scenario.cluster.node.gpu.name &&
           other.economics.cost.rental.usd_per_gpu_hour == cost.rental.usd_per_gpu_hour;
  };
  if (std::ranges::none_of(points, other_gpu_at_that_rent)) return;
  best.warnings.emplace_back(
      "Different GPUs are all rented at cost.usd_per_gpu_hour: leave it out for the catalog's rent of each, or sweep "
      "clusters of one GPU.");
}

// One total makes the largest cluster look as cheap as any.
void warn_of_one_quote(std::vector<DesignPoint>& points) {
  DesignPoint& best = points.front();
  const CostSettings& cost = best.result.scenario.economics.cost;
  if (!cost.owned || !cost.total_usd()) return;
  const auto other_cluster_at_that_total = [&](const DesignPoint& point) {
    return point.result.scenario.economics.cost.total_usd() == cost.total_usd() && point.power != best.power;
  };
  if (std::ranges::none_of(points, other_cluster_at_that_total)) return;
  best.result.warnings.emplace_back(
      "Different clusters all have the total of one quote: leave it out, and give its unit prices in cost.prices.");
}

// What a point's `cost_usd` buys, where that is neither the cluster nor the run.
std::string cost_unit_words(const EconomicsResult& economics) {
  const CostResult& cost = economics.cost;
  if (cost.settings.owned || cost.run_usd) return "";
  return cost.usd_per_million ? " a million " + economics.output.unit : " an hour";
}

const char* goal_words(DesignGoal goal) {
  if (goal == DesignGoal::fastest) return "fastest";
  return goal == DesignGoal::cheapest ? "cheapest" : "cheapest for the work";
}

std::string design_reason(const Design& design) {
  const DesignPoint& best = design.points.front();
  const char* goal = goal_words(design.limits.goal);
  std::string reason =
      fmt::format("It is the {}. It costs {}, needs {} with its cooling and takes {} {}.",
                  design.points.size() == 1 ? "only one that qualifies"
                                            : fmt::format("{} of the {} that qualify", goal, design.points.size()),
                  dollar_words(best.cost_usd) + cost_unit_words(best.result.economics),
                  rounded_quantity(best.site_power.value, Unit::watts), time_words(best.time),
                  best.result.economics.run_time ? "for the run" : "a " + best.result.summary.work);
  const auto place = std::ranges::find(design.frontier, 0);
  if (place != design.frontier.end() && place != design.frontier.begin()) {
    const DesignPoint& cheaper = design.points[*(place - 1)];
    reason += fmt::format(" The best for less is {}: it saves {} and takes {}.", cheaper.result.name(),
                          dollar_words(best.cost_usd - cheaper.cost_usd),
                          longer_words(time_for_work(cheaper.result) / time_for_work(best.result)));
  }
  if (place != design.frontier.end() && place + 1 != design.frontier.end()) {
    const DesignPoint& faster = design.points[*(place + 1)];
    reason += fmt::format(" For {} more, {} takes {}.", dollar_words(faster.cost_usd - best.cost_usd),
                          faster.result.name(), time_words(faster.time));
  }
  return reason;
}

}  // namespace

Result DesignSource::evaluate(const Scenario& scenario, const EvaluateOptions& options) {
  return rackcast::evaluate(scenario, options);
}

void DesignSource::measure(Result& result, const Result& first) { kind_of(result.scenario).measure_by(result, first); }

void require_design_question(const ScenarioFile& file) {
  const DesignLimits& limits = file.design();
  if (file.sweep().empty() && !limits.budget_usd && !limits.deadline && !limits.power) {
    throw file.origin().locate(InputError({"", "design", "", "there is neither a limit nor a sweep",
                                           R"(add "design": {"budget_usd": 10e6}, or a deadline or power)"}));
  }
}

Design design_cluster(const ScenarioFile& file, const EvaluateOptions& options, const StudyControl& control) {
  require_design_question(file);
  const EvaluateOptions each{.every_rank = options.every_rank,
                             .checkpoint = control.checkpoint(),
                             .network = options.network,
                             .threads = control.threads};
  std::vector<DesignCandidate> candidates;
  try {
    candidates = design_candidates(file, each.checkpoint);
  } catch (const StudyCancelled&) {
    refuse_empty_design(file, {});
  }
  DesignSource simulation;
  return design_among(file, candidates, each, control, simulation);
}

Design design_among(const ScenarioFile& file, const std::vector<DesignCandidate>& candidates,
                    const EvaluateOptions& options, const StudyControl& control, DesignSource& source) {
  std::vector<DesignTrial> trials = DesignSearch(file, options, control, source).run(candidates);

  const auto count = [&](DesignTrial::Fate fate) {
    return static_cast<std::size_t>(std::ranges::count(trials, fate, &DesignTrial::fate));
  };
  Design design{file.name(), file.design()};
  design.considered = trials.size() - count(DesignTrial::skipped);
  design.over_budget = count(DesignTrial::over_budget);
  design.over_power = count(DesignTrial::over_power);
  design.too_slow = count(DesignTrial::too_slow);
  design.invalid = count(DesignTrial::invalid);
  design.outclassed = count(DesignTrial::outclassed);
  design.complete = design.considered == candidates.size();
  for (DesignTrial& trial : trials) {
    if (trial.point) design.points.push_back(std::move(*trial.point));
  }
  if (design.points.empty()) refuse_empty_design(file, trials);
  rank_design_points(design);
  source.complete(design.points.front().result);
  warn_of_one_rent(design.points);
  warn_of_one_quote(design.points);
  design.reason = design_reason(design);
  design.parts = bill_with_pools(design.points.front().result.scenario);
  return design;
}

}  // namespace rackcast
