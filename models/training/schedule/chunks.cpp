#include "models/training/schedule/chunks.hpp"

#include <algorithm>
#include <utility>

#include "sim/arithmetic.hpp"

namespace rackcast::training {

namespace {

std::vector<int> usual_chunk_layers(const layers::LayerStack& stack, int count) {
  const int layers = stack.layers();
  const int first_slots = layers % count == 0 && stack.mtp_layers() == 0 ? 0 : 1;
  // The last chunk has no more slots to give than its own.
  int last_slots = first_slots + 2 * stack.mtp_layers();
  while (last_slots > 1 && last_slots > (layers + first_slots + last_slots) / count) --last_slots;
  std::vector<int> dealt(count);
  for (int index = 0; index < count; ++index)
    dealt[index] = divide_up(layers + first_slots + last_slots - index, count);
  dealt.front() -= first_slots;
  dealt.back() -= last_slots;
  return dealt;
}

}  // namespace

int Chunk::layers() const { return static_cast<int>(std::ranges::count_if(blocks, &Block::is_layer)) - mtp_layers; }

PipelineLayout::PipelineLayout(const layers::LayerStack& stack, const Plan& plan, std::int64_t micro_batches)
    : PipelineLayout(stack, plan, Schedule(plan, micro_batches),
                     usual_chunk_layers(stack, plan.pipeline * plan.virtual_stages)) {}

PipelineLayout::PipelineLayout(const layers::LayerStack& stack, const Plan& plan, Schedule order,
                               std::span<const int> chunk_layers)
    : schedule(std::move(order)), chunks(chunk_layers.size()), stages(plan.pipeline), unlike_chunks(plan.pipeline) {
  const auto count = static_cast<int>(chunks.size());
  const int layers = stack.layers();
  const bool full = plan.recompute == Recompute::full;
  const int recomputed = !full ? 0 : (plan.recompute_layers > 0 ? std::min(plan.recompute_layers, layers) : layers);

  for (int index = 0, layer = 0; index < count; ++index) {
    const auto add = [&](Block block) {
      chunks[index].blocks.push_back(block);
      for (BlockCounts* counts : {&chunks[index].counts, &stages[schedule.stage_of(index)], &whole}) counts->add(block);
    };
    const bool first = index == 0;
    const bool last = index == count - 1;
    const int end = layer + chunk_layers[index];
    const int kept_from = layer + divide_up(recomputed * end, layers) - divide_up(recomputed * layer, layers);
    if (first) add(Block::embedding());
    for (; layer < end; ++layer) add(Block::layer(stack.type_of(layer), layer < kept_from));
    if (!last) continue;
    chunks[index].mtp_layers = stack.mtp_layers();
    for (int depth = 0; depth < stack.mtp_layers(); ++depth) add(Block::layer(stack.mtp_type(), recomputed == layers));
    add(Block::head());
  }
  for (int index = 0; index < count; ++index) {
    std::vector<BlockCounts>& unlike = unlike_chunks[schedule.stage_of(index)];
    if (std::ranges::find(unlike, chunks[index].counts) == unlike.end()) unlike.push_back(chunks[index].counts);
  }
}

}  // namespace rackcast::training
