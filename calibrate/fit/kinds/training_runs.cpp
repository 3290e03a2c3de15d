#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "calibrate/fit/kinds/logged_runs.hpp"
#include "calibrate/fit/kinds/measured_kind.hpp"
#include "models/training/sketch.hpp"
#include "scenarios/study/uncertainty.hpp"

namespace rackcast {
namespace {

std::vector<double> training_figures(const TrainingResult& result, const std::vector<MeasuredFigure>& figures) {
  std::vector<double> predicted;
  predicted.reserve(figures.size());
  for (const MeasuredFigure& figure : figures) {
    predicted.push_back(figure.kind == FigureKind::step_time ? result.step_time.value : result.memory.peak().value);
  }
  return predicted;
}

class MeasuredTraining final : public MeasuredKind {
 public:
  Subject subject() const override { return Subject::training; }

  std::vector<MeasuredFigure> read_figures(const Json& measured, const Scenario& scenario) const override {
    if (std::get<TrainingWorkload>(scenario.workload).plan.needs_search()) {
      refuse("scenario.workload.plan", "\"auto\"", "a measured run had one plan", "state the plan that ran");
    }
    if (std::get<TrainingWorkload>(scenario.workload).range.least_batch) {
      refuse("scenario.workload.global_batch", "", "a measured run had one batch", "state the batch that ran");
    }
    return named_figures(measured, {FigureKind::step_time, FigureKind::peak_memory});
  }

  LeftOutError describe(const Scenario& scenario) const override {
    const auto& workload = std::get<TrainingWorkload>(scenario.workload);
    return describe_run(workload.job, complete_plan(workload.plan, workload.job), scenario.cluster);
  }

  std::vector<double> predict(const Scenario& scenario, const std::vector<MeasuredFigure>& figures,
                              const Profile& profile, const SimulationOptions& options) const override {
    const auto& workload = std::get<TrainingWorkload>(scenario.workload);
    const Plan plan = complete_plan(workload.plan, workload.job);
    return training_figures(simulate_training(workload.job, plan, scenario.cluster, profile, options), figures);
  }

  std::vector<double> predict_roughly(const Scenario& scenario, const std::vector<MeasuredFigure>& figures,
                                      const Profile& profile) const override {
    const auto& workload = std::get<TrainingWorkload>(scenario.workload);
    const Plan plan = complete_plan(workload.plan, workload.job);
    return training_figures(sketch_training(workload.job, plan, scenario.cluster, profile, scenario.seed), figures);
  }
};

}  // namespace

const MeasuredKind& measured_training() {
  static const MeasuredTraining kind;
  return kind;
}

bool LoggedRuns::knows_training_job() const {
  return context_ && std::holds_alternative<TrainingWorkload>(context_->workload);
}

// What the log states overrides the context. But a scenario knows the software better, and its own model in more
// detail.
Json LoggedRuns::logged_over_context(const LoggedJob& logged, const TrainingWorkload& stated) {
  Json keys = workload_keys(logged);
  keys.erase("software");
  const std::string& software = stated.job.software.base;
  if (!logged.software.empty() && logged.software.starts_with("megatron") != software.starts_with("megatron")) {
    warn(fmt::format("it ran {}, but is fitted to the scenario's {}; check workload.software", logged.software,
                     software));
  }
  Json merged = scenario_json(*context_).at("workload");
  const Transformer& model = stated.job.model;
  if (logged.model && (logged.model->layers != model.layers || logged.model->hidden != model.hidden)) {
    warn(fmt::format("it trained a model of {} layers and width {}, and is replayed with that instead of {}",
                     logged.model->layers, logged.model->hidden, model.name));
    merged.erase("model");
  } else {
    keys.erase("model");
  }
  if (keys.contains("plan") && (stated.plan.needs_search() || logged.gpus != stated.job.gpus)) merged.erase("plan");
  merged.merge_patch(keys);
  return merged;
}

void LoggedRuns::add_step(Seconds step_time, const LoggedJob& logged) {
  const auto* stated = context_ ? std::get_if<TrainingWorkload>(&context_->workload) : nullptr;
  check_gpu(logged.gpu);
  Json workload = stated != nullptr ? logged_over_context(logged, *stated) : workload_keys(logged);
  const int gpus = logged.gpus > 0 || stated == nullptr ? logged.gpus : stated->job.gpus;
  if (!workload.contains("model")) refuse("", "", "the log does not describe its model", remedy());
  if (gpus == 0) refuse("", "", "the log does not tell how many GPUs ran", remedy());
  workload["gpus"] = gpus;
  Scenario scenario =
      read_scenario(Json{{"workload", workload}, {"cluster", cluster_keys(logged.gpu, gpus, 0)}}, "", files_);
  if (std::get<TrainingWorkload>(scenario.workload).plan.needs_search()) {
    refuse("workload.plan", "\"auto\"", "the log does not tell which plan ran",
           "state that run's plan, and its workload.gpus, in the --scenario");
  }
  keep({.id = fmt::format("{} on {} GPUs", family_, gpus),
        .run = std::move(scenario),
        .figures = {{FigureKind::step_time, step_time.value}}});
}

}  // namespace rackcast
