#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "calibrate/fit/kinds/logged_runs.hpp"
#include "calibrate/fit/kinds/measured_kind.hpp"
#include "calibrate/readers/json_fields.hpp"
#include "sim/arithmetic.hpp"

namespace rackcast {
namespace {

class MeasuredCollectives final : public MeasuredKind {
 public:
  Subject subject() const override { return Subject::collective; }

  std::vector<MeasuredFigure> read_figures(const Json& measured, const Scenario& scenario) const override {
    const auto& job = std::get<CollectiveJob>(scenario.workload);
    refuse_unknown_keys(measured, "measured.", {"times_s"});
    const std::vector<Json>& times = field::list(measured, "times_s");
    if (times.size() != job.sizes.size()) {
      refuse("measured.times_s", "", fmt::format("it has {} times for {} sizes", times.size(), job.sizes.size()),
             "give one for each of workload.sizes");
    }
    std::vector<MeasuredFigure> figures;
    figures.reserve(times.size());
    for (std::size_t index = 0; index < times.size(); ++index) {
      figures.push_back({FigureKind::collective_time, measured_value(times[index], "times_s"), job.sizes[index]});
    }
    return figures;
  }

  LeftOutError describe(const Scenario& scenario) const override {
    const Cluster& cluster = scenario.cluster;
    const bool crosses = cluster.has_fabric() && cluster.gpus() > cluster.node.scale_up.domain;
    return {.workload = "collective",
            .architecture = cluster.node.gpu.architecture,
            .technology = crosses ? cluster.fabric.technology.name : "",
            .gpus = cluster.gpus()};
  }

  bool uses_scale_up(const Scenario& scenario) const override {
    return std::get<CollectiveJob>(scenario.workload).ranks_per_node > 1;
  }

  std::vector<double> predict(const Scenario& scenario, const std::vector<MeasuredFigure>& /*figures*/,
                              const Profile& profile, const SimulationOptions& options) const override {
    const auto& job = std::get<CollectiveJob>(scenario.workload);
    std::vector<double> predicted;
    for (const CollectivePoint& point : simulate_collective(job, scenario.cluster, profile, options).points) {
      predicted.push_back(point.time.value);
    }
    return predicted;
  }
};

}  // namespace

const MeasuredKind& measured_collectives() {
  static const MeasuredCollectives kind;
  return kind;
}

void LoggedRuns::add_curve(const CollectiveRun& run, const std::string& device) {
  check_gpu(device);
  const auto* stated = context_ ? std::get_if<CollectiveJob>(&context_->workload) : nullptr;
  std::optional<Operation> operation = run.simulated_operation();
  if (run.operation.empty() && stated == nullptr) refuse("", "", "the log does not name its collective", remedy());
  if (run.operation.empty()) operation = stated->operation;
  const int ranks = run.ranks > 0 || stated == nullptr ? run.ranks : stated->ranks_per_node * context_->cluster.nodes;
  if (ranks == 0) refuse("", "", "the log does not tell its number of ranks", remedy());
  const std::vector<MeasuredPoint> curve = run.curve();
  if (!operation || ranks < 2 || run.groups > 1 || curve.empty()) {
    warn(fmt::format("its {} on {} ranks is not simulated, and is left out", run.operation, ranks));
    return;
  }
  Scenario scenario = read_scenario(Json{{"cluster", cluster_keys(device, ranks, run.nodes)}}, "", files_);
  const int nodes = scenario.cluster.nodes;
  if (run.nodes > 0 && run.nodes != nodes) {
    warn(fmt::format("its {} ran with {} ranks to a node, but is replayed on {} nodes; check cluster.node.gpus",
                     operation_name(*operation), divide_up(ranks, run.nodes), nodes));
  }
  CollectiveJob job{
      *operation, {}, scenario.cluster.gpus(), divide_up(ranks, nodes), stated != nullptr ? stated->tuning : Tuning{}};
  Measurement measurement{fmt::format("{} on {} x {}", operation_name(*operation), nodes, job.ranks_per_node)};
  for (const MeasuredPoint& point : curve) {
    job.sizes.push_back(point.size);
    measurement.figures.push_back({FigureKind::collective_time, point.time.value, point.size});
  }
  scenario.workload = std::move(job);
  measurement.run = std::move(scenario);
  keep(std::move(measurement));
}

}  // namespace rackcast
