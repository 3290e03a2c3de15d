#pragma once

#include <string>
#include <vector>

#include "scenarios/schema/scenario_file.hpp"
#include "scenarios/study/decisions.hpp"
#include "scenarios/study/parallel.hpp"
#include "scenarios/study/result.hpp"
#include "scenarios/verdict/verdict.hpp"

namespace rackcast {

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

// Each scenario gets its own best plan. Scenarios of different work are judged in groups; throws InputError where no
// two are like.
Comparison compare(const std::vector<Scenario>& scenarios, const EvaluateOptions& options = {},
                   const StudyControl& control = {});

}  // namespace rackcast
