#include <doctest/doctest.h>

#include "models/training/memory/activations.hpp"
#include "tests/models/training/round_job.hpp"

using namespace rackcast;
using namespace rackcast::by_hand;
using namespace rackcast::training;

namespace {

constexpr Plan eight_replicas{.data = 8, .zero = 1, .shard_group = 8};
constexpr double buffers = 1024.0 * 1024 * 1024;  // Megatron Core's prior

double state_bytes(const TrainingJob& job, const Plan& plan = eight_replicas) {
  return (Planned(job, plan).memory().optimizer.value - buffers) / (round_job_weights / 8);
}

// In bytes for each of the 1024 x 1024 values of a micro-batch's residual stream.
LayerActivations saved(const TrainingJob& job, const Plan& plan) {
  const Planned planned(job, plan);
  const LayerActivations all = layer_activations(planned.step.share, planned.step.model.main_layer());
  return {all.all / 0x1p20, all.kept / 0x1p20, all.offloaded / 0x1p20};
}

Plan recomputing(RecomputedModule module) { return {.recompute = Recompute::selective, .recompute_modules = {module}}; }

}  // namespace

TEST_CASE("Megatron keeps and sends one buffer of gradients, and copies its own shard to fp32") {
  TrainingJob job = round_job(8);
  const auto sent = [&] {
    return Planned(job, eight_replicas).step.model.reductions({1}, true).front().call.size.value;
  };
  CHECK(Planned(job, eight_replicas).memory().gradients.value == 2 * round_job_weights);
  CHECK(sent() == 2);
  CHECK(state_bytes(job) == near(4 + 4 + 8));

  job.software.fp32_gradients = true;
  CHECK(Planned(job, eight_replicas).memory().gradients.value == 4 * round_job_weights);
  CHECK(sent() == 4);
  CHECK(state_bytes(job) == near(4 + 8));
}

TEST_CASE("PyTorch's FSDP gathers two bytes of a weight, and reduces four") {
  TrainingJob job = round_job(8);
  job.software.base = "pytorch";
  const Planned planned(job, {.data = 8, .zero = 3, .shard_group = 8});
  CHECK(planned.step.model.gathers({1}).front().call.size.value == 2);
  CHECK(planned.step.model.reductions({1}, true).front().call.size.value == 4);
}

TEST_CASE("each optimizer keeps its own state, and an offloaded one none") {
  TrainingJob job = round_job(8);
  Plan offloading = eight_replicas;
  offloading.offload = {Offloaded::optimizer};
  CHECK(state_bytes(job, offloading) == 0);
  job.software.optimizer = Optimizer::adam_bf16;
  CHECK(state_bytes(job) == near(4 + 2 + 2));
  job.software.optimizer = Optimizer::muon;
  CHECK(state_bytes(job) == near(4 + 4 + 4));
  CHECK(Planned(job, eight_replicas).step.model.reductions({1}, true).front().call.operation == Operation::all_reduce);
}

TEST_CASE("fp8 weights take the place of the bf16 ones, and travel in one byte") {
  TrainingJob job = round_job(8);
  job.precision = Precision::bf16;
  const double wide = Planned(job, eight_replicas).memory().weights.value;
  Cluster cluster = round_cluster(1, 8);
  cluster.node.gpu.fp8 = teraflops(2000);
  job.precision = Precision::fp8;
  for (const bool narrow : {true, false}) {
    job.software.fp8_weights = narrow;
    const JobSetup setup(job, cluster, round_profile(), {});
    const PlannedStep step(setup, eight_replicas);
    // Two orientations of one byte each, in place of two bytes or beside them.
    const double further = narrow ? 0 : 2 * 8 * (round_layer_matrices + 2048);
    CHECK(peak_memory(step.share, step.layout, gibibytes(80)).weights.value == near(wide + further));
    CHECK(step.model.gathers({1}).front().call.size.value == (narrow ? 1 : 2));
  }
}

TEST_CASE("QLoRA stores the layers' matrices in 4 bits, with a byte of scale for 64") {
  TrainingJob job = round_job(1);
  job.lora = Lora{};
  const double wide = Planned(job, {}).memory().weights.value;
  job.lora->quantized_base = true;
  // One matrix at a time, taken as a third of a layer, is unpacked.
  const double unpacked = 2 * (round_layer_matrices + 2048) / 3;
  CHECK(Planned(job, {}).memory().weights.value == near(wide - 8 * round_layer_matrices * (2 - 33.0 / 64) + unpacked));
}

TEST_CASE("LoRA's targets decide how many parameters are trained") {
  TrainingJob job = round_job(1);
  job.software.base = "transformers";
  const auto trained = [&](Lora::Targets targets) {
    job.lora = Lora{.rank = 8, .targets = targets};
    const Planned planned(job, {});
    return planned.step.share.trained(planned.step.model.main_layer()).total();
  };
  CHECK(trained(Lora::Targets::qkv) == 8 * 3 * 2048);
  CHECK(trained(Lora::Targets::attention) == 8 * 4 * 2048);
  CHECK(trained(Lora::Targets::all) == 8 * (4 * 2048 + 2 * 5120));
}

TEST_CASE("a layer saves 32 bytes for each value of its input, and each module gives back its own") {
  // In bf16: two norms' inputs (4) and outputs (4), attention's four tensors (8), and two of four times the width (16).
  const TrainingJob job = round_job(1);
  CHECK(saved(job, {}).kept.value == 32);
  CHECK(saved(job, recomputing(RecomputedModule::norms)).kept.value == 28);
  CHECK(saved(job, recomputing(RecomputedModule::mlp)).kept.value == 16);
  CHECK(saved(job, {.recompute = Recompute::full}).kept.value == 2);
  // The feed-forward's input, and its two wide tensors.
  const LayerActivations offloading = saved(job, {.offload = {Offloaded::activations}});
  CHECK(offloading.offloaded.value == 18);
  CHECK(offloading.kept.value == 14);
}

TEST_CASE("recomputing a latent's projections drops the queries, keys and values") {
  TrainingJob job = round_job(1);
  job.model.latent_attention = {
      .kv_lora_rank = 256, .qk_nope_head_dim = 128, .qk_rope_head_dim = 64, .v_head_dim = 128};
  // 8 heads of 192 + 192 + 128 values, in bf16, over the 1024 of the stream.
  CHECK(saved(job, {}).kept.value - saved(job, recomputing(RecomputedModule::latent_up)).kept.value == 8);
}

TEST_CASE("the experts' activation, or all that they save, can be recomputed") {
  TrainingJob job = round_job(1);
  job.model.experts = {.count = 8, .active = 2, .ffn_hidden = 512};
  // Two rows a token: each has its input (2 bytes a value), and two inner tensors of half that width.
  const double all = saved(job, {}).kept.value;
  CHECK(all - saved(job, recomputing(RecomputedModule::expert_activation)).kept.value == 2);
  CHECK(all - saved(job, recomputing(RecomputedModule::experts)).kept.value == 8);
}

TEST_CASE("recomputed layers are spread over the stages") {
  const TrainingJob job = round_job(4);
  const PipelineLayout layout(layers::LayerStack(job.model),
                              {.pipeline = 4, .recompute = Recompute::full, .recompute_layers = 4}, 8);
  for (const BlockCounts& stage : layout.stages) {
    CHECK(stage[Block::layer(0, true)] == 1);
    CHECK(stage[Block::layer(0, false)] == 1);
  }
}

TEST_CASE("61 layers and one of multi-token prediction are dealt to 16 chunks as in DeepSeek-V3's recipes") {
  TrainingJob job = round_job(4);
  job.model.layers = 61;
  const PipelineLayout layout(layers::LayerStack(job.model, 1), {.pipeline = 4, .virtual_stages = 4}, 8);
  // Et*4|(t*4|)*14tmL
  for (int chunk = 0; chunk < 15; ++chunk) CHECK(layout.chunks[chunk].layers() == 4);
  CHECK(layout.chunks.back().layers() == 1);
  CHECK(layout.chunks.back().mtp_layers == 1);
}
