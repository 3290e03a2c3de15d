#include "models/training/schedule/chunks.hpp"

#include <algorithm>

#include "sim/arithmetic.hpp"

namespace rackcast::training {

int Chunk::layers() const { return static_cast<int>(std::ranges::count_if(blocks, &Block::is_layer)); }

PipelineLayout::PipelineLayout(const layers::LayerStack& stack, const Plan& plan, std::int64_t micro_batches)
    : schedule(plan, micro_batches),
      chunks(static_cast<std::size_t>(plan.pipeline) * plan.virtual_stages),
      stages(plan.pipeline),
      unlike_chunks(plan.pipeline) {
  const auto count = static_cast<int>(chunks.size());
  const int end_slots = stack.layers() % count == 0 ? 0 : 1;
  for (int index = 0, layer = 0; index < count; ++index) {
    const auto add = [&](Block block) {
      chunks[index].blocks.push_back(block);
      for (BlockCounts* counts : {&chunks[index].counts, &stages[schedule.stage_of(index)], &whole}) counts->add(block);
    };
    const bool first = index == 0;
    const bool last = index == count - 1;
    const int slots = divide_up(stack.layers() + 2 * end_slots - index, count);
    if (first) add(Block::embedding());
    for (int left = slots - (first ? end_slots : 0) - (last ? end_slots : 0); left > 0; --left) {
      add(Block::layer(stack.type_of(layer++)));
    }
    if (last) add(Block::head());
  }
  for (int index = 0; index < count; ++index) {
    std::vector<BlockCounts>& unlike = unlike_chunks[schedule.stage_of(index)];
    if (std::ranges::find(unlike, chunks[index].counts) == unlike.end()) unlike.push_back(chunks[index].counts);
  }
}

}  // namespace rackcast::training
