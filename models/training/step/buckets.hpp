#pragma once

#include "models/training/step/step_model.hpp"

namespace rackcast::training {

// Blocks of a chunk that are gathered or reduced in one call.
struct Bucket {
  const Chunk* chunk = nullptr;
  bool forward = true;
  int first = 0, count = 0;  // in the order of the pass
  Weights weights;           // that are trained

  Block block(int index) const {
    return chunk->blocks[forward ? first + index : chunk->blocks.size() - 1 - first - index];
  }
  // ZeRO 3 gathers frozen weights too. The tables stay gathered from forward to backward.
  Weights gathered(const RankShare& share) const {
    if (!forward && !block(0).is_layer()) return {};
    return share.plan.zero == 3 ? share.held(block(0)) : weights;
  }
};

// Calls `visit` for each of a chunk's buckets, in the order of the pass.
template <class Visit>
void each_bucket(const StepModel& step, const Chunk& chunk, bool forward, Visit visit) {
  const double size = step.bucket_size();
  const auto blocks = static_cast<int>(chunk.blocks.size());
  for (Bucket bucket{&chunk, forward}; bucket.first + bucket.count < blocks;) {
    bucket.weights += step.share.trained(bucket.block(bucket.count++));
    if (bucket.weights.total() < size && bucket.first + bucket.count < blocks) continue;
    visit(bucket);
    bucket = {&chunk, forward, bucket.first + bucket.count};
  }
}

}  // namespace rackcast::training
