#include <doctest/doctest.h>
#include <fmt/core.h>

#include "sim/random.hpp"
#include "tests/scenarios/scenario_helpers.hpp"
#include "tests/scenarios/training/trained.hpp"

namespace rackcast::training_tests {
namespace {

TEST_CASE("on 20 small jobs, the pruned search finds the exhaustive search's winner") {
  for (int number = 0; number < 20; ++number) {
    Random random(mix(0x5ea, number));
    const int gpus = 4 << random.below(3);
    const int hidden = 2048 << random.below(3);
    const int layers = 4 + 2 * static_cast<int>(random.below(2));
    const int batch = gpus << random.below(2);
    const std::string job = fmt::format(
        R"("model": {{"layers": {}, "hidden": {}, "heads": 16, "ffn_hidden": {}{}}}, "global_batch": {}, "software": "{}", "plan": "auto")",
        layers, hidden, 4 * hidden,
        number % 5 == 0 ? R"(, "experts": {"count": 4, "active": 2, "ffn_hidden": 4096})" : "", batch,
        number % 3 == 0 ? "pytorch" : "megatron-core");
    const int nics = 1 << random.below(3);
    const int rate = 100 << random.below(3);
    const std::string cluster = fmt::format(
        R"("gpus": {}, "node": {{"gpus": 4, "nics": {}, "nic_rate": "{} Gb/s"}}, "fabric": {{"technology": "{}"}})",
        gpus, nics, rate, number % 4 == 0 ? "roce" : "infiniband");
    INFO(job, cluster);
    const Scenario scenario = training_scenario(job, cluster);
    const PlanSearch pruned = search(scenario);
    const PlanSearch exhaustive = search(scenario, {.exhaustive = true});
    CHECK(describe_plan(pruned.best.front().plan) == describe_plan(exhaustive.best.front().plan));
    CHECK(exhaustive.simulated == exhaustive.fitting);
    CHECK(pruned.simulated < exhaustive.simulated / 4);
  }
}

TEST_CASE("a plan that needs 98% of the GPU's memory never wins") {
  const std::string job = R"("global_batch": 64, "plan": "auto")";
  const TrainingResult roomy = search(training_scenario(job, R"("nodes": 1)")).best.front();
  const std::string tight = fmt::format(R"("nodes": 1, "node": {{"gpu": {{"base": "h100-sxm", "memory": {:.0f}}}}})",
                                        roomy.memory.peak().value / 0.98);
  const TrainingResult winner = search(training_scenario(job, tight)).best.front();
  CHECK(winner.plan != roomy.plan);
  CHECK(winner.memory.peak() < winner.memory.capacity * 0.94);
}

TEST_CASE("where nothing fits, the search says how many GPUs would") {
  // 175 billion parameters at 18 bytes are 3.15 TB: more than 32 GPUs of 80 GiB hold, and less than 64 do.
  const Scenario scenario =
      training_scenario(R"("model": "gpt3-175b", "global_batch": 64, "plan": "auto")", R"("nodes": 1)");
  scenario_tests::check_says(scenario_tests::refusal_of([&] { search(scenario); }),
                             {"no plan fits", "64 GPUs would do"});
}

TEST_CASE("with its own best plan, a 4-GPU node loses far less than with tensor 8 forced") {
  const auto ratio = [](const char* plan) {
    const std::string job = fmt::format(R"("model": "gpt3-13b", "global_batch": 256, "plan": {})", plan);
    return search(training_scenario(job, R"("gpus": 32, "node": {"gpus": 4})")).best.front().step_time /
           search(training_scenario(job, R"("gpus": 32, "node": {"gpus": 8})")).best.front().step_time;
  };
  CHECK(ratio(R"("auto")") < 1.06);
  CHECK(ratio(R"({"tensor": 8, "micro_batch": "auto"})") > 1.15);
}

}  // namespace
}  // namespace rackcast::training_tests
