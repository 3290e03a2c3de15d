#include <fmt/format.h>

#include <array>
#include <utility>

#include "models/layers/layer_order.hpp"
#include "models/training/blueprint.hpp"
#include "models/training/launch/flag_list.hpp"
#include "sim/arithmetic.hpp"

namespace rackcast {

using namespace training;

namespace {

void add_layout_flags(FlagList& list, const TrainingJob& job, const Plan& plan) {
  list.add("tensor-model-parallel-size", plan.tensor);
  list.add("pipeline-model-parallel-size", plan.pipeline);
  if (plan.context > 1) {
    list.add("context-parallel-size", plan.context);
    list.add("cp-comm-type", plan.context_exchange == ContextExchange::ring ? "p2p" : "a2a");
  }
  list.add_if(plan.pipeline > 1 && plan.rank_order == RankOrder::pipeline_first, "use-tp-pp-dp-mapping");
  list.add("micro-batch-size", plan.micro_batch);
  list.add("global-batch-size", job.global_batch);
  list.add_if(plan.sequence_parallel && plan.tensor > 1, "sequence-parallel");
  list.add_if(plan.overlap_tensor && plan.tensor > 1, "tp-comm-overlap");
  list.lacks_if(plan.pipeline > 1 && plan.schedule != PipelineSchedule::one_forward_one_backward,
                "the pipeline's schedule");
}

void add_dispatch_flags(FlagList& list, const TrainingJob& job, const Plan& plan, const Trainer& trainer,
                        const Node& node) {
  if (!job.model.experts) return;
  list.add("expert-model-parallel-size", plan.expert);
  list.add("expert-tensor-parallel-size", plan.expert_tensor);
  const Dispatcher dispatcher = plan.expert > 1 ? dispatcher_of(trainer, plan, node) : Dispatcher::alltoall;
  list.add("moe-token-dispatcher-type", dispatcher == Dispatcher::alltoall ? "alltoall" : "flex");
  if (dispatcher != Dispatcher::alltoall) {
    list.add("moe-flex-dispatcher-backend", dispatcher == Dispatcher::deepep ? "deepep" : "hybridep");
    list.add("moe-router-dtype", "fp32");
  }
  list.add("moe-grouped-gemm");
  list.add("moe-permute-fusion");
  list.add_if(plan.overlap_experts, "overlap-moe-expert-parallel-comm");
  if (trainer.graphs != CudaGraphs::step) return;
  // A graph needs fixed shapes.
  constexpr double capacity = 1.5;
  list.add(dispatcher == Dispatcher::hybridep ? "moe-expert-rank-capacity-factor" : "moe-expert-capacity-factor",
           capacity);
  list.add(dispatcher == Dispatcher::hybridep ? "use-transformer-engine-op-fuser" : "moe-pad-expert-input-to-capacity");
}

void add_optimizer_flags(FlagList& list, const TrainingJob& job, const Plan& plan) {
  const Optimizer optimizer = job.software.optimizer;
  const bool muon = optimizer == Optimizer::muon;
  if (muon) list.add("optimizer", plan.zero > 0 ? "dist_muon" : "muon");
  list.add_if(plan.zero > 0 && !muon, "use-distributed-optimizer");
  if (plan.zero > 1) {
    list.add("use-megatron-fsdp");
    list.add("data-parallel-sharding-strategy", plan.zero == 2 ? "optim_grads" : "optim_grads_params");
    list.add("ckpt-format", "fsdp_dtensor");
  }
  if (const int copies = plan.data * plan.context / plan.shard_group; plan.zero > 0 && copies > 1) {
    list.add("num-distributed-optimizer-instances", copies);
  }
  list.add_if(plan.overlap_data, "overlap-grad-reduce");
  list.add_if(plan.overlap_data && plan.zero > 0, "overlap-param-gather");
  const bool offloaded = plan.offload.has(Offloaded::optimizer);
  list.add_if(offloaded || optimizer == Optimizer::adam_bf16, "use-precision-aware-optimizer");
  list.add_if(offloaded, "optimizer-cpu-offload");
  if (optimizer != Optimizer::adam_bf16) return;
  if (job.software.fp32_gradients != true) list.add("main-grads-dtype", "bf16");
  for (const char* flag : {"exp-avg-dtype", "exp-avg-sq-dtype"}) list.add(flag, "bf16");
}

void add_memory_flags(FlagList& list, const TrainingJob& job, const Plan& plan) {
  const Transformer& model = job.model;
  if (plan.offload.has(Offloaded::activations)) {
    list.add("fine-grained-activation-offloading");
    list.add("offload-modules", model.experts ? "expert_fc1 moe_act" : "mlp_norm");
    list.environment.emplace_back("NVTE_CPU_OFFLOAD_V1=1");
  }
  if (plan.recompute == Recompute::none) return;
  list.add("recompute-granularity", plan.recompute == Recompute::full ? "full" : "selective");
  if (plan.recompute == Recompute::full) {
    // `block` takes the count for each chunk.
    const bool all = plan.recompute_layers == 0;
    list.add("recompute-method", all ? "uniform" : "block");
    // A hybrid's mixer and its feed-forward each count as a layer.
    const bool halves = std::ranges::any_of(layers::layer_pattern(model),
                                            [](const std::string& kinds) { return kinds.starts_with("mamba+"); });
    const int each = divide_up(plan.recompute_layers, plan.pipeline * plan.virtual_stages) * (halves ? 2 : 1);
    list.add("recompute-num-layers", all ? 1 : each);
    list.lacks_if(plan.recompute_layers % (plan.pipeline * plan.virtual_stages) != 0,
                  "the exact count of recomputed layers, which is rounded up for each chunk");
    return;
  }
  // In the order of RecomputedModule. Megatron refuses a module that the model lacks.
  const bool routed = model.experts.has_value();
  const std::array<std::pair<const char*, bool>, 6> modules{
      {{"core_attn", true},
       {"mla_up_proj", model.latent_attention || model.compressed_attention},
       {"mlp", true},
       {"moe", routed},
       {"moe_act", routed},
       {"layernorm", true}}};
  std::vector<std::string_view> names;
  for (std::size_t index = 0; index < modules.size(); ++index) {
    const auto [name, present] = modules[index];
    if (present && plan.recompute_modules.has(static_cast<RecomputedModule>(index))) names.emplace_back(name);
  }
  if (!names.empty()) list.add("recompute-modules", fmt::format("{}", fmt::join(names, " ")));
}

void add_precision_flags(FlagList& list, const TrainingJob& job, const Plan& plan, const Trainer& trainer,
                         const Gpu& gpu) {
  const TrainingSoftware& software = job.software;
  const bool bf16 = bytes_per_activation(job.precision) == 2 && job.precision != Precision::fp16;
  list.add_if(job.precision == Precision::fp16, "fp16");
  list.lacks_if(job.precision == Precision::tf32, "products in tf32");
  list.add_if(bf16, "bf16");
  list.add_if(bf16 && trainer.reduced_bytes == 2, "grad-reduce-in-bf16");
  list.add_if(job.precision == Precision::fp16 && trainer.reduced_bytes == 4, "accumulate-allreduce-grads-in-fp32");
  if (bytes_per_value(job.precision) >= 2) return;
  const bool fp8 = job.precision == Precision::fp8;
  const bool narrow_weights = plan.zero > 0 && trainer.narrow_weights;
  list.add(fp8 ? "fp8-format" : "fp4-format", fp8 ? "hybrid" : "e2m1");
  if (fp8 && software.fp8_scaling == Fp8Scaling::block) {
    const bool microscaled = gpu.architecture == "blackwell" || gpu.architecture == "cdna4";
    list.add("fp8-recipe", microscaled ? "mxfp8" : "blockwise");
    list.add_if(microscaled && narrow_weights && plan.zero < 2, "reuse-grad-buf-for-mxfp8-param-ag");
  }
  list.add_if(narrow_weights, fp8 ? "fp8-param-gather" : "fp4-param-gather");
  list.add_if(trainer.narrow_attention, "fp8-dot-product-attention");
}

void add_kernel_flags(FlagList& list, const TrainingJob& job, const Trainer& trainer) {
  // Transformer Engine picks the quickest fused kernel, which alone has fp8.
  if (!job.software.flash_attention) list.add("attention-backend", "unfused");
  list.add("cross-entropy-loss-fusion");
  if (!trainer.dropout) {
    list.add("hidden-dropout", 0);
    list.add("attention-dropout", 0);
  }
  const CudaGraphs graphs = trainer.graphs;
  if (graphs == CudaGraphs::none) return;
  list.add("cuda-graph-impl", graphs == CudaGraphs::step ? "full_iteration" : "transformer_engine");
  if (graphs == CudaGraphs::layers && job.model.experts) {
    list.add("cuda-graph-modules",
             job.model.mamba ? "mamba attn moe_router moe_preprocess" : "attn moe_router moe_preprocess");
  }
  list.add("te-rng-tracker");
  list.add_if(graphs == CudaGraphs::step, "no-check-for-nan-in-loss-and-grad");
}

// Before Blackwell, tensor and context collectives overlap only from one hardware queue. FSDP and overlapped experts
// need more.
void add_queue_count(FlagList& list, const Plan& plan, const Gpu& gpu) {
  if (plan.zero > 1 || plan.overlap_experts) {
    list.environment.emplace_back("CUDA_DEVICE_MAX_CONNECTIONS=32");
  } else if (plan.tensor * plan.context > 1 && gpu.architecture != "blackwell") {
    list.environment.emplace_back("CUDA_DEVICE_MAX_CONNECTIONS=1");
  }
}

}  // namespace

LaunchCommand megatron_launch(const TrainingJob& job, const Plan& plan, const Node& node,
                              std::span<const int> chunk_layers) {
  const Gpu& gpu = node.gpu;
  const Blueprint blueprint(job, {}, node);
  FlagList list;
  list.launcher = torchrun_for(job, node);
  add_queue_count(list, plan, gpu);
  add_layout_flags(list, job, plan);
  add_dispatch_flags(list, job, plan, blueprint.trainer, node);
  add_optimizer_flags(list, job, plan);
  add_memory_flags(list, job, plan);
  add_precision_flags(list, job, plan, blueprint.trainer, gpu);
  add_kernel_flags(list, job, blueprint.trainer);
  add_model_flags(list, job, blueprint.stack, launched_layout(blueprint, plan, chunk_layers));
  list.lacks_if(job.lora.has_value(), "the LoRA adapters");
  return list;
}

}  // namespace rackcast
