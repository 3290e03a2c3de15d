#include <doctest/doctest.h>

#include "models/training/work/dispatch.hpp"
#include "models/training/work/optimizer.hpp"
#include "tests/models/training/round_job.hpp"

using namespace rackcast;
using namespace rackcast::by_hand;
using namespace rackcast::training;

namespace {

// A micro-batch's residual stream is 1024 x 1024 values of two bytes.
constexpr double stream_bytes = 0x1p21;
constexpr Plan spread_experts{.data = 32, .expert = 32, .shard_group = 32};

TrainingJob expert_job(Dispatcher dispatcher) {
  TrainingJob job = round_job(32);
  job.model.experts = {.count = 64, .active = 8, .ffn_hidden = 512};
  job.software.dispatcher = dispatcher;
  return job;
}

// A host that needs 90 ms for a layer, against which the GPU's time is nothing.
Profile slow_host() {
  Profile profile = round_profile();
  profile.values["software.megatron-core.layer_host_time"] = 90'000;
  return profile;
}

}  // namespace

TEST_CASE("a token visits fewer nodes than experts, and fewer still when its groups are limited") {
  layers::Routed routed{.count = 256, .active = 8};
  // 8 (1 - (7/8)^8)
  CHECK(parts_visited(routed, 8) == near(5.25113, 1e-5));
  routed.groups = 8;
  routed.visited_groups = 4;
  // 4 (1 - (3/4)^8)
  CHECK(parts_visited(routed, 8) == near(3.59955, 1e-5));
  // A half holds j of the 4 chosen groups in 1, 16, 36 and 16 of 70 draws, and is then missed (1 - j/4)^8 of the time.
  CHECK(parts_visited(routed, 2) == near(2 * (1 - (1 + 16 * 0.1001129 + 36 * 0.00390625 + 16 * 0.0000153) / 70), 1e-6));
}

TEST_CASE("an all-to-all sends a copy for each expert, and the libraries one for each rank and node") {
  const std::vector<Exchange> plain = Planned(expert_job(Dispatcher::alltoall), spread_experts).exchanges(Axis::expert);
  REQUIRE(plain.size() == 2);
  CHECK(plain[0].call.size.value == 8 * stream_bytes);
  CHECK(plain[0].call.remote_share == 1);

  // 32 (1 - (31/32)^8) = 7.1776 ranks, on 4 (1 - (3/4)^8) = 3.5995 nodes.
  const Exchange deepep = Planned(expert_job(Dispatcher::deepep), spread_experts).exchanges(Axis::expert).front();
  CHECK(deepep.call.size.value == near(7.1776 * stream_bytes, 1e-4));
  CHECK(deepep.call.remote_share == near(3.5995 / 7.1776, 1e-4));
  CHECK(deepep.least.value == near(7.1776 * stream_bytes / (20 * 19e9), 1e-4));

  const Exchange hybridep = Planned(expert_job(Dispatcher::hybridep), spread_experts).exchanges(Axis::expert).front();
  CHECK(hybridep.least.value == near(7.1776 * stream_bytes / (32 * 17e9), 1e-4));
}

TEST_CASE("a paired pass runs both exchanges beside its kernels, which lose the dispatcher's multiprocessors") {
  Plan plan = spread_experts;
  plan.overlap_experts = true;
  const Planned planned(expert_job(Dispatcher::hybridep), plan);
  int hidden = 0;
  for (const Segment& segment : planned.layer_work({Phase::backward, true})) {
    if (!segment.exchange) continue;
    CHECK(segment.overlapped);
    // 32 of 128 are taken.
    CHECK(segment.slowdown == near(1.0 / 3));
    ++hidden;
  }
  CHECK(hidden == 2);
  CHECK(planned.layer_part(Part::attention, {Phase::backward, true}).value ==
        near(planned.layer_part(Part::attention, {Phase::backward}).value));
}

TEST_CASE("under a trained router every rank waits for the busiest") {
  TrainingJob job = expert_job(Dispatcher::alltoall);
  job.expert_routing = ExpertRouting::learned;
  Profile profile = round_profile();
  profile.values["kernels.router_skew"] = 0.4;
  // A rank's two experts have a spread of 0.4 / sqrt(2), and the largest of 32 normal draws is 2.07 on average.
  CHECK(Planned(job, spread_experts, profile).exchanges(Axis::expert).front().call.size.value ==
        near(8 * stream_bytes * (1 + 0.2828 * 2.07), 0.005));
}

TEST_CASE("all-to-all context ranks exchange queries, keys and values, and then the output") {
  const Planned planned(round_job(4),
                        {.context = 4, .shard_group = 4, .context_exchange = ContextExchange::all_to_all});
  const std::vector<Exchange> exchanges = planned.exchanges(Axis::context);
  REQUIRE(exchanges.size() == 2);
  CHECK(exchanges[0].call.operation == Operation::all_to_all);
  CHECK(exchanges[0].call.size.value == 3 * stream_bytes / 4);
  CHECK(exchanges[1].call.size.value == stream_bytes / 4);
}

TEST_CASE("pipeline-first puts a replica's stages side by side") {
  const Plan plan{.tensor = 2, .pipeline = 2, .data = 2, .rank_order = RankOrder::pipeline_first};
  CHECK(on_gpus(plan, {0, 1, 2, 3, 4, 5, 6, 7}) == Group{0, 1, 4, 5, 2, 3, 6, 7});
  CHECK(stage_stride(plan) == 2);
}

TEST_CASE("a layer waits for its host, less under graphs of layers, and not at all under one of the step") {
  TrainingJob job = round_job(1);
  const auto forward_time = [&] { return least_time(Planned(job, {}, slow_host()).layer_work()).value; };
  // Forward is two fifths of the host's time.
  CHECK(forward_time() == near(0.036, 1e-3));
  job.software.host_speed = 0.5;
  CHECK(forward_time() == near(0.072, 1e-3));
  job.software.cuda_graphs = CudaGraphs::layers;
  CHECK(forward_time() == near(0.0072, 1e-3));
  job.software.cuda_graphs = CudaGraphs::step;
  CHECK(Planned(job, {}, slow_host()).layer_part(Part::host).value == 0);
}

TEST_CASE("offloaded activations hold a layer up for as long as their copy outlasts it") {
  TrainingJob job = round_job(1);
  job.software.cuda_graphs = CudaGraphs::step;
  // 18 MiB at 0.87 of 64 GB/s take 339 us, and the layer's 28 GFLOP far less.
  const Planned planned(job, {.offload = {Offloaded::activations}});
  CHECK(least_time(planned.layer_work()).value == near(18 * 0x1p20 / (0.87 * 64e9)));
}

TEST_CASE("an offloaded optimizer copies gradients out and weights in, and updates them on the host") {
  const Planned planned(round_job(1), {.offload = {Offloaded::optimizer}});
  const PartTimes times = optimizer_step(planned.setup, planned.step.share, planned.step.layout.whole);
  CHECK(times[Part::offload].value == near(round_job_weights * (4 / (0.87 * 64e9) + 1.5e-9)));
}

TEST_CASE("Muon's products take at least their operations at the datasheet's rate") {
  TrainingJob job = round_job(1);
  job.software.optimizer = Optimizer::muon;
  const Planned planned(job, {});
  // 5 (4 m² n + 2 m³) with m = 1024: four square matrices and two of n = 4096, in each of 8 layers.
  const double operations = 8 * 5 * (4 * 6 + 2 * 18) * 0x1p30;
  const double time =
      optimizer_step(planned.setup, planned.step.share, planned.step.layout.whole)[Part::optimizer].value;
  CHECK(time > operations / 1e15);
  // Matrices this small leave most of the GPU idle, but not nine tenths.
  CHECK(time < 10 * operations / 1e15);
}
