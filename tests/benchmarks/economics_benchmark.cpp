#include <benchmark/benchmark.h>

#include "scenarios/schema/scenario_file.hpp"
#include "scenarios/study/economics.hpp"

namespace rackcast {
namespace {

// The bill, the failures and the price of a run of that many days on 1,024 GPUs.
void price_a_run(benchmark::State& state) {
  const Scenario scenario = ScenarioFile::parse(R"({"cluster": {"nodes": 128, "node": {"gpu": "h100-sxm"}},
      "workload": {"kind": "collective", "operation": "all_reduce", "sizes": [1024]}})",
                                                "benchmark")
                                .base();
  const JobOutput output{1e6, "tokens", days(static_cast<double>(state.range(0))), Bytes{1e12}, {10}};
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(assess_economics({scenario.cluster}, output, {}, 1));
  }
}
BENCHMARK(price_a_run)->Arg(1)->Arg(75)->Arg(365)->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace rackcast
