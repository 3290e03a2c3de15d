#pragma once

#include <string>
#include <vector>

#include "library/commands/context.hpp"
#include "scenarios/study/compare.hpp"
#include "scenarios/study/export.hpp"
#include "scenarios/study/search/design.hpp"
#include "scenarios/study/search/plans.hpp"
#include "scenarios/study/search/sweep.hpp"

namespace rackcast::command {

constexpr int usual_plans_shown = 5;
constexpr int most_plans_shown = 1000;

struct Parts {
  Scenario scenario;
  Bill bill;
};

struct Export {
  std::string name, prefix;
  ExportedTrace trace;
};

Result run(const ScenarioFile& file, const Context& context);
Comparison compare(const std::vector<ScenarioFile>& files, const Context& context);
Parts parts(const ScenarioFile& file, const Context& context);

// Throws InputError where files cannot be named with it.
void check_trace_prefix(const std::string& prefix);
Export export_trace(const ScenarioFile& file, const std::string& prefix, const Context& context);

PlanRanking plan(const ScenarioFile& file, int top, const Context& context);
// Once cancelled, these two return what is done, marked incomplete. A design with nothing to show throws InputError.
// A sweep's progress file stays until `discard_progress`.
Sweep sweep(const ScenarioFile& file, Shard shard, const std::string& progress_file, const Context& context);
Design design(const ScenarioFile& file, const Context& context);
// A search records no timelines, so this simulates its winner once more where the context wants one.
void record_timeline(Result& winner, const Context& context);

// What --json prints.
std::string json_of(const Result& result);
std::string json_of(const Comparison& comparison);
std::string json_of(const Parts& parts);
std::string json_of(const Export& exported);
std::string json_of(const PlanRanking& ranking);
std::string json_of(const Sweep& sweep);
std::string json_of(const Design& design);

}  // namespace rackcast::command
