#include "models/training/schedule/schedule.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <string>
#include <tuple>

#include "models/training/schedule/busiest_stage.hpp"
#include "models/training/schedule/longest_path.hpp"
#include "sim/executor.hpp"

using namespace rackcast;
using namespace rackcast::training;

namespace {

// "F0 B0": each pass's phase and micro-batch, with a prime for a stage's second chunk, and "&" between a pair.
std::string spelt(const Schedule& schedule, int stage, int micro_batches) {
  std::string text;
  for (const Pass& pass : schedule.passes(stage, micro_batches)) {
    text += (text.empty() ? "" : " ") + std::string(1, "FBIW"[static_cast<int>(pass.kind.phase)]) +
            std::to_string(pass.micro_batch) + (schedule.slot_of(pass.chunk) > 0 ? "'" : "") +
            (pass.kind.paired && pass.kind.forward() ? " &" : "");
  }
  return text;
}

constexpr PipelineSchedule zb = PipelineSchedule::zero_bubble;
constexpr PipelineSchedule dual = PipelineSchedule::dualpipe_v;

// Whole seconds in one chunk, as the published formulas name them: B is the whole backward pass, and W its weights'
// part.
struct PassTimes {
  double f = 0, b = 0, w = 0;
  double pair = 0;  // F&B

  double of(PassKind kind) const {
    return kind.paired ? pair : std::array{f, b, b - w, w}[static_cast<int>(kind.phase)];
  }
};

// Runs the orders through the engine, which throws if they deadlock. A pair is one task, that needs both its inputs.
double engine_time(const Plan& plan, int micro_batches, PassTimes times) {
  const Schedule schedule(plan, micro_batches);
  TaskGraph graph;
  std::map<std::tuple<int, int, int>, TaskId> tasks;  // by chunk, micro-batch, and F, B or W
  const auto name = [](const Pass& pass) { return pass.kind.forward() ? 0 : (pass.kind.travels() ? 1 : 2); };
  for (int stage = 0; stage < plan.pipeline; ++stage) {
    Stream stream;
    for (const Pass& pass : schedule.passes(stage, micro_batches)) {
      if (pass.kind.forward() || !pass.kind.paired) {
        graph.enqueue(stream, graph.add({.fixed = Time::from(Seconds{times.of(pass.kind)})}));
      }
      tasks[{pass.chunk, pass.micro_batch, name(pass)}] = stream.last;
    }
  }
  const int last = plan.pipeline * plan.virtual_stages - 1;
  for (const auto& [key, task] : tasks) {
    const auto [chunk, micro_batch, part] = key;
    if (part == 0 && chunk > 0) graph.order(tasks.at({chunk - 1, micro_batch, 0}), task);
    if (part == 1 && chunk < last) graph.order(tasks.at({chunk + 1, micro_batch, 1}), task);
    if (part > 0) graph.order(tasks.at({chunk, micro_batch, part - 1}), task);
  }
  return std::round(execute(graph, {}).end.seconds().value);
}

// What a step takes beyond one stage's own passes.
double bubble(const Plan& plan, int micro_batches, PassTimes times) {
  return engine_time(plan, micro_batches, times) - micro_batches * plan.virtual_stages * (times.f + times.b);
}

// Calls `check(plan, micro_batches)` for every schedule, with and without pairs, over many sizes.
template <class Check>
void for_many_pipelines(Check check) {
  for (const PipelineSchedule schedule : {PipelineSchedule::one_forward_one_backward, zb, dual}) {
    for (const int stages : {1, 2, 3, 4, 7}) {
      for (int chunks = 1; chunks <= (stages == 1 ? 1 : 4); ++chunks) {
        if (schedule == dual && stages > 1 && chunks != 2) continue;
        for (int count = schedule == dual ? 2 * stages : 1; count <= 4 * stages + 1; ++count) {
          for (const bool overlap : {false, true}) {
            INFO(schedule_names[static_cast<int>(schedule)], ", p ", stages, ", v ", chunks, ", m ", count,
                 ", overlap ", overlap);
            check(Plan{.pipeline = stages, .virtual_stages = chunks, .schedule = schedule, .overlap_experts = overlap},
                  count);
          }
        }
      }
    }
  }
}

int most_held_anywhere(const Plan& plan, int micro_batches) {
  const Schedule schedule(plan, micro_batches);
  int most = 0;
  for (int stage = 0; stage < plan.pipeline; ++stage) most = std::max(most, schedule.most_held(stage));
  return most;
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

TEST_CASE("overlapping experts adds one forward pass to the warm-up, and pairs the steady passes") {
  CHECK(spelt(Schedule({.overlap_experts = true}, 3), 0, 3) == "F0 F1 & B0 F2 & B1 B2");
  CHECK(spelt(Schedule({.overlap_experts = true}, 1), 0, 1) == "F0 B0");
  CHECK(spelt(Schedule({.pipeline = 2, .overlap_experts = true}, 4), 0, 4) == "F0 F1 F2 & B0 F3 & B1 B2 B3");
}

TEST_CASE("under zero-bubble, stage s finds its weights' gradients s turns late") {
  const Schedule schedule({.pipeline = 3, .schedule = zb}, 4);
  CHECK(spelt(schedule, 0, 4) == "F0 F1 F2 I0 W0 F3 I1 W1 I2 W2 I3 W3");
  CHECK(spelt(schedule, 2, 4) == "F0 I0 F1 I1 F2 I2 W0 F3 I3 W1 W2 W3");
  // It has no whole backward pass to pair.
  CHECK(spelt(Schedule({.pipeline = 3, .schedule = zb, .overlap_experts = true}, 4), 2, 4) == spelt(schedule, 2, 4));
}

TEST_CASE("DualPipeV runs out along the stages and back") {
  const Schedule schedule({.pipeline = 2, .virtual_stages = 2, .schedule = dual, .overlap_experts = true}, 4);
  CHECK(std::vector{schedule.stage_of(0), schedule.stage_of(1), schedule.stage_of(2), schedule.stage_of(3)} ==
        std::vector{0, 1, 1, 0});
  CHECK(schedule.heading(1, true) == Heading::nowhere);
  // DeepSeek's eight steps, followed for two ranks and four micro-batches.
  CHECK(spelt(schedule, 0, 4) == "F0 F1 F2 F0' I0' W0' F1' F3 & B1' F2' & B0 B2' F3' & B1 B3' I2 W2 I3 W3");
  CHECK(spelt(schedule, 1, 4) == "F0 F0' F1 F1' F2 B0' F2' & B0 F3 & B1' F3' & B1 B2' B2 I3' I3 W3' W3");
}

TEST_CASE("each schedule's bubble is its formula's") {
  for (const PassTimes times : {PassTimes{1, 2, 1}, PassTimes{10, 22, 8}, PassTimes{10, 20, 9}}) {
    const auto [f, b, w, unused] = times;
    for (const int p : {2, 3, 4, 8}) {
      for (const int m : {2 * p, 3 * p, 5 * p}) {
        INFO("F ", f, ", B ", b, ", W ", w, ", p ", p, ", m ", m);
        // The times are a chunk's, so interleaving divides the bubble by v for the same model.
        for (const int v : {1, 2, 3}) {
          CHECK(bubble({.pipeline = p, .virtual_stages = v}, m, times) == (p - 1) * (f + b));
          CHECK(bubble({.pipeline = p, .virtual_stages = v, .schedule = zb}, m, times) == (p - 1) * (f + b - 2 * w));
        }
      }
    }
  }
}

TEST_CASE("DualPipeV's bubble is its formula's") {
  // The formula's p counts chunks, so its p/2 - 1 is one less than the stages. It is for the stage at the turn, which
  // idles most, and for an input gradient that takes as long as a forward pass.
  for (const PassTimes times : {PassTimes{1, 2, 1, 3}, PassTimes{10, 18, 8, 28}, PassTimes{12, 22, 10, 30}}) {
    for (const int p : {2, 3, 4, 8}) {
      for (const int m : {2 * p, 3 * p + 1, 5 * p}) {
        INFO("F ", times.f, ", F&B ", times.pair, ", p ", p, ", m ", m);
        Plan plan{.pipeline = p, .virtual_stages = 2, .schedule = dual, .overlap_experts = true};
        double busy = 0;
        for (const Pass& pass : Schedule(plan, m).passes(p - 1, m)) {
          busy += times.of(pass.kind) / (pass.kind.paired ? 2 : 1);
        }
        CHECK(engine_time(plan, m, times) - busy == (p - 1) * (times.pair + times.b - 3 * times.w));
        // Unpaired, a forward pass's output does not wait for the backward pass after it, which takes B - W off.
        plan.overlap_experts = false;
        CHECK(bubble(plan, m, times) == (p - 1) * (times.f + times.b - 2 * times.w));
      }
    }
  }
}

TEST_CASE("activations held are as published") {
  for (const int p : {2, 4, 8}) {
    CHECK(most_held_anywhere({.pipeline = p}, 4 * p) == p);
    CHECK(most_held_anywhere({.pipeline = p, .overlap_experts = true}, 4 * p) == p);
    CHECK(most_held_anywhere({.pipeline = p, .schedule = zb}, 4 * p) == p);
    // Interleaved over 3 chunks.
    CHECK(most_held_anywhere({.pipeline = p, .virtual_stages = 3}, 4 * p) == 3 * p + p - 1);
    CHECK(most_held_anywhere({.pipeline = p, .virtual_stages = 3, .schedule = zb}, 4 * p) == 3 * p);
    // Under zero-bubble the last stage holds as much as the first.
    CHECK(Schedule({.pipeline = p, .schedule = zb}, std::int64_t{4} * p).most_held(p - 1) == p);
    // One more than the chunks.
    CHECK(most_held_anywhere({.pipeline = p, .virtual_stages = 2, .schedule = dual}, 4 * p) == 2 * p + 1);
    CHECK(most_held_anywhere({.pipeline = p, .virtual_stages = 2, .schedule = dual, .overlap_experts = true}, 4 * p) ==
          2 * p + 1);
  }
}

TEST_CASE("an order's opening holds as much as the whole order does") {
  for_many_pipelines([](const Plan& plan, int count) {
    const Schedule schedule(plan, count);
    for (int stage = 0; stage < plan.pipeline; ++stage) {
      REQUIRE(schedule.most_held(stage) == most_held_in(schedule.passes(stage, count)));
    }
  });
}

TEST_CASE("every pass runs once, in the order of micro-batches, on its chunk's stage") {
  for_many_pipelines([](const Plan& plan, int count) {
    const Schedule schedule(plan, count);
    const std::vector<PassKind> kinds = pass_kinds(plan);
    std::vector<std::array<int, 3>> done(static_cast<std::size_t>(plan.pipeline) * plan.virtual_stages);
    bool sound = true;
    for (int stage = 0; stage < plan.pipeline; ++stage) {
      bool pair_open = false;
      for (const Pass& pass : schedule.passes(stage, count)) {
        auto& [forwards, inputs, weights] = done[pass.chunk];
        sound &= schedule.stage_of(pass.chunk) == stage;
        sound &= std::ranges::count(kinds, pass.kind.index(), &PassKind::index) == 1;
        if (pass.kind.travels()) sound &= pass.micro_batch == (pass.kind.forward() ? forwards : inputs)++;
        if (pass.kind.finds_weight_gradients()) sound &= pass.micro_batch == weights++;
        sound &= pair_open == (pass.kind.paired && pass.kind.phase == Phase::backward);
        pair_open = pass.kind.paired && pass.kind.forward();
      }
    }
    REQUIRE(sound);
    REQUIRE(std::ranges::count(done, std::array{count, count, count}) == std::ssize(done));
  });
}

TEST_CASE("no order deadlocks, or beats the busiest stage's bound") {
  for_many_pipelines([](const Plan& plan, int count) {
    const auto cost = [](int /*chunk*/) { return ChunkCost{.there = {10}, .back = {14}, .busy = {32}}; };
    REQUIRE(engine_time(plan, count, {10, 22, 8, 32}) >=
            busiest_stage_time(plan, Schedule(plan, count), count, cost).value);
  });
}

TEST_CASE("the longest path through a schedule is the engine's time") {
  for_many_pipelines([](const Plan& plan, int count) {
    if (plan.overlap_experts) return;
    constexpr PassTimes times{10, 22, 8};
    PathTimes::OfChunk chunk;
    for (const PassKind kind : pass_kinds(plan)) chunk.passes[kind.index()] = {times.of(kind)};
    const PathTimes path{std::vector(std::size_t{1} * plan.pipeline * plan.virtual_stages, chunk),
                         std::vector<PathTimes::OfStage>(plan.pipeline)};
    REQUIRE(longest_path(Schedule(plan, count), count, path).value == engine_time(plan, count, times));
  });
}

TEST_CASE("the longest path counts sends, and what comes before and after the passes") {
  const Plan plan{.pipeline = 2};
  PathTimes::OfChunk first{.onward = {4}}, second{.back = {4}};
  first.passes.fill({10});
  second.passes.fill({10});
  PathTimes times{{first, second}, {{.before = {1}, .after = {2}}, {}}};
  // The second stage starts at 1 + 10 + 4 and runs four passes. The last gradient then takes 4 + 10 + 2.
  CHECK(longest_path(Schedule(plan, 2), 2, times).value == 15 + 40 + 16);
  // It also waits for its first send.
  times.sends_block = true;
  CHECK(longest_path(Schedule(plan, 2), 2, times).value == 15 + 44 + 16);
}
