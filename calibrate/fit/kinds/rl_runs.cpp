#include <map>
#include <mutex>
#include <nlohmann/json.hpp>

#include "calibrate/fit/kinds/measured_kind.hpp"
#include "models/rl/parameters.hpp"
#include "scenarios/workloads/rl/rl_study.hpp"

namespace rackcast {
namespace {

// A fit of these runs moves only the framework's parameters, on which nothing that is simulated depends. So each run is
// simulated once for all of the fit's trials.
class SimulatedRlRuns {
 public:
  RlWork work(const Scenario& scenario, const Profile& profile, const SimulationOptions& options) {
    Profile others{profile.values};
    std::erase_if(others.values, [](const auto& value) { return value.first.starts_with(rl_parameters_home); });
    const Key key{scenario_json(scenario).dump(), others.values, options.every_rank, options.network};
    {
      const std::scoped_lock lock(mutex_);
      if (const auto known = works_.find(key); known != works_.end()) return known->second;
    }
    RlWork fresh = simulate_rl(std::get<RlWorkload>(scenario.workload).job, scenario.cluster, others, options).work;
    const std::scoped_lock lock(mutex_);
    if (works_.size() >= most_kept) works_.clear();
    return works_.insert_or_assign(key, std::move(fresh)).first->second;
  }

 private:
  using Key = std::tuple<std::string, decltype(Profile::values), bool, NetworkChoice>;
  static constexpr std::size_t most_kept = 1024;

  std::mutex mutex_;
  std::map<Key, RlWork> works_;
};

Seconds rl_figure(const RlStep& step, FigureKind kind) {
  if (kind == FigureKind::rollout) return step.phases[RlPhase::rollout];
  if (kind == FigureKind::log_probs) return step.phases[RlPhase::log_probs];
  if (kind == FigureKind::update) return step.phases[RlPhase::update];
  return kind == FigureKind::weight_sync ? step.phases[RlPhase::weight_sync] : step.time();
}

class MeasuredRl final : public MeasuredKind {
 public:
  Subject subject() const override { return Subject::rl; }

  std::vector<MeasuredFigure> read_figures(const Json& measured, const Scenario& scenario) const override {
    const RlJob& job = std::get<RlWorkload>(scenario.workload).job;
    if (job.needs_search()) {
      refuse(job.plan.needs_search() ? "scenario.workload.plan" : "scenario.workload.rollout", "\"auto\"",
             "a measured run needs a stated plan for each side, and a stated split of the GPUs", "state what ran");
    }
    if (!job.rollout.split() && job.rollout.staleness != 0) {
      refuse("scenario.workload.rollout.staleness", "", "only a rollout with GPUs of its own can run ahead",
             "state rollout.gpus, or leave it out");
    }
    return named_figures(measured, {FigureKind::rl_step, FigureKind::rollout, FigureKind::log_probs, FigureKind::update,
                                    FigureKind::weight_sync});
  }

  LeftOutError describe(const Scenario& scenario) const override {
    return describe_run(std::get<RlWorkload>(scenario.workload).job, scenario.cluster);
  }

  std::vector<double> predict(const Scenario& scenario, const std::vector<MeasuredFigure>& figures,
                              const Profile& profile, const SimulationOptions& options) const override {
    const RlStep step = time_rl_step(simulated_.work(scenario, profile, options), scenario.cluster.node.gpu, profile);
    std::vector<double> predicted;
    predicted.reserve(figures.size());
    for (const MeasuredFigure& figure : figures) predicted.push_back(rl_figure(step, figure.kind).value);
    return predicted;
  }

 private:
  mutable SimulatedRlRuns simulated_;
};

}  // namespace

const MeasuredKind& measured_rl() {
  static const MeasuredRl kind;
  return kind;
}

}  // namespace rackcast
