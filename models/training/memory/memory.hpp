#pragma once

#include <span>

#include "models/training/step/rank_share.hpp"
#include "models/training/training.hpp"

namespace rackcast::training {

// The allocated tensors of the fullest GPU, at their peak.
TrainingMemory peak_memory(const RankShare& share, std::span<const Chunk> chunks, Bytes capacity);

// What tensors may take of `capacity`, with room left for the allocator's slack, CUDA and NCCL.
Bytes usable_memory(Bytes capacity);

// Trained weights and their optimizer state in fp32, for the whole model.
Bytes checkpoint_size(const RankShare& share);

}  // namespace rackcast::training
