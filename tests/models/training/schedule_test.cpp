#include "models/training/schedule/schedule.hpp"

#include <doctest/doctest.h>

#include <string>

#include "models/training/schedule/busiest_stage.hpp"

using namespace rackcast;
using namespace rackcast::training;

namespace {

// "F0 B0": each pass's phase and micro-batch, with a prime for a stage's second chunk.
std::string spelt(const Schedule& schedule, int stage, int micro_batches) {
  std::string text;
  for (const Pass& pass : schedule.passes(stage, micro_batches)) {
    text += (text.empty() ? "" : " ") + std::string(1, "FBIW"[static_cast<int>(pass.kind.phase)]) +
            std::to_string(pass.micro_batch) + (schedule.slot_of(pass.chunk) > 0 ? "'" : "");
  }
  return text;
}

}  // namespace

TEST_CASE("under 1F1B a stage runs ahead by one forward pass for each later stage") {
  const Schedule schedule({.pipeline = 3}, 4);
  CHECK(spelt(schedule, 0, 4) == "F0 F1 F2 B0 F3 B1 B2 B3");
  CHECK(spelt(schedule, 2, 4) == "F0 B0 F1 B1 F2 B2 F3 B3");
  CHECK(std::vector{schedule.most_held(0), schedule.most_held(1), schedule.most_held(2)} == std::vector{3, 2, 1});
}

TEST_CASE("interleaved chunks go round the stages, a round of micro-batches at a time") {
  const Schedule schedule({.pipeline = 2, .virtual_stages = 2}, 4);
  CHECK(spelt(schedule, 1, 4) == "F0 F1 F0' B0' F1' B1' F2 B0 F3 B1 F2' B2' F3' B3' B2 B3");
  // The last stage hands its first chunk's output on round the ring, and sends both chunks' gradients back.
  CHECK(schedule.sends(1, Heading::up) == 1);
  CHECK(schedule.sends(1, Heading::down) == 2);
}

TEST_CASE("the busiest stage's bound is 1F1B's own time where stages are alike") {
  const Plan plan{.pipeline = 4};
  const auto cost = [](int /*chunk*/) { return ChunkCost{{1}, {2}, {3}}; };
  // (m + p - 1)(F + B)
  CHECK(busiest_stage_time(plan, Schedule(plan, 8), 8, cost).value == (8 + 3) * 3);
}
