#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "models/training/launch/flag_list.hpp"

namespace rackcast::training {
namespace {

// "'([0]*3+[1]*58)'": a list with an entry for each layer, as Megatron reads one.
std::string python_list(const std::vector<int>& values) {
  std::vector<std::string> runs;
  for (auto first = values.begin(); first != values.end();) {
    const auto last = std::find_if(first, values.end(), [&](int value) { return value != *first; });
    runs.push_back(last - first > 1 ? fmt::format("[{}]*{}", *first, last - first) : fmt::format("[{}]", *first));
    first = last;
  }
  return fmt::format("'({})'", fmt::join(runs, "+"));
}

class ModelFlags {
 public:
  ModelFlags(FlagList& list, const TrainingJob& job, const layers::LayerStack& stack, const PipelineLayout& layout)
      : list_(list), job_(job), model_(job.model), stack_(stack), layout_(layout) {}

  void write() {
    // Megatron's GPT model has a mixer and then a feed-forward in every layer; any other order is a hybrid's.
    bool hybrid = false;
    for (int type = 0; type < stack_.types(); ++type) {
      if (stack_.count(type) > 0) hybrid = hybrid || has(type, "mamba") || stack_.kinds(type).size() != 2;
    }
    list_.script = hybrid ? "pretrain_hybrid.py" : "pretrain_gpt.py";
    hybrid ? write_pattern() : write_layers();
    list_.add("hidden-size", model_.hidden);
    if (model_.ffn_hidden > 0) list_.add("ffn-hidden-size", model_.ffn_hidden);
    write_attention();
    write_other_mixers();
    write_experts();
    list_.add_if(model_.gated_mlp, "swiglu");
    list_.add_if(model_.biases != Biases::all, "disable-bias-linear");
    list_.add_if(model_.biases == Biases::qkv, "add-qkv-bias");
    if (model_.learned_positions == 0) {
      list_.add("position-embedding-type", model_.rotary ? "rope" : "none");
      list_.add("normalization", "RMSNorm");
    }
    if (model_.residual_streams > 1) {
      list_.add("enable-hyper-connections");
      list_.add("num-residual-streams", model_.residual_streams);
    }
    if (job_.mtp_layers > 0) list_.add("mtp-num-layers", job_.mtp_layers);
    list_.add("vocab-size", model_.vocab);
    list_.add_if(!model_.tied_embeddings, "untie-embeddings-and-output-weights");
    list_.add("seq-length", job_.sequence_length);
    list_.add("max-position-embeddings", std::max<std::int64_t>(job_.sequence_length, model_.learned_positions));
    list_.lacks_if(model_.norms_per_layer > 2, "the norms after attention and the feed-forward");
    list_.lacks_if(model_.patches.has_value(), "the vision model's patches");
  }

 private:
  bool has(int type, std::string_view kind) const {
    return std::ranges::count(stack_.kinds(type), kind, &layers::Kind::name) > 0;
  }

  // For each layer, the value of the first of those kinds that it has, or 0.
  std::vector<int> by_layer(const std::map<std::string_view, int>& values, bool with_mtp = false) const {
    std::vector<int> all;
    for (int layer = 0; layer < stack_.layers() + (with_mtp ? stack_.mtp_layers() : 0); ++layer) {
      const int type = layer < stack_.layers() ? stack_.type_of(layer) : stack_.mtp_type();
      const auto found = std::ranges::find_if(values, [&](const auto& value) { return has(type, value.first); });
      all.push_back(found == values.end() ? 0 : found->second);
    }
    return all;
  }

  // Where only some layers have the kind, says which.
  void add_where(const char* flag, std::string_view kind) {
    const std::vector<int> marks = by_layer({{kind, 1}});
    if (std::ranges::count(marks, 0) > 0) list_.add(flag, python_list(marks));
  }

  // The types of a chunk's layers, less those of multi-token prediction.
  std::vector<int> own_layers(const Chunk& chunk) const {
    std::vector<int> types;
    for (const Block block : chunk.blocks) {
      if (block.is_layer() && stack_.count(block.type()) > 0) types.push_back(block.type());
    }
    return types;
  }

  std::string symbols(int type) const {
    static const std::map<std::string_view, char> known{{"mamba", 'M'},  {"mamba1", 'M'}, {"delta_net", 'G'},
                                                        {"sparse", 'D'}, {"mlp", '-'},    {"experts", 'E'}};
    std::string text;
    for (const layers::Kind* kind : stack_.kinds(type)) {
      if (kind != &layers::mtp_merge) text += known.contains(kind->name) ? known.at(kind->name) : '*';
    }
    return text;
  }

  void write_pattern() {
    std::vector<std::string> chunks;
    for (const Chunk& chunk : layout_.chunks) {
      chunks.emplace_back();
      for (const int type : own_layers(chunk)) chunks.back() += symbols(type);
    }
    for (int depth = 0; depth < job_.mtp_layers; ++depth) chunks.back() += "/" + symbols(stack_.mtp_type());
    list_.add("hybrid-layer-pattern", fmt::format("'{}'", fmt::join(chunks, "|")));
    list_.add("spec", "megatron.core.models.hybrid.hybrid_layer_specs hybrid_stack_spec");
  }

  void write_layers() {
    std::vector<std::string> chunks;
    std::set<std::size_t> sizes;
    for (const Chunk& chunk : layout_.chunks) {
      const std::size_t count = own_layers(chunk).size();
      sizes.insert(count);
      chunks.push_back((chunk.has(Block::embedding()) ? "E" : "") + (count > 0 ? fmt::format("t*{}", count) : ""));
    }
    chunks.back() += std::string(job_.mtp_layers, 'm') + "L";
    if (sizes.size() > 1) {
      list_.add("pipeline-model-parallel-layout", fmt::format("'{}'", fmt::join(chunks, "|")));
    } else if (chunks.size() > layout_.stages.size()) {
      list_.add("num-virtual-stages-per-pipeline-rank", chunks.size() / layout_.stages.size());
    }
    list_.add("num-layers", model_.layers);
    if (model_.experts) add_where("moe-layer-freq", "experts");
    if (model_.delta_net) {
      list_.add("experimental-attention-variant", "gated_delta_net");
      list_.add("linear-attention-freq", python_list(by_layer({{"delta_net", 1}})));
    }
  }

  void write_attention() {
    list_.add("num-attention-heads", model_.heads);
    if (const auto& compressed = model_.compressed_attention) {
      list_.add("multi-latent-attention");
      list_.add("experimental-attention-variant", "dsv4_hybrid");
      list_.add("q-lora-rank", compressed->q_lora_rank);
      list_.add("qk-pos-emb-head-dim", compressed->rope_head_dim);
      list_.add("v-head-dim", model_.head_dim);
      list_.add("o-groups", compressed->output_groups);
      list_.add("o-lora-rank", compressed->output_rank);
      list_.add("csa-window-size", model_.window->tokens);
      list_.add("csa-compress-ratios",
                python_list(by_layer(
                    {{"compressed", compressed->ratio}, {"compressed_sparse", compressed->sparse_ratio}}, true)));
    } else if (const auto& latent = model_.latent_attention) {
      list_.add("multi-latent-attention");
      if (model_.indexer) list_.add("experimental-attention-variant", "dsa");
      if (latent->q_lora_rank > 0) list_.add("q-lora-rank", latent->q_lora_rank);
      list_.add("kv-lora-rank", latent->kv_lora_rank);
      list_.add("qk-head-dim", latent->qk_nope_head_dim);
      list_.add("qk-pos-emb-head-dim", latent->qk_rope_head_dim);
      list_.add("v-head-dim", latent->v_head_dim);
      list_.lacks_if(model_.window.has_value(), "a window on latent attention");
    } else {
      write_plain_attention();
    }
    if (const auto& indexer = model_.indexer) {
      list_.add("dsa-indexer-n-heads", indexer->heads);
      list_.add("dsa-indexer-head-dim", indexer->head_dim);
      list_.add("dsa-indexer-topk", indexer->selected);
      list_.add("no-rope-fusion");
    }
    list_.add_if(model_.qk_norm || model_.latent_attention || model_.compressed_attention, "qk-layernorm");
    list_.add_if(model_.gated_attention, "attention-output-gate");
  }

  void write_plain_attention() {
    list_.add("kv-channels", model_.head_dim);
    list_.add_if(model_.kv_heads != model_.heads, "group-query-attention");
    if (model_.kv_heads != model_.heads) list_.add("num-query-groups", model_.kv_heads);
    list_.lacks_if(model_.v_head_dim > 0 || model_.keys_as_values, "the shape of attention's values");
    const auto& window = model_.window;
    if (!window || window->layers == 0) return;
    // Megatron counts the tokens before the query's own.
    list_.add("window-size", fmt::format("{},0", window->tokens - 1));
    add_where("window-attn-skip-freq", "window");
    list_.lacks_if(window->chunked, "attention within chunks, for which a sliding window stands");
    list_.lacks_if(window->heads + window->kv_heads + window->head_dim + window->v_head_dim > 0,
                   "the windowed layers' own heads");
  }

  void write_other_mixers() {
    if (const auto& mamba = model_.mamba) {
      list_.add("mamba-num-heads", mamba->heads);
      list_.add("mamba-head-dim", mamba->head_dim);
      list_.add("mamba-state-dim", mamba->state);
      list_.add("mamba-num-groups", mamba->groups);
    }
    list_.lacks_if(model_.mamba1.has_value(), "Mamba-1 layers");
    if (const auto& delta = model_.delta_net) {
      list_.add("linear-num-key-heads", delta->key_heads);
      list_.add("linear-num-value-heads", delta->value_heads);
      list_.add("linear-key-head-dim", delta->key_head_dim);
      list_.add("linear-value-head-dim", delta->value_head_dim);
      list_.add("linear-conv-kernel-dim", delta->conv);
    }
  }

  void write_experts() {
    const auto& experts = model_.experts;
    if (!experts) return;
    list_.add("num-experts", experts->count);
    list_.add("moe-router-topk", experts->active);
    list_.add_if(experts->active == 1, "moe-router-pre-softmax");
    list_.add("moe-ffn-hidden-size", experts->ffn_hidden);
    if (experts->shared > 0)
      list_.add("moe-shared-expert-intermediate-size", static_cast<std::int64_t>(experts->shared_width()));
    if (experts->latent > 0) list_.add("moe-latent-size", experts->latent);
    if (experts->groups && experts->groups->visited < experts->groups->count) {
      list_.add("moe-router-num-groups", experts->groups->count);
      list_.add("moe-router-group-topk", experts->groups->visited);
    }
  }

  FlagList& list_;
  const TrainingJob& job_;
  const Transformer& model_;
  const layers::LayerStack& stack_;
  const PipelineLayout& layout_;
};

}  // namespace

void add_model_flags(FlagList& list, const TrainingJob& job, const layers::LayerStack& stack,
                     const PipelineLayout& layout) {
  ModelFlags(list, job, stack, layout).write();
}

}  // namespace rackcast::training
