#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "models/compute/precision.hpp"
#include "models/layers/transformer.hpp"

namespace rackcast {

// What is replayed from a CUDA graph: the parts of each layer whose shapes are fixed, or the whole step.
enum class CudaGraphs { none, layers, step };

// How routed tokens reach their experts. NCCL's all-to-all sends a copy for each chosen expert; the two libraries send
// one to each rank, and one across the network to each node.
enum class Dispatcher { alltoall, deepep, hybridep };

enum class Fp8Scaling { tensor, block };
enum class Optimizer { adam, adam_bf16, muon };

// An empty switch is the trainer's usual under a stated plan, and the best that it offers under a searched one.
struct TrainingSoftware {
  std::string base = "megatron-core";
  bool compiled = false;
  bool flash_attention = true;
  std::optional<CudaGraphs> cuda_graphs;
  std::optional<Dispatcher> dispatcher;
  std::optional<bool> fp8_attention;
  std::optional<bool> fp8_weights;  // kept and gathered in fp8
  Fp8Scaling fp8_scaling = Fp8Scaling::tensor;
  Optimizer optimizer = Optimizer::adam;
  std::optional<bool> fp32_gradients;  // as they are summed over ranks
  double host_speed = 1;               // at launching kernels, of the reference host's
};

struct TrainerEntry {
  TrainingSoftware usual;  // its switches in current releases
  std::string description;
  std::string source;
};

std::span<const TrainerEntry> known_trainers();

// Low-rank adapters beside frozen weights.
struct Lora {
  enum class Targets { all, attention, qkv };

  int rank = 16;
  Targets targets = Targets::all;
  bool quantized_base = false;  // QLoRA: the frozen matrices are stored in 4 bits
};

enum class ExpertRouting { balanced, learned };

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
  ExpertRouting expert_routing = ExpertRouting::balanced;
  int mtp_layers = 0;  // multi-token prediction layers that are trained
};

}  // namespace rackcast
