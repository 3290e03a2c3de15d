// Each trainer's rules, as read from its source. docs/searches.md names the releases.

#include "models/training/launch/rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "models/training/launch/offers.hpp"

namespace rackcast {
namespace {

struct Launch {
  const TrainingJob& job;
  const TrainingSoftware& software;
  const Transformer& model;
  const Plan& plan;
  const Node& node;

  std::int64_t micro_batches() const { return job.global_batch / plan.data / plan.micro_batch; }
  int data_ranks() const { return plan.data * plan.context; }
  bool has_data_traffic() const { return data_ranks() > 1; }
  bool splits_sequence() const { return plan.sequence_parallel && plan.tensor > 1; }
  bool uses(Dispatcher dispatcher) const { return plan.expert > 1 && software.dispatcher == dispatcher; }
  bool exchanges_by(ContextExchange exchange) const { return plan.context > 1 && plan.context_exchange == exchange; }
  bool runs(PipelineSchedule schedule) const { return plan.pipeline > 1 && plan.schedule == schedule; }
  bool narrow() const { return bytes_per_value(job.precision) < 2; }

  // Whether every feed-forward's and attention's inner width on a rank is a multiple of 16.
  bool suits_fp8() const {
    const auto splits = [](std::int64_t width, int ways) { return width % (std::int64_t{16} * ways) == 0; };
    const bool has_dense = !model.experts || model.experts->dense_layers > 0;
    return model.hidden % 16 == 0 && splits(std::int64_t{model.heads} * model.head_dim, plan.tensor) &&
           (!has_dense || splits(model.ffn_hidden, plan.tensor)) &&
           (!model.experts || splits(model.experts->ffn_hidden, plan.expert_tensor));
  }
};

struct Rule {
  std::string_view trainers;  // between spaces
  std::string_view text;
  bool (*holds)(const Launch& it);
};

constexpr std::string_view mcore = "megatron-core";
constexpr std::string_view titan = "pytorch";
constexpr std::string_view deepspeed = "megatron-deepspeed";
constexpr std::string_view megatrons = "megatron-core megatron-legacy megatron-deepspeed";

using L = const Launch&;

// clang-format off
constexpr auto rule_table = std::to_array<Rule>({
    // Splitting a layer.
    {"megatron-core megatron-legacy", "the key-value heads must be a multiple or a divisor of tensor",
     [](L it) { return it.model.kv_heads % it.plan.tensor == 0 || it.plan.tensor % it.model.kv_heads == 0; }},
    {"pytorch megatron-deepspeed transformers llm-foundry nanotron", "tensor must divide the key-value heads",
     [](L it) { return it.model.kv_heads % it.plan.tensor == 0; }},
    {mcore, "compressed attention needs tensor 1",
     [](L it) { return !it.model.compressed_attention || it.plan.tensor == 1; }},
    {megatrons, "under sequence_parallel, tensor must divide a context rank's tokens of a sequence",
     [](L it) { return !it.splits_sequence() || it.job.sequence_length / it.plan.context % it.plan.tensor == 0; }},
    {titan, "a micro-batch's tokens must divide by tensor under sequence_parallel, times 2 x context above context 1",
     [](L it) {
       const int ways = (it.splits_sequence() ? it.plan.tensor : 1) * (it.plan.context > 1 ? 2 * it.plan.context : 1);
       return it.job.sequence_length * it.plan.micro_batch % ways == 0;
     }},
    {mcore, "overlap_tensor needs sequence_parallel",
     [](L it) { return !it.plan.overlap_tensor || it.plan.tensor == 1 || it.plan.sequence_parallel; }},
    {titan, "overlap_tensor needs software.compiled",
     [](L it) { return !it.plan.overlap_tensor || it.plan.tensor == 1 || it.software.compiled; }},
    {mcore, "fp8 and fp4 products need each rank's widths to be multiples of 16",
     [](L it) { return !it.narrow() || it.suits_fp8(); }},

    // Context ranks.
    {"megatron-legacy llm-foundry", "it has no context parallelism", [](L it) { return it.plan.context == 1; }},
    {"megatron-core transformers", "2 x context must divide the sequence",
     [](L it) { return it.plan.context == 1 || it.job.sequence_length % (std::int64_t{2} * it.plan.context) == 0; }},
    {"megatron-core pytorch transformers", "context above 1 needs software.flash_attention",
     [](L it) { return it.plan.context == 1 || it.software.flash_attention; }},
    {mcore, "under an all-to-all context_exchange, tensor x context must divide the key-value heads",
     [](L it) {
       return !it.exchanges_by(ContextExchange::all_to_all) || it.model.kv_heads % (it.plan.tensor * it.plan.context) == 0;
     }},
    {deepspeed, "its only context_exchange is all-to-all", [](L it) { return !it.exchanges_by(ContextExchange::ring); }},
    {"pytorch nanotron", "its only context_exchange is ring",
     [](L it) { return !it.exchanges_by(ContextExchange::all_to_all); }},

    // Pipelines.
    {"llm-foundry transformers", "it has no pipeline", [](L it) { return it.plan.pipeline == 1; }},
    {titan, "a model with tied embeddings cannot have a pipeline",
     [](L it) { return it.plan.pipeline == 1 || !it.model.tied_embeddings; }},
    {"megatron-deepspeed nanotron", "its pipeline has no virtual_stages", [](L it) { return it.plan.virtual_stages == 1; }},
    {"megatron-core megatron-legacy", "with virtual_stages, pipeline must divide a replica's micro-batches",
     [](L it) { return it.plan.virtual_stages == 1 || it.micro_batches() % it.plan.pipeline == 0; }},
    {titan, "its 1f1b schedule needs as many micro-batches as stages",
     [](L it) {
       return !it.runs(PipelineSchedule::one_forward_one_backward) || it.plan.virtual_stages > 1 ||
              it.micro_batches() >= it.plan.pipeline;
     }},
    {titan, "with virtual_stages, a replica's micro-batches must divide into rounds of equal length",
     [](L it) {
       return it.plan.virtual_stages == 1 || it.runs(PipelineSchedule::dualpipe_v) ||
              it.micro_batches() % std::max<std::int64_t>(1, it.micro_batches() / it.plan.pipeline) == 0;
     }},
    {"megatron-core megatron-legacy megatron-deepspeed nanotron", "its only schedule is 1f1b",
     [](L it) { return it.plan.pipeline == 1 || it.runs(PipelineSchedule::one_forward_one_backward); }},
    {titan, "its zero-bubble schedule needs 2 or more virtual_stages",
     [](L it) { return !it.runs(PipelineSchedule::zero_bubble) || it.plan.virtual_stages > 1; }},
    {"pytorch megatron-legacy nanotron", "its only rank_order is data-first",
     [](L it) { return it.plan.rank_order == RankOrder::data_first || it.plan.pipeline == 1 || it.plan.data == 1; }},

    // Sharding.
    {"megatron-core megatron-deepspeed", "ZeRO 2 and 3 cannot have a pipeline",
     [](L it) { return it.plan.zero < 2 || it.plan.pipeline == 1; }},
    {"megatron-legacy nanotron", "it has no ZeRO 2 or 3", [](L it) { return it.plan.zero < 2; }},
    {"pytorch llm-foundry", "it has no ZeRO 1", [](L it) { return it.plan.zero != 1 || !it.has_data_traffic(); }},
    {"transformers", "tensor and context ranks need ZeRO beside data parallelism",
     [](L it) { return it.plan.tensor * it.plan.context == 1 || it.plan.data == 1 || it.plan.zero > 0; }},
    {mcore, "the count of shard groups must divide the copies of each expert",
     [](L it) {
       const int copies = it.data_ranks() * it.plan.tensor / it.plan.expert / it.plan.expert_tensor;
       return !it.model.experts || it.plan.zero == 0 || copies % (it.data_ranks() / it.plan.shard_group) == 0;
     }},
    {mcore, "fp8_weights, adam-bf16 and an offloaded optimizer need ZeRO 1 or more",
     [](L it) {
       const bool needs_shards = (it.narrow() && it.software.fp8_weights == true) ||
                                 it.software.optimizer == Optimizer::adam_bf16 || it.plan.offload.has(Offloaded::optimizer);
       return it.plan.zero > 0 || !needs_shards;
     }},
    {mcore, "muon cannot have ZeRO 2 or 3", [](L it) { return it.software.optimizer != Optimizer::muon || it.plan.zero < 2; }},

    // Experts.
    {"megatron-legacy transformers", "it has no expert parallelism", [](L it) { return it.plan.expert == 1; }},
    {mcore, "a model with experts needs sequence_parallel above tensor 1",
     [](L it) { return !it.model.experts || it.plan.tensor == 1 || it.plan.sequence_parallel; }},
    {mcore, "experts with biases need expert_tensor 1",
     [](L it) { return !it.model.experts || it.model.biases != Biases::all || it.plan.expert_tensor == 1; }},
    {titan, "expert above 1 needs expert_tensor 1", [](L it) { return it.plan.expert == 1 || it.plan.expert_tensor == 1; }},
    {titan, "expert must divide shard_group x tensor, where replicas do not count",
     [](L it) { return (it.plan.zero == 0 ? it.plan.context : it.plan.shard_group) * it.plan.tensor % it.plan.expert == 0; }},
    {deepspeed, "experts under ZeRO 3 need tensor, context and expert_tensor 1",
     [](L it) {
       return !it.model.experts || it.plan.zero < 3 || it.plan.tensor * it.plan.context * it.plan.expert_tensor == 1;
     }},
    {"megatron-legacy megatron-deepspeed llm-foundry nanotron transformers", "its only dispatcher is alltoall",
     [](L it) { return !it.uses(Dispatcher::deepep) && !it.uses(Dispatcher::hybridep); }},
    {"megatron-core pytorch", "deepep needs NVLink from Ampere on, or AMD's CDNA",
     [](L it) { return !it.uses(Dispatcher::deepep) || runs_on(Dispatcher::deepep, it.node); }},
    {"megatron-core pytorch", "hybridep needs NVLink from Ampere on",
     [](L it) { return !it.uses(Dispatcher::hybridep) || runs_on(Dispatcher::hybridep, it.node); }},
    {"megatron-legacy megatron-deepspeed llm-foundry nanotron transformers", "it has no overlap_experts",
     [](L it) { return !it.plan.overlap_experts; }},
    {mcore, "overlap_experts needs virtual_stages in a pipeline",
     [](L it) { return !it.plan.overlap_experts || it.plan.pipeline == 1 || it.plan.virtual_stages > 1; }},
    {mcore, "overlap_experts cannot have whole layers or experts recomputed, nor more than one of mtp_layers",
     [](L it) {
       return !it.plan.overlap_experts || (it.plan.recompute != Recompute::full && it.job.mtp_layers <= 1 &&
                                           !it.plan.recompute_modules.has(RecomputedModule::experts));
     }},
    {titan, "overlap_experts needs the dualpipe-v schedule, and no recomputation",
     [](L it) {
       return !it.plan.overlap_experts || (it.runs(PipelineSchedule::dualpipe_v) && it.plan.recompute == Recompute::none);
     }},

    // CUDA graphs and memory.
    {mcore, "cuda_graphs of layers cannot have whole layers or experts recomputed",
     [](L it) {
       return it.software.cuda_graphs != CudaGraphs::layers ||
              (it.plan.recompute != Recompute::full && !it.plan.recompute_modules.has(RecomputedModule::experts));
     }},
    {mcore, "cuda_graphs of the whole step cannot have deepep, whose shapes vary",
     [](L it) { return it.software.cuda_graphs != CudaGraphs::step || !it.uses(Dispatcher::deepep); }},
    {titan, "a pipeline needs cuda_graphs off",
     [](L it) { return it.plan.pipeline == 1 || it.software.cuda_graphs.value_or(CudaGraphs::none) == CudaGraphs::none; }},
    {mcore, "an offloaded optimizer cannot have fp8_weights with block scaling",
     [](L it) {
       return !it.plan.offload.has(Offloaded::optimizer) || !it.narrow() || it.software.fp8_weights != true ||
              it.software.fp8_scaling == Fp8Scaling::tensor;
     }},
});
// clang-format on

static_assert(rule_table.size() <= 64, "a LaunchRules::Set has a bit for each");

}  // namespace

LaunchRules::LaunchRules(std::string_view trainer, const Node& node) : trainer_(trainer), node_(node) {
  for (int row = 0; row < std::ssize(rule_table); ++row) {
    if (fmt::format(" {} ", rule_table[row].trainers).find(fmt::format(" {} ", trainer)) != std::string::npos) {
      rows_.push_back(row);
    }
  }
}

LaunchRules::Set LaunchRules::broken(const TrainingJob& job, const Plan& plan) const {
  const Launch launch{job, job.software, job.model, plan, node_};
  Set set = 0;
  for (const int row : rows_) {
    if (!rule_table[row].holds(launch)) set |= Set{1} << row;
  }
  return set;
}

std::vector<std::string> LaunchRules::warnings(Set broken) const {
  std::vector<std::string> sentences;
  for (const int row : rows_) {
    if ((broken >> row & 1) == 0) continue;
    sentences.push_back(fmt::format("{} would not start this plan: {}", trainer_, rule_table[row].text));
  }
  return sentences;
}

}  // namespace rackcast
