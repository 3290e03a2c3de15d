#include <fmt/format.h>

#include <array>

#include "models/training/plan.hpp"
#include "models/training/schedule/chunks.hpp"

namespace rackcast {

using namespace training;

namespace {

class FlagList {
 public:
  void add(const char* flag, const auto& value) { flags.push_back(fmt::format("--{} {}", flag, value)); }
  void add_if(bool wanted, const char* flag) {
    if (wanted) flags.push_back(fmt::format("--{}", flag));
  }
  std::vector<std::string> flags;
};

void add_model_flags(FlagList& list, const TrainingJob& job) {
  const Transformer& model = job.model;
  list.add("num-layers", model.layers);
  list.add("hidden-size", model.hidden);
  list.add("ffn-hidden-size", model.ffn_hidden);
  list.add("num-attention-heads", model.heads);
  if (const auto& latent = model.latent_attention) {
    list.add_if(true, "multi-latent-attention");
    if (latent->q_lora_rank > 0) list.add("q-lora-rank", latent->q_lora_rank);
    list.add("kv-lora-rank", latent->kv_lora_rank);
    list.add("qk-head-dim", latent->qk_nope_head_dim);
    list.add("qk-pos-emb-head-dim", latent->qk_rope_head_dim);
    list.add("v-head-dim", latent->v_head_dim);
  } else {
    list.add("kv-channels", model.head_dim);
    list.add_if(model.kv_heads != model.heads, "group-query-attention");
    if (model.kv_heads != model.heads) list.add("num-query-groups", model.kv_heads);
  }
  list.add_if(model.gated_mlp, "swiglu");
  list.add_if(model.biases != Biases::all, "disable-bias-linear");
  list.add_if(model.biases == Biases::qkv, "add-qkv-bias");
  if (model.learned_positions == 0) {
    list.add("position-embedding-type", "rope");
    list.add("normalization", "RMSNorm");
  }
  list.add("vocab-size", model.vocab);
  list.add_if(!model.tied_embeddings, "untie-embeddings-and-output-weights");
  list.add("seq-length", job.sequence_length);
  list.add("max-position-embeddings", job.sequence_length);
  if (const auto& experts = model.experts) {
    list.add("num-experts", experts->count);
    list.add("moe-router-topk", experts->active);
    list.add("moe-ffn-hidden-size", experts->ffn_hidden);
    if (experts->shared > 0) list.add("moe-shared-expert-intermediate-size", experts->shared * experts->ffn_hidden);
    if (experts->dense_layers > 0) {
      list.add("moe-layer-freq",
               fmt::format("'([0]*{}+[1]*{})'", experts->dense_layers, model.layers - experts->dense_layers));
    }
    list.add("moe-token-dispatcher-type", "alltoall");
  }
}

void add_pipeline_flags(FlagList& list, const Transformer& model, const Plan& plan) {
  list.add("pipeline-model-parallel-size", plan.pipeline);
  if (model.layers % (plan.pipeline * plan.virtual_stages) == 0) {
    if (plan.virtual_stages > 1) list.add("num-virtual-stages-per-pipeline-rank", plan.virtual_stages);
    return;
  }
  std::vector<std::string> stages;
  const PipelineLayout layout(layers::LayerStack(model), plan, 1);
  for (const Chunk& chunk : layout.chunks) {
    const int layers = chunk.layers();
    stages.push_back(fmt::format("{}{}{}", chunk.has(Block::embedding()) ? "E" : "",
                                 layers > 0 ? fmt::format("t*{}", layers) : "", chunk.has(Block::head()) ? ",L" : ""));
  }
  list.add("pipeline-model-parallel-layout", fmt::format("'{}'", fmt::join(stages, "|")));
}

}  // namespace

std::vector<std::string> megatron_flags(const TrainingJob& job, const Plan& plan) {
  FlagList list;
  list.add("tensor-model-parallel-size", plan.tensor);
  add_pipeline_flags(list, job.model, plan);
  if (plan.context > 1) list.add("context-parallel-size", plan.context);
  if (job.model.experts) {
    list.add("expert-model-parallel-size", plan.expert);
    list.add("expert-tensor-parallel-size", plan.expert_tensor);
  }
  list.add("micro-batch-size", plan.micro_batch);
  list.add("global-batch-size", job.global_batch);
  list.add_if(plan.sequence_parallel && plan.tensor > 1, "sequence-parallel");
  list.add_if(plan.overlap_tensor && plan.tensor > 1, "tp-comm-overlap");
  list.add_if(plan.zero > 0, "use-distributed-optimizer");
  list.add_if(plan.zero > 1, "use-megatron-fsdp");
  if (plan.zero > 1) list.add("data-parallel-sharding-strategy", plan.zero == 2 ? "optim_grads" : "optim_grads_params");
  if (const int copies = plan.data * plan.context / plan.shard_group; plan.zero > 0 && copies > 1) {
    list.add("num-distributed-optimizer-instances", copies);
  }
  list.add_if(plan.overlap_data, "overlap-grad-reduce");
  list.add_if(plan.overlap_data && plan.zero > 0, "overlap-param-gather");
  if (plan.recompute != Recompute::none) {
    list.add("recompute-granularity", plan.recompute == Recompute::full ? "full" : "selective");
  }
  if (plan.recompute == Recompute::full) {
    list.add("recompute-method", "uniform");
    list.add("recompute-num-layers", 1);
  }
  const bool half = bytes_per_activation(job.precision) == 2;
  list.add_if(job.precision == Precision::fp16, "fp16");
  list.add_if(half && job.precision != Precision::fp16, "bf16");
  list.add_if(half && job.precision != Precision::fp16, "grad-reduce-in-bf16");
  if (job.precision == Precision::fp8) list.add("fp8-format", "hybrid");
  if (job.precision == Precision::fp4) list.add("fp4-format", "e2m1");
  list.add_if(job.software.flash_attention, "use-flash-attn");
  add_model_flags(list, job);
  return list.flags;
}

}  // namespace rackcast
