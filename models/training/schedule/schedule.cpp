#include "models/training/schedule/schedule.hpp"

#include <algorithm>

#include "sim/arithmetic.hpp"

namespace rackcast::training {
namespace {

// A round shorter than the pipeline would stall it, so micro-batches left over lengthen the earliest rounds.
std::int64_t round_count(const Plan& plan, std::int64_t micro_batches) {
  return plan.virtual_stages == 1 ? micro_batches : std::max<std::int64_t>(1, micro_batches / plan.pipeline);
}

std::vector<Pass> passes_in_order(const Plan& plan, int stage, int micro_batches, bool forward) {
  std::vector<Pass> passes;
  passes.reserve(static_cast<std::size_t>(micro_batches) * plan.virtual_stages);
  const auto rounds = static_cast<int>(round_count(plan, micro_batches));
  for (int round = 0, first = 0; round < rounds; ++round) {
    const int size = divide_up(micro_batches - round, rounds);
    for (int turn = 0; turn < plan.virtual_stages; ++turn) {
      const int chunk = (forward ? turn : plan.virtual_stages - 1 - turn) * plan.pipeline + stage;
      for (int i = 0; i < size; ++i) passes.push_back({forward, chunk, first + i, i == 0, i == size - 1});
    }
    first += size;
  }
  return passes;
}

}  // namespace

Chunk whole_model(const Transformer& model) {
  return {true, model.layers - model.expert_layers(), model.expert_layers(), true};
}

std::vector<Chunk> split_into_chunks(const Transformer& model, const Plan& plan) {
  const int count = plan.pipeline * plan.virtual_stages;
  const int end_slots = model.layers % count == 0 ? 0 : 1;
  int dense_left = model.layers - model.expert_layers();
  std::vector<Chunk> chunks(count);
  chunks.front().embedding = chunks.back().head = true;
  for (int index = 0; index < count; ++index) {
    Chunk& chunk = chunks[index];
    const int slots = divide_up(model.layers + 2 * end_slots - index, count);
    const int layers = slots - (chunk.embedding ? end_slots : 0) - (chunk.head ? end_slots : 0);
    chunk.dense_layers = std::min(layers, dense_left);
    chunk.expert_layers = layers - chunk.dense_layers;
    dense_left -= chunk.dense_layers;
  }
  return chunks;
}

std::int64_t warm_up_passes(const Plan& plan, int stage, std::int64_t micro_batches) {
  const std::int64_t later_stages = plan.pipeline - 1 - stage;
  if (plan.virtual_stages == 1) return std::min(later_stages, micro_batches);
  const std::int64_t longest_round = divide_up(micro_batches, round_count(plan, micro_batches));
  return std::min(2 * later_stages + (plan.virtual_stages - 1) * longest_round, micro_batches * plan.virtual_stages);
}

std::vector<Pass> stage_schedule(const Plan& plan, int stage, int micro_batches) {
  const std::vector<Pass> forward = passes_in_order(plan, stage, micro_batches, true);
  const std::vector<Pass> backward = passes_in_order(plan, stage, micro_batches, false);
  const auto ahead = static_cast<std::size_t>(warm_up_passes(plan, stage, micro_batches));
  std::vector<Pass> schedule;
  schedule.reserve(2 * forward.size());
  for (std::size_t index = 0; index < forward.size() + ahead; ++index) {
    if (index < forward.size()) schedule.push_back(forward[index]);
    if (index >= ahead) schedule.push_back(backward[index - ahead]);
  }
  return schedule;
}

}  // namespace rackcast::training
