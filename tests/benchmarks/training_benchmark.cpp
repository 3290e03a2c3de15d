#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include "scenarios/schema/profile_file.hpp"
#include "scenarios/schema/scenario_file.hpp"
#include "scenarios/study/evaluate.hpp"

namespace rackcast {
namespace {

// From the root of the checkout.
constexpr const char* gpt3_job = "tests/benchmarks/gpt3-175b.json";

void simulate_repeatedly(benchmark::State& state, const Scenario& scenario) {
  const auto& workload = std::get<TrainingWorkload>(scenario.workload);
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(simulate_training(workload.job, complete_plan(workload.plan, workload.job),
                                               scenario.cluster, *shipped_profile(), {}));
  }
}

// Each iteration builds the fabric, its demands and the task graph from nothing.
void gpt3_step(benchmark::State& state) { simulate_repeatedly(state, ScenarioFile::load(gpt3_job).base()); }
BENCHMARK(gpt3_step)->Unit(benchmark::kMillisecond);

void gpt3_step_with_cost_and_failures(benchmark::State& state) {
  const Scenario scenario = ScenarioFile::load(gpt3_job).base();
  for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(evaluate(scenario));
}
BENCHMARK(gpt3_step_with_cost_and_failures)->Unit(benchmark::kMillisecond);

// With that many micro-batches on each of the 16 replicas.
void gpt3_accumulation(benchmark::State& state) {
  simulate_repeatedly(
      state, ScenarioFile::load(gpt3_job, {{fmt::format("workload.global_batch={}", 16 * state.range(0))}}).base());
}
BENCHMARK(gpt3_accumulation)->Arg(32)->Arg(32'768)->Unit(benchmark::kMillisecond);

// All that `run` does: it times the neighbours, the step among them under five hashes, and the step alone.
void step_beside_three_neighbours(benchmark::State& state) {
  const Scenario scenario = ScenarioFile::load("tests/benchmarks/neighbours.json").base();
  for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(evaluate(scenario));
}
BENCHMARK(step_beside_three_neighbours)->Unit(benchmark::kMillisecond);

void gpt3_plan_search(benchmark::State& state) {
  const Scenario scenario = ScenarioFile::load(gpt3_job, {{"workload.plan=auto"}}).base();
  const auto& workload = std::get<TrainingWorkload>(scenario.workload);
  for ([[maybe_unused]] auto iteration : state) {
    const PlanSearch search =
        search_plans(workload.job, workload.plan, scenario.cluster, *shipped_profile(), {}, {.keep = 5});
    state.counters["plans"] = search.candidates;
    state.counters["simulated"] = search.simulated;
  }
}
BENCHMARK(gpt3_plan_search)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace rackcast
