#include <benchmark/benchmark.h>

#include "scenarios/study/search/design.hpp"
#include "scenarios/study/search/sweep.hpp"

namespace rackcast {
namespace {

// From the root of the checkout.
constexpr const char* thousand_points = "tests/fixtures/scenarios/thousand-points.json";

void read_a_scenario(benchmark::State& state) {
  const ScenarioFile file = ScenarioFile::load(thousand_points);
  for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(file.base());
}
BENCHMARK(read_a_scenario)->Unit(benchmark::kMicrosecond);

// On that many threads.
void sweep_1000_points(benchmark::State& state) {
  const ScenarioFile file = ScenarioFile::load(thousand_points);
  const SweepOptions options{.control = {.threads = static_cast<int>(state.range(0))}};
  for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(run_sweep(file, options));
}
BENCHMARK(sweep_1000_points)->Arg(1)->Arg(2)->UseRealTime()->Unit(benchmark::kMillisecond);

void design_for_a_budget(benchmark::State& state) {
  const ScenarioFile file = ScenarioFile::load("scenarios/examples/budget.json");
  for ([[maybe_unused]] auto iteration : state) {
    state.counters["clusters"] = static_cast<double>(design_cluster(file).points.size());
  }
}
BENCHMARK(design_for_a_budget)->UseRealTime()->Unit(benchmark::kSecond);

}  // namespace
}  // namespace rackcast
