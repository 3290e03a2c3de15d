#include "models/training/span/span.hpp"

#include <doctest/doctest.h>

#include <numeric>

#include "models/training/span/dealing.hpp"
#include "tests/models/training/round_job.hpp"

namespace rackcast::by_hand {
namespace {

// 24 layers that are large enough for the GPUs, and not their host, to set the pace.
TrainingJob wide_job(int gpus, std::int64_t batch) {
  TrainingJob job = round_job(gpus);
  job.model.layers = 24;
  job.model.hidden = 4096;
  job.model.heads = job.model.kv_heads = 32;
  job.model.ffn_hidden = 16'384;
  job.sequence_length = 4096;
  job.global_batch = batch;
  return job;
}

Node round_node(int gpus, double speed = 1, Bytes memory = gibibytes(800)) {
  Node node = round_cluster(1, gpus).node;
  node.gpu.scale_arithmetic(speed);
  node.gpu.memory_rate *= speed;
  node.gpu.memory = memory;
  return node;
}

NodesByKind kinds_of(const std::vector<Node>& kinds, int nodes_each = 1) {
  Machine machine{.fabric = round_cluster(1).fabric};
  for (const Node& node : kinds) machine.groups.push_back({"", nodes_each, node});
  const auto hardware = build_hardware(machine, round_profile());
  NodesByKind all;
  for (int kind = 0; kind < std::ssize(kinds); ++kind) {
    std::vector<int> nodes(nodes_each);
    std::iota(nodes.begin(), nodes.end(), kind * nodes_each);
    all.push_back(std::make_shared<const Allocation>(hardware, nodes));
  }
  return all;
}

SpannedPlan on_two_stages(const std::vector<Node>& kinds, const std::vector<int>& layers = {}) {
  return simulate_spanning(wide_job(2, 256), {.pipeline = 2}, {.layers = layers}, kinds_of(kinds), round_profile(), {});
}

}  // namespace

TEST_CASE("span: each layer goes to the stage that would end first") {
  using training::deal_by_speed;
  const std::vector none{0, 0};
  const std::vector all{8, 8};
  const std::vector<training::StageCost> costs{{{1}}, {{3}}};
  CHECK(deal_by_speed(costs, 8, none, all) == std::vector{6, 2});
  CHECK(deal_by_speed(costs, 8, none, std::vector{5, 8}) == std::vector{5, 3});
  CHECK(deal_by_speed(costs, 8, none, std::vector{5, 2}).empty());
  // A head of 4 s on the quick stage: 4 + 5 = 3 x 3.
  const std::vector<training::StageCost> with_head{{{3}}, {{1}, {4}}};
  CHECK(deal_by_speed(with_head, 8, none, all) == std::vector{3, 5});
}

TEST_CASE("span: two equal kinds give the answer of one cluster") {
  Cluster whole = round_cluster(4, 8);
  whole.node = round_node(8);
  const TrainingJob job = wide_job(32, 64);
  for (const Plan& plan :
       {Plan{.tensor = 2, .pipeline = 2, .data = 8, .zero = 1, .shard_group = 8, .overlap_data = true},
        Plan{.tensor = 4, .pipeline = 4, .virtual_stages = 2, .data = 2, .shard_group = 2}}) {
    const TrainingResult one = simulate_training(job, plan, whole, round_profile(), {});
    const SpannedPlan two =
        simulate_spanning(job, plan, {}, kinds_of({whole.node, whole.node}, 2), round_profile(), {});
    CHECK(two.shares[0].layers == 12);
    CHECK(two.found.step_time.value == near(one.step_time.value, 1e-4));
    CHECK(two.found.memory.peak().value == near(one.memory.peak().value));
    CHECK(two.found.mfu == near(one.mfu, 1e-4));
  }
}

TEST_CASE("span: a kind at a third of the speed gets a third as many layers") {
  const double both_quick = on_two_stages({round_node(1), round_node(1)}).found.step_time.value;
  const std::vector unlike{round_node(1), round_node(1, 1.0 / 3)};
  const SpannedPlan dealt = on_two_stages(unlike);
  CHECK(dealt.deal.layers == std::vector{18, 6});
  // A stage takes 12 quick layers' time where both are quick, 18 where dealt, and 12 x 3 where cut in half.
  CHECK(dealt.found.step_time.value / both_quick == near(1.5, 0.03));
  CHECK(on_two_stages(unlike, {12, 12}).found.step_time.value / both_quick == near(3, 0.05));
}

TEST_CASE("span: a quick kind gets only the layers that its memory holds") {
  const Node slow = round_node(1, 1.0 / 3);
  // Room for the 14 layers of this deal, and a little more: one layer's weights and optimizer alone take 3 GB.
  const Bytes needed = on_two_stages({round_node(1), slow}, {14, 10}).shares[0].memory.peak();
  const SpannedPlan held = on_two_stages({round_node(1, 1, (needed + gibibytes(2.5)) / 0.94), slow});
  CHECK(held.deal.layers == std::vector{14, 10});
  CHECK(held.found.memory.fits);
  // Where no deal fits, it is the one by speed.
  const SpannedPlan over = on_two_stages({round_node(1, 1, gibibytes(16)), round_node(1, 1.0 / 3, gibibytes(16))});
  CHECK(over.deal.layers == std::vector{18, 6});
  CHECK_FALSE(over.found.memory.fits);
}

TEST_CASE("span: folded stages on unlike nodes agree with every rank") {
  Node small = round_node(4, 0.5);
  small.nics = 1;
  const NodesByKind nodes = kinds_of({round_node(8), small}, 2);
  const Plan plan{.tensor = 2, .pipeline = 3, .data = 4, .zero = 1, .shard_group = 4};
  const auto time = [&](bool every_rank) {
    return simulate_spanning(wide_job(24, 48), plan, {}, nodes, round_profile(), {.every_rank = every_rank})
        .found.step_time.value;
  };
  CHECK(time(false) == near(time(true), 0.02));
}

TEST_CASE("span: a further kind never makes the searched answer slower") {
  const std::vector kinds{round_node(2), round_node(2, 0.5), round_node(2, 0.01)};
  const NodesByKind all = kinds_of(kinds);
  std::vector<SpannedPlan> best;
  for (int count = 1; count <= 3; ++count) {
    best.push_back(search_spanning(wide_job(2 * count, 64), PlanRequest::whole_search(), {},
                                   {all.begin(), all.begin() + count}, round_profile(), {},
                                   {.range = {.idle_gpus = true}})
                       .best.front());
  }
  // Half as much again in arithmetic, less the pipeline's bubble.
  const double gain = best[0].found.step_time / best[1].found.step_time;
  CHECK(gain > 1.35);
  CHECK(gain < 1.52);
  // One layer on the third kind would take as long as 100 on the first.
  CHECK(best[2].found.step_time <= best[1].found.step_time);
  for (const KindShare& share : best[2].shares) CHECK((share.kind < 2 || share.layers == 0));
}

TEST_CASE("span: across a thin link, no bound of the search exceeds a plan's time") {
  Cluster cluster = round_cluster(4, 2);
  cluster.fabric.sites = {2, microseconds(500), gigabytes_per_second(0.2)};
  TrainingJob job = round_job(8);
  job.model.layers = 4;
  PlanRequest request = PlanRequest::whole_search();
  request.micro_batch = {request.micro_batch.stated, 1};
  const PlanSearch all = search_plans(job, request, cluster, round_profile(), {}, {.exhaustive = true});
  CHECK(all.simulated > 50);
  CHECK(all.highest_bound <= 1);
  CHECK(search_plans(job, request, cluster, round_profile(), {}).best.front().plan == all.best.front().plan);
}

}  // namespace rackcast::by_hand
