#include "models/training/schedule/longest_path.hpp"

#include <algorithm>

#include "sim/error.hpp"

namespace rackcast::training {

Seconds longest_path(const Schedule& schedule, int micro_batches, const PathTimes& times) {
  struct Runner {
    std::vector<Pass> passes;
    std::size_t done = 0;
    Seconds free;
    std::array<Seconds, 2> last_send{};  // by direction: when it ended
  };
  std::vector<Runner> runners;
  runners.reserve(times.stages.size());
  std::size_t left = 0;
  for (int stage = 0; stage < std::ssize(times.stages); ++stage) {
    runners.push_back({schedule.passes(stage, micro_batches), 0, times.stages[stage].before});
    left += runners.back().passes.size();
  }
  constexpr Seconds unsent{-1};
  const auto chunks = static_cast<int>(times.chunks.size());
  std::vector<Seconds> arrivals(std::size_t{2} * chunks * micro_batches, unsent);
  const auto arrival = [&](int chunk, const Pass& pass) -> Seconds& {
    return arrivals[(std::size_t{2} * chunk + (pass.kind.forward() ? 0 : 1)) * micro_batches + pass.micro_batch];
  };

  Seconds end;
  // Returns whether the pass had its input.
  const auto run_next = [&](Runner& runner, Seconds after) {
    const Pass& pass = runner.passes[runner.done];
    const bool forward = pass.kind.forward();
    const int onward = forward ? 1 : -1;
    const auto has_chunk = [&](int chunk) { return pass.kind.travels() && chunk >= 0 && chunk < chunks; };
    const Seconds input = has_chunk(pass.chunk - onward) ? arrival(pass.chunk, pass) : Seconds{};
    if (input == unsent) return false;
    const PathTimes::OfChunk& own = times.chunks[pass.chunk];
    runner.free = std::max(runner.free, input) + own.passes[pass.kind.index()];
    end = std::max(end, runner.free + after);
    if (!has_chunk(pass.chunk + onward)) return true;
    Seconds sent = runner.free;
    if (const Seconds send = forward ? own.onward : own.back; send.value > 0) {
      Seconds& last = runner.last_send[forward ? 0 : 1];
      sent = last = std::max(last, sent) + send;
    }
    arrival(pass.chunk + onward, pass) = sent;
    if (times.sends_block) runner.free = sent;
    return true;
  };
  while (left > 0) {
    const std::size_t before = left;
    for (std::size_t stage = 0; stage < runners.size(); ++stage) {
      Runner& runner = runners[stage];
      for (; runner.done < runner.passes.size() && run_next(runner, times.stages[stage].after); ++runner.done) --left;
    }
    ensure(left < before, "a schedule's stages wait for one another");
  }
  return end;
}

}  // namespace rackcast::training
