#pragma once

#include <string>
#include <vector>

#include "scenarios/schema/scenario_file.hpp"
#include "scenarios/study/parallel.hpp"
#include "scenarios/study/result.hpp"
#include "scenarios/study/search/design_range.hpp"

namespace rackcast {

// A cluster's result as the shard of a job array wrote it down.
struct SavedResult {
  std::string json;
  std::string figures;  // for a table, as JSON; empty where the shard kept none
};

struct DesignPoint {
  Result result;  // named for what sets its cluster apart
  std::vector<Setting> settings;
  double cost_usd = 0;  // what the budget limits: capital when owned; when rented, the run, or else a million tokens
  Seconds time;         // of the run; without `tokens`, of a step
  Watts power;          // rated
  Watts site_power;     // with cooling: what the power limit holds
  bool on_frontier = false;            // no other cluster is both cheaper and faster
  std::optional<SavedResult> saved{};  // with this, `result` has only its scenario and its headline figures
};

struct Design {
  std::string name;
  DesignLimits limits;
  std::vector<DesignPoint> points;    // within the limits, best first; never empty
  std::vector<std::size_t> frontier;  // indices of points, cheapest first
  // The clusters considered, and why some are not among the points.
  std::size_t considered = 0, over_budget = 0, over_power = 0, too_slow = 0, invalid = 0;
  std::size_t outclassed = 0;  // not simulated: another is cheaper, and faster than it would be on the best network
  bool complete = true;        // false once cancelled
  std::string reason;          // why the first is the best, in sentences that call it "it"
  Bill parts;                  // of the first, with a pipeline's pools
};

// The best clusters among the file's variants and `sweep`, or without a sweep among a built-in range, each with its
// own best plan. Where none is within the limits, throws an InputError that says how near the nearest came.
Design design_cluster(const ScenarioFile& file, const EvaluateOptions& options = {}, const StudyControl& control = {});

// Throws InputError where the file has neither a limit nor a sweep.
void require_design_question(const ScenarioFile& file);

// Where a design's results come from: from simulating, unless the shards of a job array have done that. Then only
// `complete` gives a result more than the figures that spread/design_shards.cpp lists.
class DesignSource {
 public:
  DesignSource() = default;
  DesignSource(const DesignSource&) = delete;
  DesignSource& operator=(const DesignSource&) = delete;
  virtual ~DesignSource() = default;

  // Of a candidate, on any thread.
  virtual Result evaluate(const Scenario& scenario, const EvaluateOptions& options);
  // As WorkloadKind::measure_by.
  virtual void measure(Result& result, const Result& first);
  virtual void complete(Result& /*winner*/) {}
};

// The same search, among these candidates. `options` are those of each evaluation.
Design design_among(const ScenarioFile& file, const std::vector<DesignCandidate>& candidates,
                    const EvaluateOptions& options, const StudyControl& control, DesignSource& source);

}  // namespace rackcast
