#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "calibrate/fit/kinds/measured_kind.hpp"
#include "calibrate/readers/json_fields.hpp"
#include "scenarios/keys/text.hpp"

namespace rackcast {
namespace {

class MeasuredFlows final : public MeasuredKind {
 public:
  Subject subject() const override { return Subject::flows; }

  std::vector<MeasuredFigure> read_figures(const Json& measured, const Scenario& /*scenario*/) const override {
    return named_figures(measured, {FigureKind::finish, FigureKind::victims_finish});
  }

  void read_notes(const Json& record, const Scenario& scenario, std::vector<MeasuredFigure>& figures) const override {
    const auto figure = std::ranges::find(figures, FigureKind::victims_finish, &MeasuredFigure::kind);
    if (figure == figures.end()) return;
    const std::size_t flows = std::get<FlowsJob>(scenario.workload).flows.size();
    const std::string remedy = fmt::format("list flows by their place, from 0 to {}", flows - 1);
    for (const Json& victim : field::list(record, "victims")) {
      if (!victim.is_number_integer() || victim.get<double>() < 0 || victim.get<std::size_t>() >= flows) {
        refuse("victims", scan::excerpt(victim.dump()), "there is no such flow", remedy);
      }
      figure->flows.push_back(victim.get<std::size_t>());
    }
    if (figure->flows.empty()) refuse("victims", "", "victims_finish_s needs them", remedy);
  }

  LeftOutError describe(const Scenario& scenario) const override {
    return {.workload = "flows", .technology = scenario.cluster.fabric.technology.name};
  }

  bool uses_scale_up(const Scenario& /*scenario*/) const override { return false; }

  std::vector<double> predict(const Scenario& scenario, const std::vector<MeasuredFigure>& figures,
                              const Profile& /*profile*/, const SimulationOptions& options) const override {
    const FlowsResult result = simulate_flows(std::get<FlowsJob>(scenario.workload), scenario.cluster, options);
    std::vector<double> predicted;
    for (const MeasuredFigure& figure : figures) {
      Seconds last = figure.flows.empty() ? result.finish : Seconds{};
      for (const std::size_t flow : figure.flows) last = std::max(last, result.flows[flow].time);
      predicted.push_back(last.value);
    }
    return predicted;
  }
};

}  // namespace

const MeasuredKind& measured_flows() {
  static const MeasuredFlows kind;
  return kind;
}

}  // namespace rackcast
