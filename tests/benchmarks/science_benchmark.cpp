#include <benchmark/benchmark.h>

#include <string>

#include "models/science/science.hpp"
#include "scenarios/schema/scenario_file.hpp"

namespace rackcast {
namespace {

// On a machine like JUPITER: 23,536 GPUs.
void run_science(benchmark::State& state, const std::string& code) {
  const Scenario scenario = ScenarioFile::parse(R"({"cluster": {"nodes": 5884, "node": {"gpu": "gh200", "gpus": 4},
      "fabric": {"topology": "dragonfly+"}}, "workload": {"kind": "science", "code": ")" +
                                                    code + R"("}})",
                                                "benchmark")
                                .base();
  const ScienceJob& job = std::get<ScienceWorkload>(scenario.workload).job;
  const std::shared_ptr<const Profile> profile = profile_of(scenario);
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(simulate_science(job, scenario.cluster, *profile, {}));
  }
}
BENCHMARK_CAPTURE(run_science, hpl, "hpl")->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(run_science, hpcg, "hpcg")->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(run_science, ffts, "spectral-dns")->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace rackcast
