// The schedules under the real step model, and the plan's keys that choose them.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "models/training/step/step_model.hpp"
#include "tests/scenarios/scenario_helpers.hpp"
#include "tests/scenarios/training/trained.hpp"

namespace rackcast::training_tests {
namespace {

// The host's time for the batch and the loss would set the first and the last stage apart.
const Profile gpus_alike{{{"kernels.gpu_spread", 0}, {"software.megatron-core.layer_host_time", 0}}};

// One GPU a stage, with a head so small that the stages are alike, and passes so long that sends hardly count.
Scenario even_pipeline(const std::string& plan, int micro_batches, int tokens = 16384) {
  return training_scenario(
      fmt::format(R"("model": {{"layers": 32, "vocab": 128}}, "sequence_length": {}, "global_batch": {}, "gpus": 4,
                     "plan": {{"pipeline": 4, {}}})",
                  tokens, micro_batches, plan),
      R"("nodes": 1)");
}

Plan plan_of(const Scenario& scenario) {
  const auto& workload = std::get<TrainingWorkload>(scenario.workload);
  return complete_plan(workload.plan, workload.job);
}

// For 16 layers and 32 heads on 8 GPUs, with 16 sequences a step.
Plan plan_with(const std::string& keys, const std::string& model = "") {
  return plan_of(training_scenario(fmt::format(R"("model": {{{}}}, "global_batch": 16, "plan": {{{}}})", model, keys),
                                   R"("nodes": 1)"));
}

TEST_CASE("under the step model, the bubble of zero-bubble and of unpaired DualPipeV is (p - 1)(F + B - 2W)") {
  using namespace training;
  for (const char* keys : {R"("schedule": "zero-bubble")", R"("schedule": "zero-bubble", "virtual_stages": 2)",
                           R"("schedule": "dualpipe-v")"}) {
    INFO(std::string(keys));
    // DualPipeV's formula takes an input gradient to last about as long as a forward pass, as in short sequences.
    const Scenario scenario = even_pipeline(keys, 12, std::string(keys).ends_with(R"("dualpipe-v")") ? 4096 : 16384);
    const Plan plan = plan_of(scenario);
    const JobSetup setup(std::get<TrainingWorkload>(scenario.workload).job, scenario.cluster, gpus_alike, {});
    const PlannedStep step(setup, plan);
    const auto in_a_chunk = [&](Phase phase) {
      return step.blocks.least_time(Block::layer(0, false), {phase}).value * step.layout.chunks[1].layers();
    };
    const double f = in_a_chunk(Phase::forward);
    const double w = in_a_chunk(Phase::weight_gradient);
    const double b = in_a_chunk(Phase::input_gradient) + w;
    const double expected = 3 * (f + b - 2 * w);
    CHECK(part(train(scenario, false, &gpus_alike), "pipeline_bubble") ==
          doctest::Approx(expected).epsilon(0.04).scale(0));
  }
}

TEST_CASE("under every schedule, a long step's extrapolation is the whole step") {
  for (const char* keys : {R"("schedule": "1f1b")", R"("schedule": "zero-bubble")",
                           R"("schedule": "zero-bubble", "virtual_stages": 2)", R"("schedule": "dualpipe-v")"}) {
    for (const int micro_batches : {40, 43}) {
      INFO(std::string(keys), ", ", micro_batches, " micro-batches");
      const Scenario scenario = even_pipeline(keys, micro_batches);
      CHECK(train(scenario, false, &gpus_alike).step_time / train(scenario, true, &gpus_alike).step_time ==
            doctest::Approx(1).epsilon(0.005).scale(0));
    }
  }
}

TEST_CASE("a plan's keys that contradict each other are refused, with the remedy") {
  const std::vector<std::pair<std::string, std::vector<std::string>>> cases{
      {R"("recompute_layers": 4)", {"workload.plan.recompute_layers", "4", "\"full\""}},
      {R"("recompute": "full", "recompute_layers": 17)", {"recompute_layers", "17", "at most 16"}},
      {R"("recompute": "full", "recompute_modules": ["mlp"])", {"recompute_modules", "mlp", "\"selective\""}},
      {R"("pipeline": 2, "schedule": "dualpipe-v", "virtual_stages": 3)", {"virtual_stages", "3", "use 2"}},
      // Two replicas have 4 micro-batches of 2 each, and need 8.
      {R"("pipeline": 4, "schedule": "dualpipe-v", "micro_batch": 2)", {"schedule", "dualpipe-v", "at least 32"}}};
  for (const auto& one : cases) {
    scenario_tests::check_says(scenario_tests::refusal_of([&] { plan_with(one.first); }), one.second);
  }
  // A tensor rank has 6 of the 12 heads.
  scenario_tests::check_says(scenario_tests::refusal_of([] {
                               plan_with(R"("tensor": 2, "context": 4, "context_exchange": "all-to-all")",
                                         R"("hidden": 1536, "heads": 12)");
                             }),
                             {"workload.plan.context", "6 heads", "use 3 or 6", "\"ring\""});
  // 12 layers, the embedding and the loss are 14 slots: 7 stages of two chunks.
  scenario_tests::check_says(
      scenario_tests::refusal_of([] { plan_with(R"("pipeline": 8, "schedule": "dualpipe-v")", R"("layers": 12)"); }),
      {"workload.plan.pipeline", "at most 7"});
}

TEST_CASE("a key with nothing to act on is accepted") {
  const std::string plain = describe_plan(plan_with(""));
  for (const char* keys : {R"("overlap_experts": true)", R"("schedule": "zero-bubble")", R"("schedule": "dualpipe-v")",
                           R"("schedule": "dualpipe-v", "virtual_stages": 2)", R"("context_exchange": "all-to-all")",
                           R"("rank_order": "pipeline-first")", R"("recompute_modules": [], "offload": [])"}) {
    CHECK(describe_plan(plan_with(keys)) == plain);
  }
}

TEST_CASE("a plan is described with all its keys, and reads back as it was written") {
  const std::string experts = R"("experts": {"count": 8, "active": 2, "ffn_hidden": 4096})";
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"("pipeline": 4, "expert": 2, "schedule": "dualpipe-v", "overlap_experts": true)",
       "pipeline 4, DualPipeV, expert 2 overlapped, data 2, ZeRO 1"},
      {R"("pipeline": 8, "virtual_stages": 2, "schedule": "zero-bubble", "rank_order": "pipeline-first")",
       "pipeline 8 x 2 virtual, zero-bubble, stages side by side, data 1"},
      {R"("context": 8, "context_exchange": "all-to-all", "recompute": "full", "recompute_layers": 5)",
       "context 8 by all-to-all, data 1, ZeRO 1, full recompute of 5 layers"},
      {R"("recompute": "selective", "recompute_modules": ["norms", "mlp"], "offload": ["activations", "optimizer"])",
       "data 8, ZeRO 1, selective recompute of mlp + norms, optimizer and activations offloaded"}};
  for (const auto& [keys, words] : cases) {
    const Plan plan = plan_with(keys, experts);
    CHECK(describe_plan(plan) == words);
    PlanRequest request = PlanRequest::exactly(plan);
    const std::string written = write_keys([&](Keys& inner) { declare_plan(inner, request); }).dump();
    CHECK(plan_with(written.substr(1, written.size() - 2), experts) == plan);
  }
}

TEST_CASE("a request to search the lists reads back as one") {
  PlanRequest request = PlanRequest::whole_search();
  PlanRequest read;
  read_keys(write_keys([&](Keys& keys) { declare_plan(keys, request); }), "", "",
            [&](Keys& keys) { declare_plan(keys, read); });
  CHECK(read.offload.kind == read.offload.searched);
  CHECK(read.recompute_modules.kind == read.recompute_modules.searched);
  CHECK(read.rank_order.kind == read.rank_order.usual);
}

}  // namespace
}  // namespace rackcast::training_tests
