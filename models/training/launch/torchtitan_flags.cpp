// TorchTitan's options of August 2026. They are laid over a recipe with a plan of its own, so each key is stated.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "models/training/launch/flag_list.hpp"

namespace rackcast {

using namespace training;

namespace {

struct TitanRecipe {
  const char* module;
  const char* config;
  std::array<int, 5> shape;  // layers, hidden, heads, vocabulary and experts
  bool converts_to_fp8 = false;
};

constexpr std::array titan_recipes{TitanRecipe{"llama3", "llama3_8b", {32, 4096, 32, 128256, 0}},
                                   TitanRecipe{"llama3", "llama3_70b", {80, 8192, 64, 128256, 0}},
                                   TitanRecipe{"llama3", "llama3_405b", {126, 16384, 128, 128256, 0}, true},
                                   TitanRecipe{"qwen3", "qwen3_0_6b", {28, 1024, 16, 151936, 0}},
                                   TitanRecipe{"qwen3", "qwen3_1_7b", {28, 2048, 16, 151936, 0}},
                                   TitanRecipe{"qwen3", "qwen3_14b", {40, 5120, 40, 151936, 0}},
                                   TitanRecipe{"qwen3", "qwen3_30b_a3b", {48, 2048, 32, 151936, 128}},
                                   TitanRecipe{"deepseek_v3", "deepseek_v3_671b", {61, 7168, 128, 129280, 256}},
                                   TitanRecipe{"gpt_oss", "gpt_oss_20b", {24, 2880, 64, 201088, 32}},
                                   TitanRecipe{"gpt_oss", "gpt_oss_120b", {36, 2880, 64, 201088, 128}}};

// The model, its number format and its dispatcher are the recipe's.
void add_titan_recipe(FlagList& list, const TrainingJob& job, const Plan& plan, Dispatcher dispatcher) {
  const Transformer& model = job.model;
  const std::array shape{model.layers, model.hidden, model.heads, model.vocab,
                         model.experts ? model.experts->count : 0};
  const auto* recipe = std::ranges::find(titan_recipes, shape, &TitanRecipe::shape);
  const bool known = recipe != titan_recipes.end() && !model.indexer;
  list.add("module", known ? recipe->module : "YOUR_MODULE");
  list.add("config", known ? recipe->config : "YOUR_RECIPE");
  list.lacks_if(!known, "the model");
  const bool converted = known && recipe->converts_to_fp8;
  const bool as_converted = job.precision == Precision::fp8 && job.software.fp8_scaling == Fp8Scaling::tensor;
  if (converted ? !as_converted : job.precision != Precision::bf16) {
    list.left_out.push_back(fmt::format("products in {}", precision_name(job.precision)));
  }
  list.lacks_if(converted && as_converted && job.software.fp8_weights == false, "weights that are gathered in bf16");
  list.lacks_if(plan.expert > 1 && dispatcher == Dispatcher::deepep, "the DeepEP dispatcher");
  list.lacks_if(plan.expert > 1 && dispatcher == Dispatcher::hybridep, "the HybridEP dispatcher");
  list.lacks_if(plan.overlap_experts, "the overlap of experts");
  list.lacks_if(!job.software.flash_attention, "unfused attention");
  list.lacks_if(job.mtp_layers > 0, "multi-token prediction");
  list.lacks_if(job.lora.has_value(), "the LoRA adapters");
}

void add_titan_degrees(FlagList& list, const Plan& plan) {
  // Context ranks always shard the weights, and are not counted in the degree.
  const int shards = plan.zero == 0 ? 1 : std::max(1, plan.shard_group / plan.context);
  const bool expressed = plan.zero == 0 ? plan.context == 1 : plan.shard_group % plan.context == 0;
  const int degree = plan.data % shards == 0 ? shards : plan.data;
  list.lacks_if(!expressed || (plan.zero == 1 && plan.shard_group > 1), "how the weights are sharded");
  list.add("parallelism.data_parallel_replicate_degree", plan.data / degree);
  list.add("parallelism.data_parallel_shard_degree", degree);
  list.add("parallelism.fsdp_reshard_after_forward", plan.zero == 2 ? "never" : "default");
  list.add("parallelism.tensor_parallel_degree", plan.tensor);
  list.add_if(plan.tensor > 1 && !plan.sequence_parallel, "parallelism.no-enable-sequence-parallel");
  list.add("parallelism.context_parallel_degree", plan.context);
  if (plan.context > 1) list.add("parallelism.spmd_backend", "spmd_types");
  list.add("parallelism.expert_parallel_degree", plan.expert);
  list.add("parallelism.pipeline_parallel_degree", plan.pipeline);
  list.lacks_if(!plan.overlap_data && plan.data * plan.context > 1, "data traffic without overlap");
}

// Whether the chunks have the layers that TorchTitan deals them, where the embedding and the loss count as `weight`
// layers each.
bool titan_deals(const PipelineLayout& layout, int layers, int weight) {
  const auto count = static_cast<int>(layout.chunks.size());
  for (int index = 0; index < count; ++index) {
    const int ends = index == 0 || index == count - 1 ? weight : 0;
    if (layout.chunks[index].layers() != divide_up(layers + 2 * weight - index, count) - ends) return false;
  }
  return true;
}

void add_titan_pipeline(FlagList& list, const Blueprint& blueprint, const Plan& plan, const PipelineLayout& layout) {
  if (plan.pipeline == 1) return;
  // In the order of PipelineSchedule.
  const std::array names{plan.virtual_stages > 1 ? "Interleaved1F1B" : "1F1B", "InterleavedZeroBubble", "DualPipeV"};
  list.add("parallelism.pipeline_parallel_schedule", names.at(static_cast<std::size_t>(plan.schedule)));
  list.add("parallelism.num_pp_microbatches", blueprint.micro_batches(plan));
  const int layers = blueprint.job.model.layers;
  const int weight = titan_deals(layout, layers, 0) ? 0 : 1;
  list.add("parallelism.pipeline_parallel_first_stage_less_layers", weight);
  list.add("parallelism.pipeline_parallel_last_stage_less_layers", weight);
  // Up to two chunks a rank follow from the schedule. More follow from a chunk's size, which cannot give every count.
  const int chunks = plan.pipeline * plan.virtual_stages;
  const int size = divide_up(layers + 2 * weight, chunks);
  const bool counted = plan.virtual_stages <= 2 || divide_up(layers + 2 * weight, size) == chunks;
  if (counted && plan.virtual_stages > 2) list.add("parallelism.pipeline_parallel_layers_per_stage", size);
  list.lacks_if(!counted || !titan_deals(layout, layers, weight),
                "each chunk's layers (parallelism.module_fqns_per_model_part)");
}

void add_titan_switches(FlagList& list, const TrainingJob& job, const Plan& plan, const Trainer& trainer) {
  const TrainingSoftware& software = job.software;
  list.add(software.compiled ? "compile.enable" : "compile.no-enable");
  if (software.compiled) list.add("compile.components", "model,loss");
  list.add(plan.tensor > 1 && plan.overlap_tensor ? "compile.enable_async_tensor_parallel"
                                                  : "compile.no-enable-async-tensor-parallel");
  list.add(trainer.graphs == CudaGraphs::step ? "training.no-disable-cuda-graphs" : "training.disable_cuda_graphs");
  list.lacks_if(trainer.graphs == CudaGraphs::layers, "CUDA graphs of layers");
  if (software.optimizer == Optimizer::adam_bf16) list.add("optimizer.implementation", "fused_opt_states_bf16");
  list.lacks_if(software.optimizer == Optimizer::muon, "the Muon optimizer");
  list.lacks_if(trainer.reduced_bytes == 2, "gradients in bf16");
  const bool offloaded = plan.offload.has(Offloaded::optimizer);
  list.add_if(offloaded, "training.enable_cpu_offload");
  list.lacks_if(offloaded, "weights that stay on the GPU while the optimizer is offloaded");
  list.lacks_if(plan.offload.has(Offloaded::activations), "offloaded activations");
  list.lacks_if(plan.recompute_layers > 0 || !plan.recompute_modules.empty(), "which parts are recomputed");
  // A subcommand, which must come last. In the order of Recompute.
  constexpr std::array kinds{"none", "selective", "full"};
  list.flags.push_back(fmt::format("activation-checkpoint:{}", kinds.at(static_cast<std::size_t>(plan.recompute))));
}

}  // namespace

LaunchCommand torchtitan_launch(const TrainingJob& job, const Plan& plan, const Node& node,
                                std::span<const int> chunk_layers) {
  const Blueprint blueprint(job, {}, node);
  FlagList list;
  list.launcher = torchrun_for(job, node);
  list.script = "-m torchtitan.train";
  list.environment.emplace_back("PYTORCH_ALLOC_CONF=expandable_segments:True");
  add_titan_recipe(list, job, plan, dispatcher_of(blueprint.trainer, plan, node));
  list.add("training.max_context_length", job.sequence_length);
  list.add("training.num_tokens_per_microbatch_per_dp_rank", job.sequence_length * plan.micro_batch);
  list.add("training.num_tokens_per_train_step", job.sequence_length * job.global_batch);
  add_titan_degrees(list, plan);
  add_titan_pipeline(list, blueprint, plan, launched_layout(blueprint, plan, chunk_layers));
  add_titan_switches(list, job, plan, blueprint.trainer);
  return list;
}

}  // namespace rackcast
