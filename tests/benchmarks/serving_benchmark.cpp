#include <benchmark/benchmark.h>

#include "models/serving/serving.hpp"
#include "scenarios/schema/scenario_file.hpp"

namespace rackcast {
namespace {

// That many Poisson requests of varied lengths, for Llama 70B on eight GPUs.
void serve_requests(benchmark::State& state) {
  const Scenario scenario = ScenarioFile::parse(R"({"cluster": {"nodes": 1, "node": {"gpu": "h100-sxm"}},
      "workload": {"kind": "serving", "model": "llama-3.1-70b", "input_tokens": 1000, "output_tokens": 500,
                   "length_spread": 0.5, "load": {"kind": "poisson", "requests_per_s": 4}, "plan": {"tensor": 8}}})",
                                                "benchmark")
                                .base();
  ServingJob job = std::get<ServingWorkload>(scenario.workload).job;
  job.load.requests = state.range(0);
  const std::shared_ptr<const Profile> profile = profile_of(scenario);
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(simulate_serving(job, scenario.cluster, *profile, {}));
  }
}
BENCHMARK(serve_requests)->Arg(10'000)->Arg(100'000)->Arg(1'000'000)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace rackcast
