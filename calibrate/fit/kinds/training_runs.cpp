#include <fmt/core.h>

#include <cmath>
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

// Within what a padded vocabulary changes.
bool is_same_model(const LoggedJob& job, const Transformer& stated) {
  const Transformer& logged = *job.model;
  const auto agree = [&](double (*count)(const Transformer&, int)) {
    return std::abs(count(logged, 0) / (count(stated, 0) - stated.other_parameters) - 1) < 0.005;
  };
  return logged.layers == stated.layers && logged.hidden == stated.hidden &&
         (job.excerpt || (agree(total_parameters) && agree(active_parameters)));
}

class MeasuredTraining final : public MeasuredKind {
 public:
  Subject subject() const override { return Subject::training; }

  std::vector<MeasuredFigure> read_figures(const Json& measured, const Scenario& scenario) const override {
    if (std::get<TrainingWorkload>(scenario.workload).plan.needs_search()) {
      refuse("scenario.workload.plan", "\"auto\"", "a measured run needs a stated plan, not a searched one",
             "state the plan that ran");
    }
    if (std::get<TrainingWorkload>(scenario.workload).range.least_batch) {
      refuse("scenario.workload.global_batch", "", "a measured run needs one batch size, not a range",
             "state the batch that ran");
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

// What the log states overrides the context. But a scenario knows the trainer better, and its own model in more detail.
Json LoggedRuns::logged_over_context(const LoggedJob& logged, const TrainingWorkload& stated) {
  Json keys = workload_keys(logged);
  keys.erase("software");
  const std::string& software = stated.job.software.base;
  if (!logged.software.empty() && logged.software.starts_with("megatron") != software.starts_with("megatron")) {
    warn(fmt::format("it ran {}, but is fitted to the scenario's {}; check workload.software", logged.software,
                     software));
  } else if (logged.software == software) {
    keys["software"] = software_keys(logged);
  }
  Json merged = scenario_json(*context_).at("workload");
  const Transformer& model = stated.job.model;
  if (!logged.model_trouble.empty()) {
    if (logged.layers > 0 && (logged.layers != model.layers || logged.hidden != model.hidden)) {
      refuse("workload.model", model.name,
             fmt::format("the log trained another model, of {} layers and width {}, which cannot be read from it ({})",
                         logged.layers, logged.hidden, logged.model_trouble),
             remedy());
    }
    warn(
        fmt::format("its model cannot be read ({}), so it is fitted as the scenario's {}; check that this is the "
                    "model that ran",
                    logged.model_trouble, model.name));
    keys.erase("model");
  } else if (logged.model && !is_same_model(logged, model)) {
    warn(fmt::format("it trained a model of {} layers and width {}, and is replayed with that instead of {}",
                     logged.model->layers, logged.model->hidden, model.name));
    merged.erase("model");
    merged.erase("mtp_layers");
  } else {
    keys.erase("model");
  }
  // A log that lists its whole plan needs none of the scenario's, which may have what that run did not.
  const bool whole_plan = logged.layers > 0 && !logged.excerpt && logged.plan.tensor.kind == logged.plan.tensor.stated;
  const bool other_size = logged.gpus > 0 && logged.gpus != stated.job.gpus;
  if (keys.contains("plan") && (whole_plan || stated.plan.needs_search() || other_size)) {
    merged.erase("plan");
  }
  merged.merge_patch(keys);
  return merged;
}

void LoggedRuns::add_step(Seconds step_time, const LoggedJob& logged) {
  const auto* stated = context_ ? std::get_if<TrainingWorkload>(&context_->workload) : nullptr;
  check_gpu(logged.gpu);
  if (stated == nullptr && !logged.model_trouble.empty()) {
    refuse("", "", fmt::format("the log does not describe its model ({})", logged.model_trouble), remedy());
  }
  Json workload = stated != nullptr ? logged_over_context(logged, *stated) : workload_keys(logged);
  if (stated == nullptr && !logged.software.empty()) workload["software"] = software_keys(logged);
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
