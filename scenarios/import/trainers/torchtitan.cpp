// TorchTitan's options, in the spellings of its releases since 2024.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "scenarios/import/trainers/model_names.hpp"
#include "scenarios/import/trainers/readers.hpp"
#include "scenarios/keys/text.hpp"
#include "sim/arithmetic.hpp"

namespace rackcast::trainers {
namespace {

void decide_titan_sharding(Draft& job) {
  const auto shards = [&] { return job.count("data_parallel_shard_degree data_parallel_degree", -1); };
  const auto copies = [&] { return std::max(1, job.count("data_parallel_replicate_degree", 1)); };
  job.decide("plan.data", [&] { return shards() > 0 ? Json(1.0 * shards() * copies()) : Json(); }, Statement::derived);
  decide_replicas(job);
  // Context ranks always shard the weights.
  job.decide(
      "plan.zero",
      [&]() -> Json {
        const bool all_copied = shards() == 1 || job.text("data_parallel_type") == "ddp" ||
                                (copies() > 1 && job.size("job.replicas", 0) == copies());
        if (all_copied && job.size("plan.context") == 1) return 0;
        return job.text("fsdp_reshard_after_forward") == "never" ? 2 : 3;
      },
      Statement::derived);
  if (copies() == 1 || job.size("plan.zero") == 0) return;
  job.decide(
      "plan.shard_group",
      [&]() -> Json {
        const int replicas = job.size("job.replicas", 0);
        if (replicas < copies()) job.doubt("the job's GPUs are not known");
        return std::floor(1.0 * replicas / copies()) * job.size("plan.context");
      },
      Statement::derived);
}

void decide_titan_batch(Draft& job) {
  job.decide_count("sequence_length", "seq_len max_context_length", 2048);
  const auto sequences = [&](std::string_view name) {
    const double count = job.number(name) / job.size("sequence_length");
    if (count < 1 || count != std::floor(count)) job.doubt("it is not a whole number of sequences");
    return count;
  };
  const bool staged = job.size("plan.pipeline") > 1;
  job.decide("plan.micro_batch", [&]() -> Json {
    if (job.has("num_tokens_per_microbatch_per_dp_rank")) return sequences("num_tokens_per_microbatch_per_dp_rank");
    if (staged && job.count("pipeline_parallel_microbatches") < 1)
      return job.count("pipeline_parallel_microbatch_size", 1);
    const int local = job.count("local_batch_size batch_size", 8);
    return staged ? std::max(1, local / job.count("pipeline_parallel_microbatches")) : local;
  });
  job.decide("global_batch", [&]() -> Json {
    if (job.number("num_tokens_per_train_step") > 0) return sequences("num_tokens_per_train_step");
    return job.count("global_batch_size") > 0 ? Json(job.count("global_batch_size")) : Json();
  });
  job.decide("job.accumulation", [&]() -> Json {
    if (!staged) return 1;
    if (job.has("num_pp_microbatches")) return job.count("num_pp_microbatches", 1);
    return std::max(1, job.count("local_batch_size batch_size", 8) / std::max(1, job.size("plan.micro_batch")));
  });
  job.decide_count("job.steps", "training.steps");
  note_pipeline_rounds(job, "local_batch_size batch_size");
}

void decide_titan_recompute(Draft& job) {
  // A number N, which older files have by default, recomputes every Nth layer whole.
  const auto period = [&] {
    const bool by_default = job.has("activation_checkpoint.mode") && job.has("model.flavor") && !job.has("logged");
    if (job.text("activation_checkpoint.selective_ac_option") == "op") return 0;
    return job.count("activation_checkpoint.selective_ac_option", by_default ? 2 : 0);
  };
  job.decide("plan.recompute", [&]() -> Json {
    const Settings& all = job.settings();
    const auto found = all.contains("activation_checkpoint") ? all.find("activation_checkpoint")
                                                             : all.find("activation_checkpoint.mode");
    if (found != all.end()) job.note(found->second);
    std::string mode =
        found == all.end() ? (all.contains("logged") ? "none" : "selective") : scan::lower(found->second.value);
    if (mode == "none" || mode == "full") return mode;
    if (mode != "selective") job.unmodelled(found->first, "timed as selective recomputation");
    return period() > 0 ? "full" : "selective";
  });
  if (job.text("activation_checkpoint.mode") != "selective" || period() <= 1) return;
  job.decide(
      "plan.recompute_layers",
      [&]() -> Json {
        const int every = period();
        job.find("activation_checkpoint.mode");
        if (!job.model) job.doubt("the model's layers are not known");
        return job.model ? std::max(1, job.model->layers / every) : 0;
      },
      Statement::derived);
}

void decide_titan_precision(Draft& job) {
  const auto converts = [&](std::string_view part) { return scan::contains(job.text("model.converters"), part); };
  job.decide("precision", [&]() -> Json {
    if (converts("float8") || converts("mx") ||
        job.any_on("float8.enable_float8_linear training.fp8_linear enable_float8_linear")) {
      return "fp8";
    }
    return job.text("mixed_precision_param") == "float32" ? "fp32" : "bf16";
  });
  if (job.value("precision") != "fp8") return;
  job.decide("software.fp8_scaling", [&] { return converts("mx") ? "block" : "tensor"; });
  job.decide_flag("software.fp8_weights", "enable_fsdp_float8_all_gather", false);
  if (job.text("recipe_name").starts_with("rowwise"))
    job.unmodelled("recipe_name", "timed with one scale for each tensor");
  job.unmodelled_if_on("emulate", "timed with the GPU's own fp8 products");
  if (job.model && job.model->experts && !converts("grouped_mm")) {
    job.unmodelled("model.converters", "the experts' products are in fp8 too");
  }
}

void decide_titan_switches(Draft& job) {
  job.decide("software.compiled", [&] {
    if (!job.on("compile.enable training.compile")) return false;
    return !job.has("compile.components") || std::ranges::count(job.items("compile.components"), "model") > 0;
  });
  job.decide("software.cuda_graphs", [&] { return job.on("disable_cuda_graphs", true) ? Json() : Json("step"); });
  job.decide("software.optimizer", [&]() -> Json {
    if (scan::contains(job.text("optimizer.name"), "muon")) return "muon";
    const bool narrow =
        job.text("optimizer.implementation").ends_with("bf16") || job.text("training.dtype") == "bfloat16";
    return narrow ? Json("adam-bf16") : Json();
  });
  if (job.has("mixed_precision_reduce") || job.value("software.optimizer") == "adam-bf16") {
    job.decide("software.fp32_gradients", [&] { return job.text("mixed_precision_reduce") != "bfloat16"; });
  }
  if (job.size("plan.expert") > 1) {
    job.decide("software.dispatcher", [&] {
      const std::string backend = job.text("expert_parallel_comm_backend");
      return is_one_of(backend, "deepep hybridep") ? backend : "alltoall";
    });
    if (job.value("plan.schedule") == "dualpipe-v" && !job.has("config")) {
      job.decide_flag("plan.overlap_experts", "pipeline_parallel_expert_parallel_overlap");
    }
  }
  if (job.size("plan.tensor") > 1) {
    job.decide_flag("plan.sequence_parallel", "enable_sequence_parallel", true);
    job.decide_flag("plan.overlap_tensor", "enable_async_tensor_parallel", false);
  }
  job.decide("job.offload_optimizer", [&] { return job.on("enable_cpu_offload") ? Json(true) : Json(); });
}

void note_titan_unmodelled(Draft& job) {
  job.unmodelled_if_on("enable_cpu_offload", "only the optimizer is offloaded, and the weights stay on the GPU");
  if (job.text("training.dtype") == "bfloat16") job.unmodelled("training.dtype", "the weights keep a copy in fp32");
  if (job.size("plan.tensor") > 1)
    job.unmodelled_if_on("disable_loss_parallel", "the loss is split by the tensor ranks");
  if (job.size("plan.context") > 1 && job.text("context_parallel_rotate_method") == "alltoall") {
    job.unmodelled("context_parallel_rotate_method", "keys and values are gathered");
  }
  if (job.size("plan.pipeline") > 1) {
    job.unmodelled_if_on("pipeline_parallel_split_points module_fqns_per_model_part pipeline_parallel_schedule_csv",
                         "the layers are dealt evenly");
    if (job.text("fsdp_reshard_after_forward") == "always") {
      job.unmodelled("fsdp_reshard_after_forward", "a pipeline gathers its weights once a step");
    }
  }
  job.unmodelled_if_on("optimizer.early_step_in_backward", "the optimizer runs after the backward pass");
  job.unmodelled_if_on("deterministic debug.deterministic", "timed with the quickest kernels");
  job.unmodelled_if_on("fault_tolerance.enable", "every replica joins each step");
  job.unmodelled_if_on("loss.num_chunks", "the loss is timed in one piece");
  job.unmodelled_if_on("mesh_dimension", "its ranks count as replicas");
}

}  // namespace

Settings as_torchtitan_options(const Settings& settings) {
  Settings switched;
  for (const auto& [name, setting] : settings) {
    // On the command line, --section.no-option turns an option off.
    const std::size_t no = name.find(".no_");
    if (no == std::string::npos) {
      switched.emplace(name, setting);
    } else {
      (switched[name.substr(0, no + 1) + name.substr(no + 4)] = setting).value = "false";
    }
  }
  // Options have moved between the sections, so most are read without theirs.
  Settings options = switched;
  lift_sections(switched, "parallelism. training. experimental. quantize.linear.float8. quantize.dense.float8. float8.",
                options);
  if (const Setting* async = find_setting(switched, "compile.enable_async_tensor_parallel")) {
    options["enable_async_tensor_parallel"] = *async;
  }
  const Setting* flavor = find_setting(options, "model.flavor");
  const Setting* recipe = find_setting(options, "config");
  if (flavor != nullptr) {
    const Setting* family = find_setting(options, "model.name");
    (options["named_model"] = *flavor).value = (family != nullptr ? family->value : "llama3") + " " + flavor->value;
  } else if (recipe != nullptr) {
    options["named_model"] = *recipe;
    // The one recipe among those known that converts its products.
    if (recipe->value == "llama3_405b") {
      options.emplace("model.converters", Setting{"float8", recipe->place, recipe->written, {}, Statement::derived});
      options.emplace("enable_fsdp_float8_all_gather",
                      Setting{"true", recipe->place, recipe->written, {}, Statement::derived});
    }
  }
  return options;
}

void decide_torch_schedule(Draft& job, std::string_view names, const std::function<int()>& chunks) {
  const int stages = job.size("plan.pipeline");
  if (stages <= 1) return;
  const auto name = [&] { return scan::replace_all(job.text(names), "_", ""); };
  job.decide("plan.schedule", [&] {
    return name() == "dualpipev" ? "dualpipe-v" : scan::contains(name(), "zerobubble") ? "zero-bubble" : "1f1b";
  });
  if (!name().empty() && !is_one_of(name(), "1f1b interleaved1f1b interleavedzerobubble dualpipev")) {
    job.unmodelled(names,
                   fmt::format("timed as {}",
                               scan::contains(name(), "zerobubble") ? "an interleaved zero-bubble schedule" : "1F1B"));
  }
  job.decide(
      "plan.virtual_stages",
      [&]() -> Json {
        if (name().empty() || is_one_of(name(), "1f1b gpipe")) return 1;
        const int all = chunks();
        if (all % stages != 0) job.doubt("it does not give each stage the same number of chunks");
        return all > 0 ? all / stages : 2;
      },
      Statement::derived);
}

void note_pipeline_rounds(Draft& job, std::string_view local_batch) {
  const double round = 1.0 * job.count(local_batch) * job.size("job.replicas", 0);
  if (job.size("plan.pipeline") > 1 && round > 0 && job.size("global_batch", 0) > round) {
    job.unmodelled(local_batch, fmt::format("the pipeline fills once a step, and not {:.0f} times",
                                            job.size("global_batch") / round));
  }
}

void read_torchtitan(Draft& job) {
  decide_named_model(job);
  job.decide(
      "software.base",
      [&] {
        job.note({"", job.settings().begin()->second.place, "TorchTitan"});
        return "pytorch";
      },
      Statement::derived);
  job.decide_count("plan.tensor", "tensor_parallel_degree", 1);
  job.decide_count("plan.context", "context_parallel_degree", 1);
  job.decide_count("plan.pipeline", "pipeline_parallel_degree", 1);
  job.decide_count("plan.expert", "expert_parallel_degree", 1);
  if (job.size("plan.expert") > 1) job.decide_count("plan.expert_tensor", "expert_tensor_parallel_degree", 1);
  decide_titan_sharding(job);
  decide_torch_schedule(job, "pipeline_parallel_schedule", [&] {
    if (job.has("pipeline_chunks")) return job.count("pipeline_chunks");
    if (const auto points = job.items("pipeline_parallel_split_points"); !points.empty()) {
      return static_cast<int>(points.size()) + 1;
    }
    const int each = job.count("pipeline_parallel_layers_per_stage");
    if (each > 0 && !job.model) job.doubt("the model's layers are not known");
    if (each <= 0 || !job.model) return 0;
    return divide_up(std::max(1, job.model->layers + job.count("pipeline_parallel_first_stage_less_layers", 1) +
                                     job.count("pipeline_parallel_last_stage_less_layers", 1)),
                     each);
  });
  decide_titan_batch(job);
  decide_titan_recompute(job);
  decide_titan_precision(job);
  decide_titan_switches(job);
  note_titan_unmodelled(job);
}

}  // namespace rackcast::trainers
