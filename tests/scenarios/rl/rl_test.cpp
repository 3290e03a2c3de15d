#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "scenarios/study/evaluate.hpp"
#include "scenarios/study/result_json.hpp"
#include "scenarios/study/search/plans.hpp"
#include "tests/reading.hpp"

namespace rackcast {
namespace {

// `patch` changes Llama 3.1 8B on two nodes of eight H100, which both sides share.
Scenario rl_scenario(const std::string& patch) {
  Json document = parse_json(R"({"cluster": {"nodes": 2, "node": {"gpu": "h100-sxm"}}, "workload": {"kind": "rl",
      "model": "llama-3.1-8b", "plan": {"zero": 1, "recompute": "full"}, "responses": 256, "train_batch": 128,
      "prompt_tokens": 128, "response_tokens": 896, "max_tokens": 4096, "rollout": {"plan": {"tensor": 1}}}})",
                             "");
  document.merge_patch(parse_json(patch, ""));
  return read_scenario(document);
}

// With every parameter at its prior.
RlResult rl_with(const std::string& keys, const std::string& cluster = "") {
  const Scenario scenario = rl_scenario(R"({"workload": {)" + keys + R"(}, "cluster": {)" + cluster + "}}");
  return std::get<RlOutcome>(evaluate(scenario, Profile{}).outcome).rl;
}

double phase_seconds(const RlResult& rl, RlPhase phase) { return rl.step.phases[phase].value; }

TEST_CASE("rl: on shared GPUs the phases add up, and none beats its hardware") {
  const RlResult rl = rl_with("");
  CHECK(rl.step.time().value == reading::near(rl.step.phases.total().value));
  CHECK(rl.step.binding == RlPhase::rollout);
  // The longest response reads 15 GB of weights for each of its 3,968 tokens, at 3.35 TB/s at best.
  CHECK(rl.work.rollout.longest == 3968);
  CHECK(phase_seconds(rl, RlPhase::rollout) > 3968 * 15e9 / 3.35e12);
  // 262,144 tokens take 15 GFLOP each in a forward pass, on 16 GPUs of 989 TFLOP/s. A recomputed update is four such.
  const double forward = 262'144 * 15e9 / (16 * 989e12);
  CHECK(rl.work.learner.forward.value > forward);
  CHECK(rl.work.learner.forward.value < 3 * forward);
  CHECK(phase_seconds(rl, RlPhase::update) > 4 * forward);
  // The trainer's 16.06 GB of weights return at 12 GB/s, with at least a sixteenth of Adam's 12 bytes a parameter.
  const double optimizer = rl.work.learner.update.memory.optimizer.value;
  CHECK(optimizer >= 8.03e9 * 12 / 16);
  CHECK(phase_seconds(rl, RlPhase::reload) == reading::near((16.06e9 + optimizer) / 12e9, 0.01));
}

TEST_CASE("rl: the tail of lengths keeps the rollout waiting, and more GPUs hardly shorten it") {
  const RlResult spread = rl_with(""), even = rl_with(R"("response_spread": 0)");
  CHECK(even.tail.value == 0);
  CHECK(phase_seconds(spread, RlPhase::rollout) - spread.tail.value ==
        reading::near(phase_seconds(even, RlPhase::rollout)));
  // Time goes by the longest response, 3,968 tokens against 896. Its lonely last tokens come a little quicker.
  CHECK(spread.work.rollout.time / even.work.rollout.time < 3968.0 / 896);
  CHECK(spread.work.rollout.time / even.work.rollout.time > 0.8 * 3968 / 896);
  CHECK(rl_with("", R"("nodes": 4)").work.rollout.time / spread.work.rollout.time > 0.9);
}

TEST_CASE("rl: split GPUs overlap the two sides only on stale weights") {
  const RlResult in_turn = rl_with(R"("rollout": {"gpus": 8, "staleness": 0})");
  const RlResult stale = rl_with(R"("rollout": {"gpus": 8})");
  const RlPhases& phases = in_turn.step.phases;
  CHECK(phases[RlPhase::reload].value == 0);
  CHECK(in_turn.step.time().value == reading::near(phases.total().value));
  CHECK(stale.step.time().value ==
        reading::near((std::max(phases.rollout_side(), phases.trainer_side()) + phases[RlPhase::weight_sync]).value));
  // Four steps' responses share one tail.
  CHECK(phase_seconds(rl_with(R"("rollout": {"gpus": 8, "staleness": 4})"), RlPhase::rollout) <
        phases[RlPhase::rollout].value / 2);
  const RlResult starved = rl_with(R"("responses": 1024, "rollout": {"gpus": 14, "staleness": 4})");
  CHECK(starved.step.binding == RlPhase::update);
  CHECK(starved.step.critical[RlPhase::rollout].value == 0);
}

TEST_CASE("rl: weights cross the fabric at its rate") {
  // 16.06 GB through one NIC of 12.5 GB/s, of which NCCL reaches most.
  const std::string thin = R"("node": {"nics": 1, "nic_rate": "100 Gb/s"})";
  const WeightSync sync = rl_with(R"("rollout": {"gpus": 8})", thin).work.sync;
  CHECK(sync.broadcast.value > 16.06 / 12.5);
  CHECK(sync.broadcast.value < 16.06 / 12.5 * 1.3);
  CHECK(sync.gather.value == 0);  // every rank holds the whole model
  CHECK(sync.tensors == 32 * 9);  // seven matrices and two norms a layer
  // Under two stages, each of a node's eight ranks fetches the other half through that NIC.
  CHECK(rl_with(R"("plan": {"pipeline": 2})", thin).work.sync.gather.value > 8 * 8.03 / 12.5);
}

TEST_CASE("rl: the reference, the rewards and the server's keys change their own phases") {
  const RlResult usual = rl_with("");
  // One pass of two is left, and the weights are not swapped three times at 12 GB/s.
  CHECK(phase_seconds(rl_with(R"("reference": false)"), RlPhase::log_probs) ==
        reading::near((phase_seconds(usual, RlPhase::log_probs) - 3 * 16.06 / 12) / 2, 0.01));
  CHECK(phase_seconds(rl_with(R"("reward_time": "1 min")"), RlPhase::rewards) == 60);
  CHECK(rl_with(R"("rollout": {"precision": "fp8"})").work.rollout.time < usual.work.rollout.time);
  CHECK(rl_with(R"("rollout": {"software": {"max_batch": 1}})").work.rollout.time > usual.work.rollout.time * 3);
  CHECK(
      rl_with(R"("responses": 2048, "rollout": {"software": {"memory_utilization": 0.25}})").work.rollout.preemptions >
      0);
}

TEST_CASE("rl: a searched split is the best of the stated ones, and reads back") {
  const std::string start =
      R"({"cluster": {"nodes": 4}, "workload": {"responses": 2048, "rollout": {"staleness": 2, "gpus": )";
  double best = 1e9;
  for (const char* gpus : {"8", "16", "24"})
    best = std::min(best, evaluate(rl_scenario(start + gpus + "}}}")).summary.time.value);
  const Result found = evaluate(rl_scenario(start + "\"auto\"}}}"));
  CHECK(found.summary.time.value == best);
  CHECK(evaluate(read_scenario(scenario_json(found.scenario))).summary.time.value == best);
}

TEST_CASE("rl: searched plans fit, beat the stated ones, and read back") {
  const Scenario open = rl_scenario(R"({"workload": {"plan": "auto", "rollout": {"plan": "auto"}}})");
  const PlanRanking ranking = rank_plans(open, 2);
  REQUIRE(ranking.results.size() == 2);
  const Result& best = ranking.results.front();
  CHECK(best.summary.fits);
  CHECK(best.summary.time <= ranking.results.back().summary.time);
  CHECK(best.summary.time < evaluate(rl_scenario("{}")).summary.time);
  CHECK(evaluate(read_scenario(scenario_json(best.scenario))).summary.time.value == best.summary.time.value);
}

TEST_CASE("rl: a job that cannot run is refused by its own key") {
  CHECK_REFUSED(rl_with(R"("rollout": {"gpus": 16})"), "leaves the trainer none");
  CHECK_REFUSED(rl_with(R"("max_tokens": 1000)"), "already make 1024 tokens");
  CHECK_REFUSED(rl_with(R"("train_batch": 512)"), "only 256 responses");
  CHECK_REFUSED(rl_with(R"("rollout": {"plan": {"tensor": 3}})"), "workload.rollout.plan.tensor");
  CHECK_REFUSED(rl_with(R"("rollout": {"gpus": 2, "plan": {"tensor": 4}})"), "the rollout has 2");
  CHECK_REFUSED(rl_with(R"("model": "llama-3.1-405b", "rollout": {"gpus": 8, "plan": "auto"})"), "no plan fits");
  CHECK_FALSE(rl_with(R"("model": "llama-3.1-70b")").fits());
}

}  // namespace
}  // namespace rackcast
