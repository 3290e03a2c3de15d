#include <doctest/doctest.h>
#include <fmt/core.h>

#include <array>
#include <atomic>
#include <thread>

#include "scenarios/schema/profile_file.hpp"
#include "tests/scenarios/training/trained.hpp"

namespace rackcast::training_tests {
namespace {

PlanSearch search_under(const Scenario& scenario, const SimulationOptions& options) {
  const auto& workload = std::get<TrainingWorkload>(scenario.workload);
  return search_plans(workload.job, workload.plan, scenario.cluster, *shipped_profile(), options,
                      {.keep = 4, .range = workload.range});
}

// Its plans, their exact times and its counts.
std::string in_full(const PlanSearch& found) {
  std::string text = fmt::format("{} {} {} {}", found.candidates, found.fitting, found.simulated, found.highest_bound);
  for (const FoundPlan& best : found.best) {
    text += fmt::format("; {} on {}: {}", describe_plan(best.plan), best.job.gpus, best.step_time.value);
  }
  return text;
}

std::vector<Scenario> searched_scenarios() {
  const std::string job = R"("global_batch": 96, "plan": "auto")";
  return {
      training_scenario(job, R"("nodes": 5)"),
      training_scenario(job, R"("nodes": 4, "stragglers": {"slow_gpu_speed": 0.5})"),
      training_scenario(job + R"(, "gpus": 32)",
                        R"("nodes": 16, "placement": "scattered", "fabric": {"technology": "roce"})"),
      training_scenario(job + R"(, "model": {"layers": 4, "experts": {"count": 8, "active": 2, "ffn_hidden": 4096}})",
                        R"("nodes": 2)")};
}

TEST_CASE("a search finds the same on any number of threads, and beside other searches") {
  for (const Scenario& scenario : searched_scenarios()) {
    const std::string alone = in_full(search_under(scenario, {.threads = 1}));
    std::array<std::string, 3> together;
    {
      std::vector<std::jthread> callers;
      callers.reserve(together.size());
      for (const int threads : {0, 2, 7}) {
        callers.emplace_back([&, threads, place = callers.size()] {
          together[place] = in_full(search_under(scenario, {.threads = threads}));
        });
      }
    }
    for (const std::string& found : together) CHECK(found == alone);
  }
}

TEST_CASE("a search gives each of its plans the step that the plan has when stated") {
  for (const Scenario& scenario : searched_scenarios()) {
    for (const FoundPlan& found : search_under(scenario, {}).best) {
      const TrainingResult stated = simulate_training(found.job, found.plan, scenario.cluster, *shipped_profile(), {});
      CHECK(found.step_time.value == stated.step_time.value);
      CHECK(found.slowest.value == stated.slowest.value);
      CHECK(found.warnings == stated.warnings);
    }
  }
}

TEST_CASE("a search on several threads stops as soon as it is cancelled") {
  struct Stopped {};
  const Scenario scenario = searched_scenarios().front();
  std::atomic<int> polls = 0;
  search_under(scenario, {.checkpoint = [&] { ++polls; }, .threads = 2});
  const int all = polls;
  REQUIRE(all > 100);
  for (const int allowed : {0, all / 2, all - 1}) {
    polls = 0;
    const auto stop = [&] {
      if (polls++ >= allowed) throw Stopped();
    };
    CHECK_THROWS_AS(search_under(scenario, {.checkpoint = stop, .threads = 2}), Stopped);
    // Each thread may ask once more.
    CHECK(polls <= allowed + 2);
  }
}

}  // namespace
}  // namespace rackcast::training_tests
