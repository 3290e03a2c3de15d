// Holds every shortcut of the folded step against the simulation of every rank.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "scenarios/study/evaluate.hpp"
#include "sim/random.hpp"
#include "tests/scenarios/training/trained.hpp"

namespace rackcast::training_tests {
namespace {

enum class Wiring { non_blocking, any, hashed_and_scattered, with_stragglers };

template <class T>
T one_of(Random& random, std::initializer_list<T> values) {
  return std::data(values)[random.below(values.size())];
}

// Dense, FSDP, expert and context-parallel jobs take turns.
std::string random_job(Random& random, int kind, int gpus) {
  const int context = kind == 3 ? one_of(random, {2, 4}) : 1;
  int tensor = 0;
  int pipeline = 0;
  do {
    tensor = one_of(random, {1, 2, 4, 8});
    pipeline = one_of(random, {1, 2, 4, 8});
  } while (gpus % (tensor * pipeline * context) != 0);
  const int data = gpus / (tensor * pipeline * context);
  const int hidden = one_of(random, {2048, 4096, 8192});
  const int micro_batch = one_of(random, {1, 2});
  const int batch = data * micro_batch * pipeline * one_of(random, {1, 2, 4, 6});
  const char* software = one_of(random, {"megatron-core", "megatron-core", "pytorch", "megatron-deepspeed"});
  const int virtual_stages = pipeline > 1 ? one_of(random, {1, 1, 2}) : 1;
  const int expert = kind == 2 ? std::min(data, one_of(random, {2, 4, 8, 16})) : 1;
  const int zero = kind == 1 ? 3 : one_of(random, {0, 1, 1, 2});
  const char* recompute = one_of(random, {"none", "full"});
  const std::string experts =
      kind == 2 ? fmt::format(R"(, "experts": {{"count": 16, "active": 2, "ffn_hidden": {}}})", hidden) : "";
  return fmt::format(
      R"("model": {{"hidden": {}, "heads": {}, "ffn_hidden": {}{}}}, "global_batch": {}, "software": "{}",
      "plan": {{"tensor": {}, "context": {}, "pipeline": {}, "virtual_stages": {}, "expert": {}, "micro_batch": {},
      "zero": {}, "recompute": "{}", "overlap_data": {}}})",
      hidden, hidden / 128, 4 * hidden, experts, batch, software, tensor, context, pipeline, virtual_stages, expert,
      micro_batch, zero, recompute, random.uniform() < 0.7);
}

std::string random_cluster(Random& random, Wiring wiring, int gpus) {
  const int node_gpus = one_of(random, {4, 8, 8});
  std::string plain = fmt::format(R"("gpus": {}, "node": {{"gpus": {}}})", gpus, node_gpus);
  if (wiring == Wiring::non_blocking) return plain;
  if (wiring == Wiring::with_stragglers) {
    return plain +
           fmt::format(R"(, "stragglers": {{"speed_spread": 0.02, "slow_gpu_speed": {}}})", one_of(random, {1.0, 0.7}));
  }
  const bool hashed = wiring == Wiring::hashed_and_scattered;
  const int nics = one_of(random, {1, 2, node_gpus});
  const int rate = one_of(random, {100, 200, 400});
  const int oversubscription = one_of(random, {1, 2, 4});
  const int ports = one_of(random, {16, 32, 64});
  const bool rails = random.uniform() < 0.5;
  const char* technology = hashed ? "roce" : one_of(random, {"infiniband", "roce"});
  return fmt::format(
      R"("gpus": {}, "node": {{"gpus": {}, "nics": {}, "nic_rate": "{} Gb/s"}}, "placement": "{}",
      "fabric": {{"technology": "{}", "oversubscription": {}, "switch_ports": {}, "rail_optimized": {}}})",
      gpus, node_gpus, nics, rate, hashed ? "scattered" : "packed", technology, oversubscription, ports, rails);
}

// The largest share by which a warning says that folding may be off; 0 without one.
double admitted_error(const TrainingResult& folded) {
  constexpr std::string_view lead = "may be up to ";
  double most = 0;
  for (const std::string& text : folded.warnings) {
    const std::size_t at = text.find(lead);
    if (at != std::string::npos) most = std::max(most, std::stod(text.substr(at + lead.size())) / 100);
  }
  return most;
}

void check_folding(Wiring wiring, double tolerance) {
  constexpr int scenarios = 48;
  double worst = 0;
  int warned = 0;
  for (int number = 0; number < scenarios; ++number) {
    Random random(mix(static_cast<std::uint64_t>(wiring), number));
    const int gpus = one_of(random, {16, 32, 64, 128, 256});
    const std::string job = random_job(random, number % 4, gpus);
    const std::string cluster = random_cluster(random, wiring, gpus);
    INFO(job, cluster);
    const Scenario scenario = training_scenario(job, cluster);
    const TrainingResult folded = train(scenario);
    const Seconds reference = train(scenario, true).step_time;
    const double apart = std::abs(folded.step_time / reference - 1);
    if (const double admitted = admitted_error(folded); admitted > 0 && wiring == Wiring::hashed_and_scattered) {
      ++warned;
      CHECK(std::abs(reference / folded.step_time - 1) <= std::max(tolerance, admitted));
    } else {
      CHECK(apart <= tolerance);
      worst = std::max(worst, apart);
    }
    double sum = 0;
    for (const StepPart& each : folded.breakdown) sum += each.time.value;
    CHECK(sum == doctest::Approx(folded.step_time.value).epsilon(1e-9));
    CHECK(train(scenario).step_time == folded.step_time);
  }
  MESSAGE(fmt::format("at most {:.2f}% apart; {} of {} carry a warning", 100 * worst, warned, scenarios));
  CHECK(warned <= scenarios / 4);
}

TEST_CASE("folding is within 0.5% on non-blocking fabrics") { check_folding(Wiring::non_blocking, 0.005); }
TEST_CASE("folding is within 3% on slow and oversubscribed fabrics") { check_folding(Wiring::any, 0.03); }
TEST_CASE("folding is within 3%, or within what it warns of, under ECMP and scattered placement") {
  check_folding(Wiring::hashed_and_scattered, 0.03);
}
TEST_CASE("folding follows gradients that wait behind the layers' traffic on NVLink") {
  const Scenario scenario = training_scenario(R"("model": "llama-3.1-8b", "sequence_length": 4096, "global_batch": 48,
    "software": "pytorch", "plan": {"tensor": 2, "context": 2, "zero": 0, "recompute": "full"})",
                                              R"("nodes": 8)");
  CHECK(std::abs(train(scenario).step_time / train(scenario, true).step_time - 1) <= 0.005);
}

TEST_CASE("kernels slow a gather alike whether or not the groups that share its NIC are folded") {
  const Scenario scenario = training_scenario(R"("global_batch": 2, "software": "pytorch",
    "plan": {"tensor": 8, "context": 2, "micro_batch": 2, "zero": 1, "recompute": "full"})",
                                              R"("nodes": 2, "node": {"nics": 1, "nic_rate": "200 Gb/s"})");
  CHECK(std::abs(train(scenario).step_time / train(scenario, true).step_time - 1) <= 0.005);
}

// The job on half of a cluster, scattered among another job and a collective.
Scenario among_neighbours(Random& random, int number) {
  const int gpus = one_of(random, {32, 64});
  const std::string cluster = random_cluster(random, Wiring::any, 2 * gpus);
  const auto job_on = [&](int kind, int own) {
    return scenario_json(
        training_scenario(random_job(random, kind, own) + fmt::format(R"(, "gpus": {})", own), cluster));
  };
  Json document = job_on(number % 4, gpus);
  document["cluster"]["placement"] = "scattered";
  document["cluster"]["fabric"]["nics_per_leaf"] = 4;
  document["neighbours"][0]["workload"] = job_on(random.below(4), gpus / 2)["workload"];
  document["neighbours"][1]["workload"] = {{"kind", "collective"},
                                           {"operation", one_of(random, {"all_reduce", "all_to_all"})},
                                           {"sizes", {"64 MiB"}},
                                           {"gpus", gpus / 2}};
  return read_scenario(document);
}

TEST_CASE("folding is within 3%, or warns, among neighbours") {
  constexpr int scenarios = 24;
  double worst = 0;
  int warned = 0;
  int slowed = 0;
  for (int number = 0; number < scenarios; ++number) {
    Random random(mix(0xbea7, number));
    const Scenario scenario = among_neighbours(random, number);
    const Result folded = evaluate(scenario);
    const double apart = std::abs(folded.summary.time / evaluate(scenario, {.every_rank = true}).summary.time - 1);
    const bool warns = std::ranges::any_of(
        folded.warnings, [](const std::string& text) { return text.find("--every-rank") != std::string::npos; });
    INFO(number, ": ", scenario_json(scenario).dump());
    CHECK((warns || apart <= 0.03));
    if (!warns) worst = std::max(worst, apart);
    warned += warns ? 1 : 0;
    slowed += folded.summary.time > folded.sharing.value().alone * 1.03 ? 1 : 0;
  }
  MESSAGE(fmt::format("at most {:.2f}% apart; of {}, {} carry a warning and {} lose over 3% to the neighbours",
                      100 * worst, scenarios, warned, slowed));
  CHECK(warned <= scenarios / 4);
  CHECK(slowed >= scenarios / 3);
}

TEST_CASE("folding is within 3% with stragglers") { check_folding(Wiring::with_stragglers, 0.03); }

}  // namespace
}  // namespace rackcast::training_tests
