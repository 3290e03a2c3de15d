#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "models/compute/precision.hpp"
#include "models/layers/transformer.hpp"

namespace rackcast {

struct TrainingSoftware {
  std::string base = "megatron-core";
  bool compiled = false;
  bool flash_attention = true;
};

struct TrainerEntry {
  TrainingSoftware usual;  // its switches in current releases
  std::string description;
  std::string source;
};

std::span<const TrainerEntry> known_trainers();

// Low-rank adapters beside frozen weights.
struct Lora {
  int rank = 16;
};

struct TrainingJob {
  Transformer model;
  std::int64_t sequence_length = 0;
  std::int64_t global_batch = 0;  // sequences
  Precision precision = Precision::bf16;
  TrainingSoftware software;
  int gpus = 0;
  std::optional<Lora> lora;
  // Tokens of the busiest expert rank over the mean: 1 is perfectly balanced routing.
  double expert_imbalance = 1;
};

}  // namespace rackcast
