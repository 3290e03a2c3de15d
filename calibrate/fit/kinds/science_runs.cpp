#include <algorithm>
#include <mutex>

#include "calibrate/fit/kinds/measured_kind.hpp"
#include "models/science/parameters.hpp"

namespace rackcast {

// A run's link times, and the parameters under which they were found.
struct RoutedRun {
  std::mutex mutex;
  std::vector<std::pair<std::string, double>> values;
  std::vector<LinkTimes> by_hash;
};

namespace {

std::vector<LinkTimes> routes_of(RoutedRun& run, const Scenario& scenario, const Profile& profile) {
  std::vector<std::pair<std::string, double>> values;
  for (const auto& value : profile.values) {
    if (!value.first.starts_with(science_home)) values.emplace_back(value);
  }
  const std::scoped_lock lock(run.mutex);
  if (run.by_hash.empty() || values != run.values) {
    run.by_hash =
        route_science(std::get<ScienceWorkload>(scenario.workload).job, scenario.cluster, profile, scenario.seed);
    run.values = std::move(values);
  }
  return run.by_hash;
}

class MeasuredScience final : public MeasuredKind {
 public:
  Subject subject() const override { return Subject::science; }

  std::vector<MeasuredFigure> read_figures(const Json& measured, const Scenario& scenario) const override {
    std::vector<MeasuredFigure> figures = named_figures(measured, {FigureKind::flop_rate, FigureKind::step_time});
    const ScienceJob& job = std::get<ScienceWorkload>(scenario.workload).job;
    const bool sized = job.code == ScienceCode::solver || job.matrix_order > 0 || !job.local_grid.empty();
    if (!sized && figures.back().kind == FigureKind::step_time) {
      refuse("measured.step_time_s", "", "the scenario does not say how large the problem was",
             "add workload.matrix_order or workload.local_grid, or give flops_per_s alone");
    }
    figures.front().routed = std::make_shared<RoutedRun>();
    return figures;
  }

  LeftOutError describe(const Scenario& scenario) const override {
    return describe_run(std::get<ScienceWorkload>(scenario.workload).job, scenario.cluster);
  }

  std::vector<double> predict(const Scenario& scenario, const std::vector<MeasuredFigure>& figures,
                              const Profile& profile, const SimulationOptions& options) const override {
    const ScienceJob& job = std::get<ScienceWorkload>(scenario.workload).job;
    const ScienceResult result = options.network == NetworkChoice::queues
                                     ? simulate_science(job, scenario.cluster, profile, options)
                                     : time_science(job, scenario.cluster, profile, scenario.seed,
                                                    routes_of(*figures.front().routed, scenario, profile));
    std::vector<double> predicted;
    predicted.reserve(figures.size());
    for (const MeasuredFigure& figure : figures) {
      predicted.push_back(figure.kind == FigureKind::flop_rate ? result.rate().value : result.step_time.value);
    }
    return predicted;
  }
};

}  // namespace

const MeasuredKind& measured_science() {
  static const MeasuredScience kind;
  return kind;
}

}  // namespace rackcast
