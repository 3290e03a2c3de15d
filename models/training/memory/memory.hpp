#pragma once

#include <span>

#include "models/training/memory/activations.hpp"
#include "models/training/training.hpp"

namespace rackcast::training {

// The allocated tensors of the fullest GPU, at their peak.
TrainingMemory peak_memory(const RankShare& share, const PipelineLayout& layout, Bytes capacity);
// The same, for one who knows the plan's `activations_by_block`.
TrainingMemory peak_memory(const RankShare& share, const PipelineLayout& layout, Bytes capacity,
                           std::span<const LayerActivations> activations);
// Among the stages from `first` to before `end`.
TrainingMemory peak_memory(const RankShare& share, const PipelineLayout& layout, Bytes capacity, int first, int end);

// What tensors may take of `capacity`, with room left for the allocator's slack, CUDA and NCCL.
Bytes usable_memory(Bytes capacity);

// Trained weights and their optimizer state in fp32, for the whole model.
Bytes checkpoint_size(const RankShare& share, const PipelineLayout& layout);

}  // namespace rackcast::training
