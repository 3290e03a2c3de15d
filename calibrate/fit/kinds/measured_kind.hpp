#pragma once

#include <vector>

#include "calibrate/fit/measurement.hpp"

namespace rackcast {

// What a fit asks of a kind of workload whose runs can be measured. Such a kind has a file in this folder, and a line
// in `find_measured_kind`.
class MeasuredKind {
 public:
  MeasuredKind() = default;
  MeasuredKind(const MeasuredKind&) = delete;
  MeasuredKind& operator=(const MeasuredKind&) = delete;
  virtual ~MeasuredKind() = default;

  virtual Subject subject() const = 0;
  // From a record's `measured`. Throws InputError.
  virtual std::vector<MeasuredFigure> read_figures(const Json& measured, const Scenario& scenario) const = 0;
  // Completes the figures from the rest of their record. Throws InputError.
  virtual void read_notes(const Json& /*record*/, const Scenario& /*scenario*/,
                          std::vector<MeasuredFigure>& /*figures*/) const {}
  // `log_error` is left at zero.
  virtual LeftOutError describe(const Scenario& scenario) const = 0;
  // Whether the run says anything of the links within a node.
  virtual bool uses_scale_up(const Scenario& scenario) const { return scenario.cluster.node.gpus > 1; }

  // One for each figure.
  virtual std::vector<double> predict(const Scenario& scenario, const std::vector<MeasuredFigure>& figures,
                                      const Profile& profile, const SimulationOptions& options) const = 0;
  // The same, but only as exact as the slopes of a fit need.
  virtual std::vector<double> predict_roughly(const Scenario& scenario, const std::vector<MeasuredFigure>& figures,
                                              const Profile& profile) const {
    return predict(scenario, figures, profile, {scenario.seed});
  }
};

const MeasuredKind& measured_training();
const MeasuredKind& measured_collectives();
const MeasuredKind& measured_serving();
const MeasuredKind& measured_rl();
const MeasuredKind& measured_flows();
const MeasuredKind& measured_science();

// Throws InputError where there is nothing to fit to such a run.
const MeasuredKind& find_measured_kind(const Scenario& scenario);

// For `read_figures`. Each throws InputError.
void refuse_unknown_keys(const Json& object, const std::string& path, const Names& known);
double measured_value(const Json& value, const std::string& key);
// Those of `kinds` that the record gives, each under its `figure_name`.
std::vector<MeasuredFigure> named_figures(const Json& measured, const std::vector<FigureKind>& kinds);

}  // namespace rackcast
