#include "calibrate/fit/kinds/measured_kind.hpp"
#include "scenarios/workloads/serving/serving_study.hpp"

namespace rackcast {
namespace {

class MeasuredServing final : public MeasuredKind {
 public:
  Subject subject() const override { return Subject::serving; }

  std::vector<MeasuredFigure> read_figures(const Json& measured, const Scenario& /*scenario*/) const override {
    return named_figures(measured, {FigureKind::throughput, FigureKind::ttft, FigureKind::tpot});
  }

  LeftOutError describe(const Scenario& scenario) const override {
    return describe_run(job_of(scenario), scenario.cluster);
  }

  std::vector<double> predict(const Scenario& scenario, const std::vector<MeasuredFigure>& figures,
                              const Profile& profile, const SimulationOptions& options) const override {
    return figures_of(simulate_serving(job_of(scenario), scenario.cluster, profile, options), figures);
  }

  std::vector<double> predict_roughly(const Scenario& scenario, const std::vector<MeasuredFigure>& figures,
                                      const Profile& profile) const override {
    return figures_of(simulate_serving_roughly(job_of(scenario), scenario.cluster, profile, {scenario.seed}), figures);
  }

 private:
  static const ServingJob& job_of(const Scenario& scenario) { return std::get<ServingWorkload>(scenario.workload).job; }

  static std::vector<double> figures_of(const ServingResult& result, const std::vector<MeasuredFigure>& figures) {
    std::vector<double> predicted;
    for (const MeasuredFigure& figure : figures) {
      const Latency& latency = figure.kind == FigureKind::ttft ? result.ttft : result.tpot;
      predicted.push_back(figure.kind == FigureKind::throughput ? result.output_tokens_per_s : latency.mean.value);
    }
    return predicted;
  }
};

}  // namespace

const MeasuredKind& measured_serving() {
  static const MeasuredServing kind;
  return kind;
}

}  // namespace rackcast
