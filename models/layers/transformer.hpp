#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sim/quantity.hpp"

namespace rackcast {

// A token chooses its experts within a few of the groups that they form.
struct ExpertGroups {
  int count = 1;
  int visited = 1;
};

struct Experts {
  int count = 0;
  int active = 0;
  int ffn_hidden = 0;
  int shared = 0;             // experts that every token visits
  int dense_layers = 0;       // that keep the model's own feed-forward; they lead, unless `layer_kinds` places them
  int shared_ffn_hidden = 0;  // of one shared expert; 0 for a routed one's
  int latent = 0;             // the width in which tokens travel to the routed experts; 0 for the residual stream's
  std::optional<ExpertGroups> groups{};

  double shared_width() const { return 1.0 * shared * (shared_ffn_hidden > 0 ? shared_ffn_hidden : ffn_hidden); }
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
  int layers = 0;        // how many layers have it; they are spread evenly, unless `layer_kinds` places them
  bool chunked = false;  // a token sees its own chunk of `tokens`, and nothing before it
  int heads = 0, kv_heads = 0, head_dim = 0, v_head_dim = 0;  // of those layers; 0 for the model's
  std::optional<bool> rotary{};
};

// Chooses the earlier entries that sparse attention sees.
struct Indexer {
  int heads = 0;
  int head_dim = 0;
  int selected = 0;
};

struct CompressedAttention {
  int q_lora_rank = 0;
  int rope_head_dim = 0;
  int output_groups = 0;
  int output_rank = 0;   // of one group
  int ratio = 128;       // tokens for each entry, in a layer that sees all entries
  int sparse_ratio = 4;  // and in a layer with an indexer
};

struct Mamba2 {
  int heads = 0;
  int head_dim = 64;
  int state = 128;
  int groups = 1;
  int conv = 4;
  int chunk = 128;
};

struct Mamba1 {
  int inner = 0;
  int state = 16;
  int step_rank = 0;
  int conv = 4;
};

struct DeltaNet {
  int key_heads = 0;
  int value_heads = 0;
  int key_head_dim = 128;
  int value_head_dim = 128;
  int conv = 4;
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

// `fp4` is NVFP4. The integer formats hold weights alone, which are widened to 16 bits on their way into a product.
enum class WeightFormat { bf16, fp8, int8, fp4, mxfp4, int4 };

// How a checkpoint stores its matrices. Its embedding, head and routers stay in 16 bits.
struct Quantization {
  WeightFormat attention = WeightFormat::bf16;     // and recurrent layers
  WeightFormat feed_forward = WeightFormat::bf16;  // and shared experts
  WeightFormat experts = WeightFormat::bf16;
  int group = 0;         // weights of a row that share a scale, in fp8 and the integer formats; 0 for the whole row
  std::string unread{};  // a method whose layout is not known
};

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

  // Each layer's sublayers, as "attention+mlp". The list repeats to fill `layers`. Where it is empty, the keys above
  // give the order.
  std::vector<std::string> layer_kinds{};
  std::string mtp_kinds{};  // of a multi-token prediction layer; empty for the last layer's
  int v_head_dim = 0;       // 0 for head_dim
  bool qk_norm = false;
  bool gated_attention = false;
  bool rotary = true;           // without a position table; false where attention is told no positions
  bool keys_as_values = false;  // one matrix gives both, in attention without a window
  int residual_streams = 1;     // above 1 with hyper-connections
  std::optional<Indexer> indexer{};
  std::optional<CompressedAttention> compressed_attention{};
  std::optional<Mamba2> mamba{};
  std::optional<Mamba1> mamba1{};
  std::optional<DeltaNet> delta_net{};
  std::optional<Quantization> quantization{};
};

// Throws InputError, naming a key under "workload.model", where the sizes contradict each other.
void check_model(const Transformer& model);

// Of one norm of the residual stream.
double norm_parameters(const Transformer& model);

// What the layers are, in words: "23 Mamba-2, 23 expert and 6 attention layers".
std::string word_layers(const Transformer& model);

// A total takes in as many multi-token prediction layers as it is given.
double total_parameters(const Transformer& model, int mtp_layers = 0);
// All but the routed experts that a token does not visit; both embedding tables count.
double active_parameters(const Transformer& model, int mtp_layers = 0);
// Attention's cached values that one more token adds over all layers, before any window is full.
double kv_values_per_token(const Transformer& model);
// Those at `value_bytes` each, and the indexers' keys.
Bytes kv_bytes_per_token(const Transformer& model, double value_bytes);
// What the recurrent layers keep for one sequence, whatever its length.
Bytes state_bytes_per_sequence(const Transformer& model);
// The arithmetic that the model needs to train on one token, as MFU counts it: no recomputation, masked scores skipped.
Flops training_flops_per_token(const Transformer& model, std::int64_t sequence_length, int mtp_layers = 0);

}  // namespace rackcast
