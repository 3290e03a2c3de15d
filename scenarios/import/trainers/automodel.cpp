// NeMo AutoModel's recipes: Hugging Face's models under PyTorch's own parallelism.

#include <algorithm>
#include <cmath>

#include "scenarios/import/trainers/model_names.hpp"
#include "scenarios/import/trainers/readers.hpp"
#include "scenarios/keys/text.hpp"
#include "sim/arithmetic.hpp"

namespace rackcast::trainers {
namespace {

int automodel_chunks(Draft& job) {
  const int each = job.count("layers_per_stage"), stages = job.size("plan.pipeline");
  if (each > 0 && !job.model) job.doubt("the model's layers are not known");
  if (each <= 0 || !job.model) return 0;
  const int chunks = divide_up(job.model->layers, each);
  const std::string rounding = job.text("round_virtual_stages_to_pp_multiple");
  return rounding == "up" ? divide_up(chunks, stages) * stages : rounding == "down" ? chunks / stages * stages : chunks;
}

void decide_automodel_plan(Draft& job) {
  job.decide_count("plan.tensor", "tp_size", 1);
  job.decide_count("plan.context", "cp_size", 1);
  job.decide_count("plan.pipeline", "pp_size", 1);
  job.decide_count("plan.expert", "ep_size", 1);
  job.decide("plan.data", [&] { return job.count("dp_size") > 0 ? Json(job.count("dp_size")) : Json(); });
  decide_replicas(job);
  job.decide("plan.zero", [&] {
    const std::string strategy = job.text("distributed.strategy distributed_config._target_ distributed._target_");
    return scan::contains(strategy, "ddp") ? 0 : std::clamp(job.count("zero_dp_strategy", 3), 0, 3);
  });
  if (job.count("dp_replicate_size", 1) > 1) {
    job.decide(
        "plan.shard_group",
        [&] {
          const int copies = job.count("dp_replicate_size", 1);
          if (job.size("job.replicas", 0) < copies) job.doubt("the job's GPUs are not known");
          return std::floor(1.0 * job.size("job.replicas", 0) / copies) * job.size("plan.context");
        },
        Statement::derived);
  }
  decide_torch_schedule(job, "pp_schedule", [&] { return automodel_chunks(job); });
  job.decide_count("plan.micro_batch",
                   job.size("plan.pipeline") > 1 ? "pp_microbatch_size" : "local_batch_size dataloader.batch_size", 1);
  job.decide_flag("plan.sequence_parallel", "sequence_parallel", false);
  job.decide("plan.recompute", [&]() -> Json {
    if (!job.has("activation_checkpointing")) return nullptr;
    return job.text("activation_checkpointing") == "selective" ? "selective"
           : job.on("activation_checkpointing")                ? "full"
                                                               : "none";
  });
  job.decide("job.offload_optimizer", [&] {
    return job.has("distributed.offload_policy._target_ distributed_config.offload_policy._target_") ? Json(true)
                                                                                                     : Json();
  });
}

}  // namespace

void read_automodel(Draft& job) {
  const Settings& written = job.settings();
  Settings settings = written;
  lift_sections(written,
                "distributed. distributed.pipeline. distributed_config. autopipeline. parallel_config. parallelizer. "
                "step_scheduler. model.backend.",
                settings);
  job.read_from(settings, job.complete());
  decide_named_model(job, [&] {
    constexpr std::string_view layers = "model.config.num_hidden_layers model.num_hidden_layers";
    return job.has(layers) ? Json{{"layers", job.count(layers, 1)}} : Json();
  });
  job.decide("sequence_length", [&]() -> Json {
    if (const int packed = job.count("packed_sequence.packed_sequence_size"); packed > 0) return packed;
    const int length = job.count("dataset.seq_len dataset.seq_length dataset.max_length dataset.max_seq_length");
    return length > 0 ? Json(length) : Json();
  });
  job.decide_count("global_batch", "global_batch_size");
  job.decide_count("job.accumulation", "grad_acc_steps", 1);
  job.decide_count("job.steps", "max_steps");
  job.decide("precision", [&] { return job.any_on("fp8.enabled model.backend.te_fp8.recipe") ? Json("fp8") : Json(); });
  job.decide(
      "software.base",
      [&] {
        job.note({"", written.begin()->second.place, "NeMo AutoModel"});
        return "pytorch";
      },
      Statement::derived);
  job.decide_flag("software.compiled", "compile.enabled", false);
  if (job.value("precision") == "fp8") {
    job.decide_flag("software.fp8_weights", "fp8.enable_fsdp_float8_all_gather", false);
    job.decide("software.fp8_scaling",
               [&] { return is_one_of(job.text("model.backend.te_fp8.recipe"), "block mxfp8") ? "block" : "tensor"; });
  }
  decide_automodel_plan(job);
  if (job.size("plan.expert") > 1) {
    job.decide("software.dispatcher", [&]() -> Json {
      const std::string dispatcher = job.on("enable_deepep") ? "deepep" : job.text("dispatcher");
      return dispatcher.empty() ? Json() : Json(is_one_of(dispatcher, "deepep hybridep") ? dispatcher : "alltoall");
    });
  }
  if (has_section(written, "peft.")) {
    job.decide_count("lora.rank", "peft.dim", 8);
    decide_lora_targets(job, job.on("peft.match_all_linear") ? "" : "peft.target_modules", "all");
    job.decide_flag("lora.quantized_base", "quantization.load_in_4bit", false);
  }
  note_pipeline_rounds(job, "local_batch_size");
  for (const char* name : {"attn", "linear"}) {
    if (job.text(name) == "te") job.unmodelled(name, "timed with PyTorch's own kernels");
  }
  if (scan::contains(job.text("loss_fn._target_"), "fusedlinear") ||
      scan::contains(job.text("loss_fn._target_"), "chunked")) {
    job.unmodelled("loss_fn._target_", "the loss is timed in one piece, with all of its logits");
  }
  if (const std::string optimizer = job.text("optimizer._target_"); scan::contains(optimizer, "muon")) {
    job.decide("software.optimizer", [&] { return job.has("optimizer._target_") ? Json("muon") : Json(); });
  } else if (!scan::contains(optimizer, "adam")) {
    job.unmodelled("optimizer._target_", "timed as Adam");
  }
  job.read_from(written, job.complete());
}

}  // namespace rackcast::trainers
