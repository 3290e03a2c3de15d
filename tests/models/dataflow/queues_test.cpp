#include "models/dataflow/dataflow.hpp"
#include "tests/models/round_machine.hpp"

namespace rackcast::by_hand {
namespace {

QueueStep step_of(std::size_t station, Seconds item_time, std::int64_t servers = 1) {
  return {
      .station = station, .servers = servers, .batch_time = [item_time](double items) { return item_time * items; }};
}

TEST_CASE("the capacity is that of the fullest station, or of a step that may hold few of its servers") {
  // 1 + 3 ms on 8 cores allow 2,000 items a second; 3 ms on 3 of them, 1,000.
  QueueNetwork network{{{"cores", 8}}, {step_of(0, milliseconds(1), 8), step_of(0, milliseconds(3), 8)}};
  CHECK(network.capacity() == near(2000));
  network.steps[1].servers = 3;
  CHECK(network.capacity() == near(1000));
  CHECK(simulate_queues(network, std::nullopt, 1).items_per_s == near(1000, 0.001));
}

TEST_CASE("a link's latency delays an item without holding the link") {
  // At half of the capacity an M/D/1 queue waits 0.5 / (2 x 0.5) of its 10 ms. Then come the 10 ms, and the 100.
  QueueStep link = step_of(0, milliseconds(10));
  link.delay = milliseconds(100);
  const QueueRun run = simulate_queues({{{"link"}}, {link}}, 50, 1);
  CHECK(run.steps[0].waiting.value == near(0.005, 0.03));
  CHECK(run.steps[0].busy_servers == near(0.5, 0.01));
  CHECK(run.latency.mean.value == near(0.115, 0.002));
}

TEST_CASE("items on very many servers travel in parcels, and keep up just below the capacity") {
  // Each item takes 1 + 3 ms of a server, so the capacity is 2.5 million a second; at 95% of it, so many servers hardly
  // queue.
  const QueueRun run = simulate_queues(
      {{{"cores", 10'000}}, {step_of(0, milliseconds(1), 10'000), step_of(0, milliseconds(3), 10'000)}}, 2.375e6, 1);
  CHECK(run.parcel > 1);
  CHECK(run.items_per_s == near(2.375e6, 0.01));
  CHECK(run.latency.mean.value == near(0.004, 0.03));
}

TEST_CASE("a pool takes in what the links to its own nodes carry") {
  DataflowJob job{.source = DataflowSource::network, .load_share = 2};
  job.host = {.gpu = {.name = "socket", .architecture = "cpu", .multiprocessors = 64}, .gpus = 1};
  job.stages = {{.name = "read", .site = StageSite::host, .service_time = microseconds(1), .input = {1e6}}};
  const auto capacity_on = [&](const std::vector<int>& nodes) {
    return simulate_dataflow(job, Allocation(two_thin_leaves(), nodes), {}, round_profile(), {}).capacity_items_per_s;
  };
  // Items of 1 MB, through four NICs of 50 GB/s, or through the one uplink of each of two leaves.
  CHECK(capacity_on({0, 1, 2, 3}) == near(200e3, 1e-5));
  CHECK(capacity_on({0, 1, 4, 5}) == near(100e3, 1e-5));
}

}  // namespace
}  // namespace rackcast::by_hand
