#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "sim/quantity.hpp"

namespace rackcast {

struct Experts {
  int count = 0;
  int active = 0;
  int ffn_hidden = 0;
  int shared = 0;        // experts of the same width that every token visits
  int dense_layers = 0;  // leading layers that keep the model's own feed-forward
};

struct LatentAttention {
  int q_lora_rank = 0;  // 0: queries are projected directly
  int kv_lora_rank = 0;
  int qk_nope_head_dim = 0;
  int qk_rope_head_dim = 0;
  int v_head_dim = 0;
};

struct AttentionWindow {
  int tokens = 0;
  int layers = 0;  // how many layers have it
};

// A vision or video transformer: its tokens are patches, it attends both ways, and `vocab` counts its classes.
struct Patches {
  int image_size = 224;  // pixels a side
  int patch_size = 16;
  int frames = 1;
  int frames_per_patch = 1;
  int channels = 3;

  std::int64_t tokens() const;
  std::int64_t values_per_patch() const;
};

enum class Biases { none, qkv, all };

struct Transformer {
  std::string name;
  int layers = 0;
  int hidden = 0;
  int heads = 0;
  int kv_heads = 0;
  int head_dim = 0;
  int ffn_hidden = 0;
  bool gated_mlp = true;
  int vocab = 0;
  bool tied_embeddings = false;
  Biases biases = Biases::none;
  int norms_per_layer = 2;
  int learned_positions = 0;    // rows of a position table; 0 for rotary embeddings
  double other_parameters = 0;  // counted in the total but never run, such as a language model's vision tower
  std::optional<Experts> experts;
  std::optional<LatentAttention> latent_attention;
  std::optional<AttentionWindow> window;
  std::optional<Patches> patches;
};

// Throws InputError, naming a key under "workload.model", where the sizes contradict each other.
void check_model(const Transformer& model);

// Of one norm of the residual stream.
double norm_parameters(const Transformer& model);

double total_parameters(const Transformer& model);
// All but the routed experts that a token does not visit; both embedding tables count.
double active_parameters(const Transformer& model);
// Cached values that one more token adds over all layers, before any window is full.
double kv_values_per_token(const Transformer& model);
// The arithmetic that the model needs to train on one token, as MFU counts it: no recomputation, masked scores skipped.
Flops training_flops_per_token(const Transformer& model, std::int64_t sequence_length);

}  // namespace rackcast
