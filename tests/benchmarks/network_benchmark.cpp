#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include "scenarios/schema/scenario_file.hpp"

namespace rackcast {
namespace {

// Builds the network of that many GPUs, and routes the operation over it under each hash.
void route_collective(benchmark::State& state, const char* operation) {
  const std::string text = fmt::format(
      R"({{"workload": {{"kind": "collective", "operation": "{}", "sizes": ["1 GiB"]}},
          "cluster": {{"gpus": {}, "node": {{"gpu": "h100-sxm"}}, "placement": "scattered",
                      "fabric": {{"technology": "roce", "switch_ports": 128}}}}}})",
      operation, state.range(0));
  const Scenario scenario = ScenarioFile::parse(text, "benchmark.json").base();
  const auto profile = profile_of(scenario);
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(
        simulate_collective(std::get<CollectiveJob>(scenario.workload), scenario.cluster, *profile, {}));
  }
}
BENCHMARK_CAPTURE(route_collective, all_reduce, "all_reduce")->Arg(1024)->Arg(131'072)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(route_collective, all_to_all, "all_to_all")->Arg(1024)->Arg(131'072)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace rackcast
