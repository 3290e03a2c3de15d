#include "models/training/span/dealing.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <queue>
#include <utility>

namespace rackcast::training {
namespace {

// Only the chunks with the embedding and the loss may do without a layer.
int fewest_in_chunk(int chunk, int chunks) { return chunk == 0 || chunk == chunks - 1 ? 0 : 1; }

// A stage's layers go round its chunks, those with the embedding and the loss last.
std::vector<int> spread_over_chunks(const Schedule& schedule, const std::vector<int>& by_stage, int chunks) {
  std::vector<int> dealt(chunks);
  for (int stage = 0; stage < std::ssize(by_stage); ++stage) {
    std::vector<int> own(schedule.chunks_of(stage).begin(), schedule.chunks_of(stage).end());
    std::ranges::stable_partition(own, [&](int chunk) { return fewest_in_chunk(chunk, chunks) > 0; });
    for (int layer = 0; layer < by_stage[stage]; ++layer) ++dealt[own[layer % own.size()]];
  }
  return dealt;
}

}  // namespace

std::vector<int> deal_by_speed(std::span<const StageCost> costs, int layers, std::span<const int> fewest,
                               std::span<const int> most) {
  std::vector<int> dealt(fewest.begin(), fewest.end());
  using Offer = std::pair<double, std::size_t>;  // a stage's time with one more layer
  std::priority_queue<Offer, std::vector<Offer>, std::greater<>> offers;
  const auto offer = [&](std::size_t stage) {
    if (dealt[stage] < most[stage])
      offers.emplace((costs[stage].fixed + costs[stage].layer * (dealt[stage] + 1)).value, stage);
  };
  for (std::size_t stage = 0; stage < costs.size(); ++stage) {
    if (most[stage] < fewest[stage]) return {};
    offer(stage);
  }
  for (int left = layers - std::accumulate(dealt.begin(), dealt.end(), 0); left > 0; --left) {
    if (offers.empty()) return {};
    const std::size_t stage = offers.top().second;
    offers.pop();
    ++dealt[stage];
    offer(stage);
  }
  return dealt;
}

DealtLayers deal_within_memory(const layers::LayerStack& stack, const Plan& plan, const Schedule& schedule,
                               std::span<const StageCost> costs,
                               const std::function<double(const PipelineLayout&, int)>& fill) {
  const int chunks = plan.pipeline * plan.virtual_stages;
  std::vector<int> fewest(plan.pipeline);
  for (int chunk = 0; chunk < chunks; ++chunk) fewest[schedule.stage_of(chunk)] += fewest_in_chunk(chunk, chunks);
  std::vector<int> most(plan.pipeline, stack.layers());
  DealtLayers by_speed;
  for (;;) {
    const std::vector<int> by_stage = deal_by_speed(costs, stack.layers(), fewest, most);
    if (by_stage.empty()) return by_speed;
    DealtLayers dealt{spread_over_chunks(schedule, by_stage, chunks), true, !by_speed.chunks.empty()};
    if (by_speed.chunks.empty()) by_speed.chunks = dealt.chunks;
    const PipelineLayout layout(stack, plan, schedule, dealt.chunks);
    for (int stage = 0; stage < plan.pipeline; ++stage) {
      const double filled = fill(layout, stage);
      if (filled <= 1) continue;
      // Some of its memory does not shrink with its layers, so more than this many cannot fit.
      most[stage] = std::min(by_stage[stage] - 1, static_cast<int>(by_stage[stage] / filled));
      dealt.fits = false;
    }
    if (dealt.fits) return dealt;
  }
}

}  // namespace rackcast::training
