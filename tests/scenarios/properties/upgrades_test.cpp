// Better hardware is never slower. docs/engine.md lists the exceptions, and each is checked here for its cause.
#include <doctest/doctest.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "tests/scenarios/properties/drawn.hpp"

namespace rackcast::property_tests {
namespace {

// A patch of the cluster's keys.
using Upgrade = Json;

Upgrade upgrade_of(const std::string& key, const Json& value) {
  Upgrade upgrade;
  upgrade[Json::json_pointer("/" + key)] = value;
  return upgrade;
}

std::vector<Upgrade> upgrades_of(const Cluster& cluster, double factor) {
  const auto flops = [&](FlopRate rate) { return fmt::format("{} FLOP/s", rate.value * factor); };
  const auto bytes = [&](DataRate rate) { return fmt::format("{} B/s", rate.value * factor); };
  const Gpu& gpu = cluster.node.gpu;
  const Fabric& fabric = cluster.fabric;
  Upgrade arithmetic;
  arithmetic["node"]["gpu"] = {{"fp32", flops(gpu.fp32)},
                               {"bf16", flops(gpu.bf16)},
                               {"fp64", flops(gpu.fp64)},
                               {"fp64_matrix", flops(std::max(gpu.fp64, gpu.fp64_matrix))}};
  std::vector<Upgrade> upgrades{arithmetic,
                                upgrade_of("node/gpu/memory_rate", bytes(gpu.memory_rate)),
                                upgrade_of("node/gpu/memory", gpu.memory.value * factor),
                                upgrade_of("node/gpu/pcie_rate", bytes(gpu.pcie_rate)),
                                upgrade_of("node/scale_up/rate", bytes(cluster.node.scale_up.rate)),
                                upgrade_of("fabric/switch_latency", fabric.technology.switch_latency.value / factor)};
  const auto add = [&](bool room, const std::string& key, const Json& value) {
    if (room) upgrades.push_back(upgrade_of(key, value));
  };
  // Of EFA's NICs, only those of this rate are given the protocol LL128.
  const bool loses_ll128 = fabric.technology.name == "efa" && cluster.node.nic_rate == gigabits_per_second(200);
  add(!loses_ll128, "node/nic_rate", bytes(cluster.node.nic_rate));
  add(fabric.tenant_load > 0, "fabric/tenant_load", fabric.tenant_load / factor);
  add(fabric.oversubscription.front() > 1, "fabric/oversubscription", fabric.oversubscription.front() / 2);
  add(fabric.routing == Routing::ecmp, "fabric/routing", "adaptive");
  add(cluster.stragglers.slow_gpu_speed < 1, "stragglers/slow_gpu_speed", 1);
  add(cluster.stragglers.slow_link_speed < 1, "stragglers/slow_link_speed", 1);
  return upgrades;
}

// Neighbours get the better hardware too, and may then take more of a link. So the job is judged without them.
Seconds time_alone(const Result& result) { return result.sharing ? result.sharing->alone : result.summary.time; }

// Of the time of `before`, the share that the same work takes longer in `after`.
double slowdown(Result before, Result after) {
  measure_alike(std::array{&before, &after});
  return time_alone(after) / time_alone(before) - 1;
}

// Rounding to whole nanoseconds.
constexpr double rounding = 1e-6;

// NCCL chooses by an estimate that knows of no slow link and no collision. Held to its first choice, it is no slower.
bool nccl_chose_worse(const Result& before, const Result& after, Json upgraded) {
  if (!std::holds_alternative<CollectiveResult>(before.outcome)) return false;
  const CollectivePoint& first = std::get<CollectiveResult>(before.outcome).points.front();
  const CollectivePoint& second = std::get<CollectiveResult>(after.outcome).points.front();
  if (first.algorithm == second.algorithm && first.protocol == second.protocol) return false;
  upgraded["workload"].update(
      {{"algorithm", algorithm_name(first.algorithm)}, {"protocol", protocol_name(first.protocol)}});
  return slowdown(before, evaluate_document(upgraded)) <= rounding;
}

// Other hardware may fold a step in another way. Unfolded, it is no slower, but for the jitter of the passes.
bool folding_differs(const Result& before, const Json& document, const Json& upgraded) {
  constexpr double jitter = 1e-3;
  const std::string_view kind = kind_of(before.scenario).name();
  if (kind != "training" && kind != "rl" && kind != "mix") return false;
  const EvaluateOptions unfolded{.every_rank = true};
  return slowdown(evaluate_document(document, unfolded), evaluate_document(upgraded, unfolded)) <= jitter;
}

// On a link that is nearly always full, transfers that meet at other moments leave other gaps. It is busy no longer.
bool full_link_idles_more(const Result& before, const Result& after) {
  const TierLoad* first = busiest_tier(before.summary.tiers);
  const TierLoad* second = busiest_tier(after.summary.tiers);
  if (before.sharing || first == nullptr || second == nullptr || second->mean < 0.9) return false;
  return after.summary.time * second->mean <= before.summary.time * first->mean * (1 + rounding);
}

// A job that ends sooner can let a large one start, which then holds up others.
bool queue_changed_order(const Result& before, const Result& after) {
  if (!std::holds_alternative<QueueOutcome>(before.outcome)) return false;
  const auto order_of = [](const Result& result) {
    const auto& queue = std::get<QueueOutcome>(result.outcome);
    std::vector<std::pair<Seconds, std::size_t>> events;
    for (std::size_t job = 0; job < queue.runs.size(); ++job) {
      events.emplace_back(queue.runs[job].start, 2 * job);
      events.emplace_back(queue.runs[job].end, 2 * job + 1);
    }
    std::ranges::sort(events);
    std::vector<std::size_t> order;
    std::ranges::transform(events, std::back_inserter(order), &std::pair<Seconds, std::size_t>::second);
    return order;
  };
  return order_of(before) != order_of(after);
}

// A request that is ready sooner can shift an iteration, which others then just miss. One client by itself is no
// slower.
bool batches_regrouped(const Result& before, Json document, Json upgraded) {
  if (!std::holds_alternative<ServingOutcome>(before.outcome)) return false;
  document["workload"]["load"] = upgraded["workload"]["load"] = {{"kind", "closed-loop"}, {"concurrency", 1}};
  return slowdown(evaluate_document(document), evaluate_document(upgraded)) <= rounding;
}

TEST_CASE("no workload is slower on better hardware") {
  int upgrades = 0;
  int faster = 0;
  int excused = 0;
  for_each_drawn(6, [&](const Drawn& drawn, Random& random) {
    const Result& before = drawn.result;
    for (const Upgrade& upgrade : upgrades_of(before.scenario.cluster, one_of(random, {1.05, 1.3, 2.0}))) {
      INFO(upgrade.dump());
      Json upgraded = drawn.document;
      upgraded["cluster"].merge_patch(upgrade);
      const Result after = evaluate_document(upgraded);
      const double lost = slowdown(before, after);
      ++upgrades;
      faster += lost < -0.01 ? 1 : 0;
      if (lost <= rounding) continue;
      ++excused;
      const bool has_a_cause = nccl_chose_worse(before, after, upgraded) || queue_changed_order(before, after) ||
                               full_link_idles_more(before, after) ||
                               batches_regrouped(before, drawn.document, upgraded) ||
                               folding_differs(before, drawn.document, upgraded);
      CHECK_MESSAGE(has_a_cause, fmt::format("it is {:.4f}% slower", 100 * lost));
    }
  });
  MESSAGE(fmt::format("of {} upgrades, {} gain over 1% and {} lose time", upgrades, faster, excused));
  if (upgrades < 200) return;  // a few seeds, run again by hand
  CHECK(faster >= upgrades / 20);
  CHECK(excused <= upgrades / 50);
}

TEST_CASE("an RL trainer that waits for its host is no slower with faster arithmetic") {
  Json document = Json::parse(R"({"cluster": {"nodes": 1, "node": {"gpu": {"base": "h100-sxm"}, "gpus": 2}},
      "workload": {"kind": "rl", "responses": 128, "prompt_tokens": 512, "response_tokens": 512, "plan": {"zero": 1},
                   "model": {"layers": 8, "hidden": 1024, "heads": 16, "ffn_hidden": 2048, "vocab": 8192},
                   "software": {"host_speed": 0.2}, "rollout": {"plan": {"tensor": 1}}}})");
  const auto update_time = [&] {
    return std::get<RlOutcome>(evaluate_document(document).outcome).rl.work.learner.update.step_time.value;
  };
  const double before = update_time();
  document["cluster"]["node"]["gpu"]["bf16"] = "2000 TFLOP/s";
  CHECK(update_time() <= before * (1 + rounding));
}

}  // namespace
}  // namespace rackcast::property_tests
