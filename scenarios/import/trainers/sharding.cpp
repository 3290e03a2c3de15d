// DeepSpeed's file, Accelerate's, and FSDP's settings wherever they stand.

#include <algorithm>

#include "scenarios/import/trainers/readers.hpp"
#include "scenarios/keys/text.hpp"

namespace rackcast::trainers {
namespace {

constexpr const char* weights_stay = "only the optimizer is offloaded, and the weights stay on the GPU";

void decide_offload_device(Draft& job, std::string_view optimizer, std::string_view weights) {
  job.decide("job.offload_optimizer", [&] { return job.on(optimizer) ? Json(true) : Json(); });
  if (job.text(optimizer) == "nvme") job.unmodelled(optimizer, "offloaded to the host's memory");
  if (job.on(weights)) job.unmodelled(weights, "the weights stay on the GPU");
}

}  // namespace

void read_deepspeed(Draft& job) {
  job.decide("plan.zero", [&]() -> Json {
    const int stage = job.count("zero_optimization.stage");
    if (stage < 0 || stage > 3) job.doubt("ZeRO has the stages 0 to 3");
    // With no stage in the file, it is still the file that decides.
    if (!job.has("zero_optimization.stage"))
      job.note({"", job.settings().begin()->second.place, "no zero_optimization"});
    return stage;
  });
  job.decide_count("global_batch", "train_batch_size");
  job.decide_count("plan.micro_batch", "train_micro_batch_size_per_gpu");
  job.decide_count("job.accumulation", "gradient_accumulation_steps");
  job.decide("precision", [&] {
    return job.on("bf16.enabled bfloat16.enabled") ? Json("bf16") : job.on("fp16.enabled") ? Json("fp16") : Json();
  });
  job.decide_count("plan.tensor", "tensor_parallel.autotp_size");
  job.decide_count("plan.context", "sequence_parallel_size");
  job.decide("plan.shard_group", [&] {
    const int ranks = job.count("zero_optimization.mics_shard_size");
    return ranks > 0 ? Json(ranks) : Json();
  });
  // Only stage 3 overlaps unless it is told to.
  job.decide_flag("plan.overlap_data", "zero_optimization.overlap_comm",
                  job.count("zero_optimization.stage") > 0 ? std::optional(job.count("zero_optimization.stage") == 3)
                                                           : std::nullopt);
  job.decide("software.fp32_gradients", [&] {
    return job.has("communication_data_type") ? Json(job.text("communication_data_type") == "fp32") : Json();
  });
  decide_offload_device(job, "zero_optimization.offload_optimizer.device zero_optimization.cpu_offload",
                        "zero_optimization.offload_param.device zero_optimization.cpu_offload_params");
  if (job.count("zero_optimization.zero_hpz_partition_size") > 1) {
    job.unmodelled("zero_optimization.zero_hpz_partition_size", "weights are gathered from all ranks");
  }
  job.unmodelled_if_on("zero_optimization.zero_quantized_weights zero_optimization.zero_quantized_gradients",
                       "weights and gradients travel in 16 bits");
  job.unmodelled_if_on("activation_checkpointing.partition_activations activation_checkpointing.cpu_checkpointing",
                       "saved inputs stay whole on the GPU");
  job.unmodelled_if_on("compile.deepcompile", "timed without DeepCompile");
  if (const std::string type = job.text("optimizer.type"); !is_one_of(type, "adam adamw fusedadam")) {
    job.unmodelled("optimizer.type", "timed as Adam");
  }
}

void read_fsdp(Draft& job) {
  const Settings& written = job.settings();
  Settings settings = written;
  lift_sections(written, "fsdp_config.fsdp_ fsdp_config. fsdp_", settings);
  job.read_from(settings, job.complete());
  // Version 1 numbers or names its strategy, and version 2 only says whether it reshards.
  const auto strategy = [&] { return job.text("sharding_strategy reshard_after_forward fsdp"); };
  job.decide("plan.zero", [&] {
    const std::string name = strategy();
    if (name.empty()) job.note({"", settings.begin()->second.place, "FSDP"});
    if (scan::contains(name, "no_shard") || name == "3") return 0;
    return scan::contains(name, "grad_op") || scan::contains(name, "zero2") || is_one_of(name, "false 2 5") ? 2 : 3;
  });
  if (scan::contains(strategy(), "hybrid") || is_one_of(strategy(), "4 5")) {
    job.decide(
        "plan.shard_group",
        [&] {
          strategy();
          if (job.size("cluster.node.gpus", 0) == 0) job.doubt("it shards within a node, whose GPUs are not stated");
          return job.size("cluster.node.gpus");
        },
        Statement::derived);
  }
  const bool listed = scan::contains(job.text("fsdp"), "offload");
  job.decide("job.offload_optimizer", [&] { return job.on(listed ? "fsdp" : "offload_params") ? Json(true) : Json(); });
  job.unmodelled_if_on(listed ? "fsdp" : "offload_params", weights_stay);
  if (job.on("activation_checkpointing")) {
    job.overrule("plan.recompute");
    job.decide("plan.recompute", [&] { return job.on("activation_checkpointing") ? "full" : "none"; });
  }
  if (job.text("auto_wrap_policy") == "no_wrap")
    job.unmodelled("auto_wrap_policy", "weights are gathered layer by layer");
  job.read_from(written, job.complete());
}

void read_accelerate(Draft& job) {
  const std::string kind = job.on("use_deepspeed") ? "deepspeed"
                           : job.on("use_fsdp")    ? "fsdp"
                                                   : job.text("distributed_type");
  job.decide("precision", [&]() -> Json {
    const std::string format = job.text("mixed_precision");
    return is_one_of(format, "bf16 fp16 fp8") ? Json(format) : Json();
  });
  job.decide_count("plan.tensor", "parallelism_config.parallelism_config_tp_size tp_config.tp_size");
  job.decide_count("plan.context", "parallelism_config.parallelism_config_cp_size");
  if (job.count("parallelism_config.parallelism_config_dp_replicate_size") > 1) {
    job.decide_count("plan.shard_group", "parallelism_config.parallelism_config_dp_shard_size");
  }
  job.decide("software.compiled",
             [&] { return job.on("dynamo_config.dynamo_backend dynamo_backend") ? Json(true) : Json(); });
  if (kind == "fsdp") {
    read_fsdp(job);
  } else if (kind == "deepspeed") {
    job.decide("plan.zero", [&] {
      constexpr std::string_view stage = "deepspeed_config.zero_stage zero_stage";
      return job.has(stage) ? Json(std::clamp(job.count(stage), 0, 3)) : Json();
    });
    job.decide_count("job.accumulation", "deepspeed_config.gradient_accumulation_steps gradient_accumulation_steps");
    decide_offload_device(job, "deepspeed_config.offload_optimizer_device offload_optimizer_device",
                          "deepspeed_config.offload_param_device offload_param_device");
  } else if (is_one_of(kind, "multi_gpu no")) {
    job.decide("plan.zero", [&] { return job.has("distributed_type") ? Json(0) : Json(); }, Statement::derived);
  } else {
    job.unmodelled("distributed_type", "timed as plain data parallelism on GPUs");
  }
}

}  // namespace rackcast::trainers
