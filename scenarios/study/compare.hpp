#pragma once

#include <string>
#include <vector>

#include "scenarios/format/scenario_file.hpp"
#include "scenarios/study/decisions.hpp"
#include "scenarios/study/result.hpp"

namespace rackcast {

struct Verdict {
  std::size_t fastest = 0, cheapest = 0;  // indices of results
  std::size_t runner_up = 0;              // the second fastest
  bool too_close_to_call = false;
  double gap = 0;     // the runner-up's time over the fastest's, less one
  double margin = 0;  // the gap that the model's error and the routing's hashes could make
  // Sentences, the answer first; `reason` is all of them.
  std::vector<std::string> sentences;

  std::string reason() const;
};

struct ComparisonGroup;

struct Comparison {
  std::vector<Result> results;  // in the order given
  Verdict verdict;
  Decisions decisions;
  std::vector<ComparisonGroup> groups;  // only where the results are of different work; each has its own decisions
};

struct ComparisonGroup {
  std::string name;                 // "training", "pipeline of images"
  std::vector<std::size_t> places;  // among the whole comparison's results
  Comparison comparison;
};

// The variants of all the files, in order, with names made distinct.
std::vector<Scenario> variants_of(const std::vector<ScenarioFile>& files);

// Each scenario gets its own best plan. `threads` is 0 for one for each core.
Comparison compare(const std::vector<Scenario>& scenarios, const EvaluateOptions& options = {}, int threads = 0);

// Throws InputError where the results are of different kinds of workload.
Verdict judge(const std::vector<Result>& results);

// How long the result takes for one of its `summary.amount`, failures included where the job has an output to lose.
Seconds time_for_work(const Result& result);
// What that work costs.
double usd_for_work(const Result& result);

}  // namespace rackcast
