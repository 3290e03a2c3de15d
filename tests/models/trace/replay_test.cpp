#include "models/trace/replay.hpp"

#include "tests/models/round_machine.hpp"

namespace rackcast::by_hand {
namespace {

TraceNode computes(std::uint64_t id, Seconds duration, std::vector<std::uint64_t> after = {}) {
  return {.id = id, .kind = TraceNodeKind::compute, .duration = duration, .data_dependencies = std::move(after)};
}

// Rank 0 computes for 3 ms and sends 50 MB, on which rank 1 computes for 2 ms.
Trace handed_on() {
  const TraceNode send{.id = 1, .kind = TraceNodeKind::send, .size = {50e6}, .peer = 1, .data_dependencies = {0}};
  const TraceNode receive{.id = 0, .kind = TraceNodeKind::receive, .size = {50e6}, .peer = 0};
  return {{.nodes = {computes(0, milliseconds(3)), send}}, {.nodes = {receive, computes(1, milliseconds(2), {0})}}};
}

TEST_CASE("a stream runs one kernel at a time, and streams run side by side") {
  Trace trace{{.nodes = {computes(0, milliseconds(3)), computes(1, milliseconds(4))}}};
  CHECK(replay_trace(trace, {}, round_cluster(1), {}, {}).step_time.value == near_us(7000));
  trace[0].nodes[1].stream = 7;
  CHECK(replay_trace(trace, {}, round_cluster(1), {}, {}).step_time.value == near_us(4000));
}

TEST_CASE("a receiver waits for the sender's work and for the bytes") {
  const ReplayResult result = replay_trace(handed_on(), {}, round_cluster(2), round_profile(), {});
  CHECK(result.step_time.value == near_us(3000 + 14 + 1000 + 2000));
  CHECK(result.busy_share == near(2500.0 / 6014, 1e-5));
  // Compute that is twice as quick leaves the send as it is.
  CHECK(replay_trace(handed_on(), {.compute_scale = 0.5}, round_cluster(2), round_profile(), {}).step_time.value ==
        near_us(1500 + 14 + 1000 + 1000));
}

TEST_CASE("a replayed send shares its links with a neighbour, whose traffic stays out of the timeline") {
  const auto hardware = two_thin_leaves();
  const ReplayResult result = replay_trace(handed_on(), {}, Allocation(hardware, {0, 4}), round_profile(),
                                           {.record_timeline = true}, beside_flow(hardware, 1, 5));
  CHECK(result.step_time.value == near_us(3000 + 14 + 2000 + 2000));
  const Timeline::Counter& uplinks = result.timeline.counters.back();
  REQUIRE(uplinks.name == "leaf-spine");
  CHECK(uplinks.samples.at(0).value == 0);
  CHECK(uplinks.samples.at(1).at.value == near_us(3014));
  CHECK(uplinks.samples.at(1).value == near(0.5));
}

TEST_CASE("a trace needs a GPU of its allocation for each rank, however large the hardware") {
  CHECK_REFUSED(replay_trace(handed_on(), {}, Allocation(two_thin_leaves(), {3}), {}, {}), "the trace has 2 ranks");
}

}  // namespace
}  // namespace rackcast::by_hand
