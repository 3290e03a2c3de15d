#pragma once

#include <cstdint>
#include <vector>

#include "models/training/plan.hpp"

namespace rackcast::training {

// The part of the model that one pass runs. Chunk c lives on stage c mod `pipeline`.
struct Chunk {
  bool embedding = false;
  int dense_layers = 0;
  int expert_layers = 0;
  bool head = false;

  friend bool operator==(const Chunk&, const Chunk&) = default;
};

Chunk whole_model(const Transformer& model);

// Layers that divide evenly are dealt evenly. Otherwise the embedding and the loss take a layer's slot each, and the
// earliest chunks take the slots left over.
std::vector<Chunk> split_into_chunks(const Transformer& model, const Plan& plan);

struct Pass {
  bool forward = true;
  int chunk = 0;
  int micro_batch = 0;
  // A round is the micro-batches that a chunk runs in a row, before the stage turns to its next chunk.
  bool opens_round = true, closes_round = true;
};

// Forward passes that a stage runs before its first backward pass.
std::int64_t warm_up_passes(const Plan& plan, int stage, std::int64_t micro_batches);

// One forward, one backward (1F1B), interleaved over a stage's chunks as in Megatron-LM.
std::vector<Pass> stage_schedule(const Plan& plan, int stage, int micro_batches);

}  // namespace rackcast::training
