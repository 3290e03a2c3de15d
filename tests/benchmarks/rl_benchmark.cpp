#include <benchmark/benchmark.h>

#include "models/rl/rl.hpp"
#include "scenarios/schema/scenario_file.hpp"

namespace rackcast {
namespace {

// Both sides' plans and the split between them, for Qwen3 30B-A3B on that many nodes.
void search_rl_split(benchmark::State& state) {
  const std::string text = R"({"workload": {"kind": "rl", "model": "qwen3-30b-a3b", "responses": 2048,
      "train_batch": 512, "prompt_tokens": 115, "response_tokens": 3200, "max_tokens": 4096, "rollout": {"gpus": "auto"}},
      "cluster": {"node": {"gpu": "h100-sxm"}, "nodes": )" +
                           std::to_string(state.range(0)) + "}}";
  const Scenario scenario = ScenarioFile::parse(text, "benchmark").base();
  const std::shared_ptr<const Profile> profile = profile_of(scenario);
  for ([[maybe_unused]] auto iteration : state) {
    benchmark::DoNotOptimize(simulate_rl(std::get<RlWorkload>(scenario.workload).job, scenario.cluster, *profile, {}));
  }
}
BENCHMARK(search_rl_split)->Arg(4)->Arg(32)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace rackcast
