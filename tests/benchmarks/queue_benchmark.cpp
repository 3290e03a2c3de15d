#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include "scenarios/schema/scenario_file.hpp"
#include "scenarios/study/evaluate.hpp"

namespace rackcast {
namespace {

// That many jobs on 10,000 GPUs, at a load in per cent. At 300, most of them wait at once.
void queue_jobs_at_load(benchmark::State& state) {
  const std::string text = fmt::format(R"({{"cluster": {{"nodes": 1250, "node": "dgx-h100"}},
      "workload": {{"kind": "queue", "jobs": {{"base": "helios", "longest": "3 days", "count": {}, "load": "{}%"}}}}}})",
                                       state.range(0), state.range(1));
  const Scenario scenario = ScenarioFile::parse(text, "benchmark").base();
  for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(evaluate(scenario));
}
BENCHMARK(queue_jobs_at_load)->ArgsProduct({{100'000, 1'000'000}, {90, 300}})->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace rackcast
