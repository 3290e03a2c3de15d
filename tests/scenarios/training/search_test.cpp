#include <doctest/doctest.h>
#include <fmt/core.h>

#include <nlohmann/json.hpp>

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
        R"("model": {{"layers": {}, "hidden": {}, "heads": 16, "ffn_hidden": {}{}}}, "global_batch": {}, "software": "{}", "plan": "auto", "allow_idle_gpus": {})",
        layers, hidden, 4 * hidden,
        number % 5 == 0 ? R"(, "experts": {"count": 4, "active": 2, "ffn_hidden": 4096})" : "", batch,
        number % 3 == 0 ? "pytorch" : "megatron-core", gpus <= 8);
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
    CHECK(pruned.best.front().step_time.value == exhaustive.best.front().step_time.value);
    CHECK(exhaustive.highest_bound <= 1);
    CHECK(exhaustive.simulated == exhaustive.fitting);
    CHECK(pruned.simulated < exhaustive.simulated / 4);
  }
}

TEST_CASE("under every schedule and key, no lower bound exceeds the simulated time") {
  const std::vector<std::string> plans{
      R"("pipeline": 2, "schedule": "1f1b", "virtual_stages": "auto")",
      R"("pipeline": 4, "schedule": "zero-bubble", "virtual_stages": "auto")",
      R"("pipeline": 2, "schedule": "dualpipe-v")",
      R"("pipeline": 4, "schedule": "dualpipe-v", "overlap_experts": true)",
      R"("pipeline": 2, "virtual_stages": 2, "overlap_experts": true)",
      R"("overlap_experts": true)",
      R"("context": 2, "context_exchange": "auto", "pipeline": "auto")",
      R"("pipeline": 2, "rank_order": "pipeline-first")",
      R"("pipeline": 4, "schedule": "zero-bubble", "virtual_stages": 2, "recompute": "full", "recompute_layers": 3)",
      R"("pipeline": 2, "recompute": "selective", "recompute_modules": ["mlp", "experts", "norms"])",
      R"("pipeline": 2, "offload": ["optimizer", "activations"])"};
  for (int number = 0; number < 4 * std::ssize(plans); ++number) {
    Random random(mix(0xb0d, number));
    const std::string& plan = plans[number % plans.size()];
    const bool routed = plan.find("overlap_experts") != std::string::npos || random.below(2) == 0;
    const int layers = 8 + static_cast<int>(random.below(3));
    const int hidden = 1024 << random.below(3);
    const int vocab = 8192 << random.below(4);
    const int batch = 16 << random.below(2);
    const char* precision = random.below(2) == 0 ? "fp8" : "bf16";
    const bool predicts = random.below(4) == 0;
    const bool overlaps = random.below(3) > 0;
    const std::string job = fmt::format(
        R"("model": {{"layers": {}, "hidden": {}, "heads": 16, "ffn_hidden": 8192, "vocab": {}{}}}, "global_batch": {},
           "precision": "{}", "mtp_layers": {}, "software": "{}",
           "plan": {{"tensor": "auto", "zero": "auto", "overlap_data": {}, "expert": {}, {}}})",
        layers, hidden, vocab, routed ? R"(, "experts": {"count": 4, "active": 2, "ffn_hidden": 4096})" : "", batch,
        precision, predicts ? 1 : 0, number / plans.size() % 2 == 0 ? "pytorch" : "megatron-core", overlaps,
        routed ? 2 : 1, plan);
    const int nics = 1 << random.below(3);
    const std::string cluster = fmt::format(R"("gpus": 8, "node": {{"gpus": 4, "nics": {}, "nic_rate": "{} Gb/s"}})",
                                            nics, 100 << random.below(3));
    INFO(job, cluster);
    const Scenario scenario = training_scenario(job, cluster);
    const PlanSearch exhaustive = search(scenario, {.exhaustive = true});
    CHECK(exhaustive.highest_bound <= 1);
    CHECK(exhaustive.highest_bound > 0.8);
    CHECK(search(scenario).best.front().step_time.value == exhaustive.best.front().step_time.value);
  }
}

TEST_CASE("on slow, crowded and scattered clusters, no lower bound exceeds the simulated time") {
  const std::vector<std::string> clusters{
      R"("stragglers": {"slow_gpu_speed": 0.4})",
      R"("stragglers": {"speed_spread": 0.05})",
      R"("stragglers": {"slow_link_speed": 0.02})",
      R"("placement": "scattered", "fabric": {"technology": "roce", "switch_ports": 8})",
      R"("placement": "scattered", "fabric": {"switch_ports": 8, "oversubscription": 3})",
      R"("node": {"nics": 1})"};
  for (int number = 0; number < 6 * std::ssize(clusters); ++number) {
    Random random(mix(0x510, number));
    const bool routed = random.below(4) == 0;
    const int layers = 4 + static_cast<int>(random.below(5));
    const int hidden = 2048 << random.below(2);
    const int batch = 16 << random.below(3);
    const char* trainer = random.below(3) == 0 ? "pytorch" : "megatron-core";
    const int tensor = 1 << random.below(3);
    const std::string job = fmt::format(
        R"("model": {{"layers": {}, "hidden": {}, "heads": 16{}}}, "global_batch": {}, "software": "{}", "gpus": 16,
           "plan": {{"base": "auto", "tensor": {}, "context": 1, "micro_batch": 1, "overlap_tensor": false}})",
        layers, hidden, routed ? R"(, "experts": {"count": 2, "active": 1, "ffn_hidden": 4096})" : "", batch, trainer,
        tensor);
    Json cluster = Json::parse(R"({"gpus": 16, "node": {"gpus": 4, "nics": 4, "nic_rate": "200 Gb/s"}})");
    cluster.merge_patch(Json::parse("{" + clusters[number % clusters.size()] + "}"));
    if (cluster.contains("placement")) cluster["gpus"] = 48;
    const std::string keys = cluster.dump();
    INFO(job, keys);
    const Scenario scenario = training_scenario(job, keys.substr(1, keys.size() - 2));
    const PlanSearch exhaustive = search(scenario, {.keep = 3, .exhaustive = true});
    const PlanSearch pruned = search(scenario, {.keep = 3});
    CHECK(exhaustive.highest_bound <= 1);
    CHECK(pruned.simulated < exhaustive.simulated);
    REQUIRE(pruned.best.size() == exhaustive.best.size());
    for (std::size_t place = 0; place < pruned.best.size(); ++place) {
      CHECK(pruned.best[place].plan == exhaustive.best[place].plan);
    }
  }
}

TEST_CASE("where memory is short, the pruned search finds the exhaustive search's winner") {
  // The model's weights and state take 63 GB in all, and its activations 18 GB for each sequence of 8,192 tokens.
  for (const int memory : {20, 28, 40}) {
    for (const char* trainer : {"megatron-core", "pytorch"}) {
      INFO(memory, " GB, ", trainer);
      const Scenario scenario = training_scenario(
          fmt::format(R"("sequence_length": 8192, "global_batch": 8, "software": "{}", "gpus": 8,
                         "plan": {{"base": "auto", "tensor": 1, "context": 1}})",
                      trainer),
          fmt::format(R"("nodes": 1, "node": {{"gpu": {{"base": "h100-sxm", "memory": "{} GB"}}}})", memory));
      const PlanSearch exhaustive = search(scenario, {.exhaustive = true});
      CHECK(exhaustive.candidates > exhaustive.fitting);
      CHECK(exhaustive.highest_bound <= 1);
      CHECK(search(scenario).best.front().plan == exhaustive.best.front().plan);
    }
  }
}

TEST_CASE("the search recomputes the fewest layers that fit") {
  // Of 16 layers, each keeps about 34 x 4096 bytes a token: 73 GB at 32,768 tokens, beside 26 GB of weights and state.
  const auto job = [](const std::string& keys) {
    return training_scenario(
        R"("sequence_length": 32768, "global_batch": 8, "software": {"base": "megatron-core", "cuda_graphs": "none"}, "gpus": 8, "plan": {)" +
            keys + "}",
        R"("nodes": 1)");
  };
  const FoundPlan found = search(job(R"("recompute": "full", "recompute_layers": "auto")")).best.front();
  REQUIRE(found.plan.recompute_layers > 1);
  CHECK(found.memory.fits);
  const auto with = [&](int layers) {
    return train(job(fmt::format(R"("recompute": "full", "recompute_layers": {})", layers)));
  };
  CHECK(!with(found.plan.recompute_layers - 1).memory.fits);
  CHECK(with(found.plan.recompute_layers + 1).step_time > found.step_time);
  // Modules are tried too, and a stated `full` is all the layers.
  CHECK(search(job(R"("recompute": "auto", "recompute_modules": "auto")"))
            .best.front()
            .plan.recompute_modules.has(RecomputedModule::norms));
  CHECK(search(job(R"("base": "auto", "recompute": "full")")).best.front().plan.recompute_layers == 0);
}

TEST_CASE("the search offloads only where nothing fits without") {
  // 13 billion parameters take 2 + 2 or 4 bytes each for weights and gradients, and 12 more for Adam: 78 GB at most,
  // and 234 GB.
  const auto winner = [](const char* gpu, int gpus) {
    return search(training_scenario(fmt::format(R"("model": "gpt3-13b", "global_batch": 8, "gpus": {})", gpus),
                                    fmt::format(R"("nodes": 1, "node": {{"gpu": "{}"}})", gpu)))
        .best.front();
  };
  const FoundPlan alone = winner("h200-sxm", 1);
  CHECK(alone.plan.offload.has(Offloaded::optimizer));
  CHECK(alone.memory.fits);
  CHECK(winner("h200-sxm", 2).plan.offload.empty());
}

TEST_CASE("the search tries each schedule that the trainer has") {
  // With 8 micro-batches on 4 stages of 2 chunks, 1F1B idles for 3/16 of its work, and the others for about a third of
  // that.
  const auto winner = [](const char* trainer) {
    return search(
               training_scenario(
                   fmt::format(
                       R"("global_batch": 8, "sequence_length": 8192, "model": {{"vocab": 1024}}, "gpus": 4, "software": "{}",
                                     "plan": {{"pipeline": 4, "virtual_stages": 2, "schedule": "auto"}})",
                       trainer),
                   R"("nodes": 1)"))
        .best.front()
        .plan.schedule;
  };
  CHECK(winner("pytorch") != PipelineSchedule::one_forward_one_backward);
  CHECK(winner("megatron-core") == PipelineSchedule::one_forward_one_backward);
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
  const Scenario scenario = training_scenario(
      R"("model": "gpt3-175b", "global_batch": 64, "plan": {"base": "auto", "offload": []})", R"("nodes": 1)");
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
