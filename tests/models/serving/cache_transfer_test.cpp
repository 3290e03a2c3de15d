#include "models/serving/serving.hpp"
#include "tests/models/round_machine.hpp"

namespace rackcast::by_hand {
namespace {

// A token's keys and values are 25 layers x 2 x 8 heads x 128 x 2 bytes, so a prompt's cache is 102.4 MB: 2,048 us at
// 50 GB/s, after a send's 14 us. Every prefill replica gets one request at the start.
ServingJob split_job(int prefill, int decode) {
  ServingJob job{.gpus = prefill + decode, .input_tokens = 1000, .output_tokens = 10};
  job.model.layers = 25;
  job.model.hidden = 1024;
  job.model.heads = job.model.kv_heads = 8;
  job.model.head_dim = 128;
  job.model.ffn_hidden = 4096;
  job.model.vocab = 1024;
  job.load = {.kind = LoadKind::static_batch, .concurrency = prefill};
  job.plan = {.tensor = 1, .pipeline = 1, .expert = 1, .replicas = prefill + decode, .prefill_replicas = prefill};
  return job;
}

TEST_CASE("a cache shares the uplink with a neighbour's flow, and its first token comes as much later") {
  const auto hardware = two_thin_leaves();
  const auto serve = [&](const Surroundings& surroundings) {
    return simulate_serving(split_job(1, 1), Allocation(hardware, {0, 4}), round_profile(), {}, surroundings);
  };
  const ServingResult alone = serve({});
  CHECK(alone.cache_transfer.value == near_us(14 + 2048));
  const ServingResult crowded = serve(beside_flow(hardware, 1, 5));
  CHECK(crowded.cache_transfer.value == near_us(14 + 2 * 2048));
  CHECK((crowded.ttft.mean - alone.ttft.mean).value == near_us(2048));
  CHECK(crowded.tpot.mean.value == near(alone.tpot.mean.value));
  // Neither a flow the other way nor one under a leaf has a link in common with it.
  CHECK(serve(beside_flow(hardware, 5, 1)).cache_transfer.value == near_us(14 + 2048));
  CHECK(serve(beside_flow(hardware, 1, 2)).cache_transfer.value == near_us(14 + 2048));
}

TEST_CASE("each cache takes the path between its own two replicas") {
  // Node 0 sends to node 4, beside the neighbour, and node 6 to node 7, alone under their leaf.
  const auto hardware = two_thin_leaves();
  const ServingResult result = simulate_serving(split_job(2, 2), Allocation(hardware, {0, 6, 4, 7}), round_profile(),
                                                {}, beside_flow(hardware, 1, 5));
  CHECK(result.cache_transfer.value == near_us(14 + (4096 + 2048) / 2.0));
}

TEST_CASE("two caches for one replica share its NIC") {
  const auto hardware = two_thin_leaves();
  const auto mean_time = [&](const Surroundings& surroundings) {
    return simulate_serving(split_job(2, 1), Allocation(hardware, {0, 1, 2}), round_profile(), {}, surroundings)
        .cache_transfer.value;
  };
  // As transfers, both run at half the rate.
  CHECK(mean_time({.network = make_rates_model}) == near_us(14 + 4096));
  // The estimate fixes a cache's time as it leaves, so the first is not slowed by the second.
  CHECK(mean_time({}) == near_us(14 + (2048 + 4096) / 2.0));
}

TEST_CASE("a replica's GPUs send their shares of a cache side by side") {
  // Four GPUs each hold two heads, and have a NIC each.
  ServingJob job = split_job(1, 1);
  job.gpus = 8;
  job.plan.tensor = 4;
  const Allocation nodes = alone_on(round_cluster(2, 4), round_profile(), 1);
  CHECK(simulate_serving(job, nodes, round_profile(), {}).cache_transfer.value == near_us(14 + 512));
  CHECK(simulate_serving(job, nodes, round_profile(), {}, {.network = make_rates_model}).cache_transfer.value ==
        near_us(14 + 512));
}

}  // namespace
}  // namespace rackcast::by_hand
