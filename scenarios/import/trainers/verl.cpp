// verl's PPO trainer, whose defaults are those of its ppo_trainer.yaml.

#include <algorithm>
#include <cmath>

#include "scenarios/import/trainers/model_names.hpp"
#include "scenarios/import/trainers/readers.hpp"
#include "scenarios/keys/text.hpp"

namespace rackcast::trainers {
namespace {

void decide_verl_lengths(Draft& job) {
  const auto samples = [&] { return job.count("rollout.n", 1); };
  job.decide(
      "responses", [&] { return 1.0 * job.count("data.train_batch_size", 1024) * samples(); }, Statement::derived);
  job.decide(
      "train_batch", [&] { return 1.0 * job.count("actor.ppo_mini_batch_size", 256) * samples(); }, Statement::derived);
  job.decide_count("prompt_tokens", "data.max_prompt_length", 512);
  job.decide_count("response_tokens", "data.max_response_length", 512);
  job.decide("max_tokens", [&] { return job.size("prompt_tokens") + job.size("response_tokens"); }, Statement::derived);
  job.warn(
      "verl states only the caps on a prompt and a response, which are taken as their means; a run's own means "
      "(prompt_length/mean and response_length/mean) belong in prompt_tokens and response_tokens");
  job.decide("reference", [&] { return job.any_on("actor.use_kl_loss algorithm.use_kl_in_reward"); });
  job.decide("steps", [&] {
    const int steps = job.count("trainer.total_training_steps");
    return steps > 0 ? Json(steps) : Json();
  });
}

void decide_verl_rollout(Draft& job) {
  job.decide("rollout.software.base", [&] {
    return job.text("rollout.name") == "sglang"   ? "sglang"
           : job.text("rollout.name") == "trtllm" ? "tensorrt-llm"
                                                  : "vllm";
  });
  if (!is_one_of(job.text("rollout.name"), "vllm sglang trtllm")) job.unmodelled("rollout.name", "timed as vLLM");
  job.decide("rollout.software.memory_utilization", [&] { return job.number("rollout.gpu_memory_utilization", 0.5); });
  job.decide_count("rollout.software.max_batch", "rollout.max_num_seqs", 1024);
  if (constexpr int usual_chunk = 8192; job.count("rollout.max_num_batched_tokens", usual_chunk) != usual_chunk) {
    job.unmodelled("rollout.max_num_batched_tokens", "prompts are read in the server's usual chunks");
  }
  job.decide("rollout.precision", [&] { return job.text("rollout.quantization") == "fp8" ? Json("fp8") : Json(); });
  // A replica's data-parallel ranks share its experts, and so are one tensor group here.
  job.decide("rollout.plan.tensor", [&] {
    return 1.0 * job.count("rollout.tensor_model_parallel_size", 2) * job.count("rollout.data_parallel_size", 1);
  });
  job.decide("rollout.plan.data_parallel_attention",
             [&] { return job.count("rollout.data_parallel_size") > 1 ? Json(true) : Json(); });
  job.decide_count("rollout.plan.pipeline", "rollout.pipeline_model_parallel_size");
  job.decide_count("rollout.plan.expert", "rollout.expert_parallel_size");
  job.unmodelled_if_on("rollout.enforce_eager", "the server replays CUDA graphs");
  job.unmodelled_if_on("rollout.multi_turn.enable", "a response is one turn, with no tools");
}

void decide_verl_fsdp(Draft& job) {
  job.decide(
      "software.base",
      [&] {
        job.find("actor.strategy");
        return "transformers";
      },
      Statement::derived);
  job.decide_count("plan.context",
                   "actor.ulysses_sequence_parallel_size actor.fsdp_config.ulysses_sequence_parallel_size", 1);
  if (job.size("plan.context") > 1)
    job.decide(
        "plan.context_exchange", [&] { return job.size("plan.context") > 1 ? "all-to-all" : "ring"; },
        Statement::derived);
  job.decide("plan.zero", [&] {
    job.find("actor.strategy");
    return job.on("actor.fsdp_config.reshard_after_forward", true) ? 3 : 2;
  });
  job.decide("plan.shard_group", [&] {
    const int ranks = job.count("actor.fsdp_config.fsdp_size");
    return ranks > 0 && ranks < job.size("cluster.gpus", ranks + 1) ? Json(ranks) : Json();
  });
  job.decide("plan.recompute", [&] { return job.on("model.enable_gradient_checkpointing", true) ? "full" : "none"; });
  job.decide("job.offload_activations",
             [&] { return job.on("model.enable_activation_offload") ? Json(true) : Json(); });
  job.decide("job.offload_optimizer", [&] { return job.on("actor.fsdp_config.offload_policy") ? Json(true) : Json(); });
  if (!job.on("model.use_remove_padding", true))
    job.unmodelled("model.use_remove_padding", "sequences are packed, with no padding");
}

void decide_verl_megatron(Draft& job, const Settings& written) {
  const Settings& own = job.settings();
  job.decide(
      "software.base",
      [&] {
        job.find("actor.strategy config_name");
        return "megatron-core";
      },
      Statement::derived);
  Settings arguments = as_megatron_arguments(written, Dialect::verl);
  for (const char* name : {"sequence_parallel", "use_distributed_optimizer"}) {
    arguments.emplace(name, Setting{"true", "", name, {}, Statement::tool_default});
  }
  job.read_from(arguments, true);
  read_megatron_plan(job);
  job.read_from(own, true);
}

void note_verl_unmodelled(Draft& job) {
  constexpr const char* no_critic = "PPO's critic is left out: only the policy is trained";
  if (job.on("critic.enable", !job.has("algorithm.adv_estimator") || job.text("algorithm.adv_estimator") == "gae")) {
    job.unmodelled("critic.enable algorithm.adv_estimator", no_critic);
    if (!job.has("critic.enable algorithm.adv_estimator"))
      job.unmodelled_as({"algorithm.adv_estimator", "gae by default", "", no_critic});
  }
  job.unmodelled_if_on("reward_model.enable reward.reward_model.enable",
                       "a reward model's time belongs in reward_time");
  if (!job.on("actor.use_dynamic_bsz"))
    job.unmodelled("actor.ppo_micro_batch_size", "the micro-batch is the usual one, or is searched");
  if (job.count("actor.ppo_epochs", 1) > 1) job.unmodelled("actor.ppo_epochs", "each response is trained on once");
  if (job.count("model.lora_rank model.lora.rank") > 0)
    job.unmodelled("model.lora_rank model.lora.rank", "every weight is trained");
  job.unmodelled_if_on("algorithm.filter_groups.enable", "no response is written again");
  job.unmodelled_if_on("model.use_liger model.use_fused_kernels", "timed with the trainer's usual kernels");
  job.unmodelled_if_on(
      "actor.fsdp_config.param_offload actor.fsdp_config.optimizer_offload actor.megatron.param_offload "
      "actor.megatron.optimizer_offload",
      "the trainer's state leaves the GPUs between phases only as the prediction needs it to");
}

}  // namespace

void read_verl(Draft& job) {
  const Settings& written = job.settings();
  Settings settings = written;
  constexpr std::string_view section = "actor_rollout_ref.";
  for (const auto& [name, setting] : written) {
    if (name.starts_with(section)) settings.emplace(name.substr(section.size()), setting);
  }
  job.read_from(settings, true);
  job.overrule("kind");
  job.decide(
      "kind",
      [&] {
        job.note({"", written.lower_bound(section) == written.end() ? "" : written.lower_bound(section)->second.place,
                  "actor_rollout_ref"});
        return "rl";
      },
      Statement::derived);
  decide_named_model(job);
  decide_verl_lengths(job);
  decide_verl_rollout(job);
  // The asynchronous recipes give the rollout nodes of its own, beside the trainer's.
  if (job.count("rollout.nnodes") > 0 && job.size("cluster.gpus", 0) > 0) {
    job.decide(
        "rollout.gpus", [&] { return 1.0 * job.count("rollout.nnodes") * job.count("rollout.n_gpus_per_node", 8); },
        Statement::derived);
    const int training = job.size("cluster.gpus");
    job.overrule("cluster.gpus");
    job.decide("cluster.gpus", [&] { return training + job.size("rollout.gpus", 0); }, Statement::derived);
  }
  const bool megatron = job.has("actor.strategy") ? job.text("actor.strategy") == "megatron"
                                                  : has_section(settings, "actor.megatron.") ||
                                                        scan::contains(job.text("config_name defaults"), "megatron");
  megatron ? decide_verl_megatron(job, written) : decide_verl_fsdp(job);
  // A micro-batch counts packs of max_tokens.
  job.decide("plan.micro_batch", [&]() -> Json {
    if (!job.on("actor.use_dynamic_bsz")) {
      return job.has("actor.ppo_micro_batch_size_per_gpu") ? Json(job.count("actor.ppo_micro_batch_size_per_gpu", 1))
                                                           : Json();
    }
    const double tokens = 1.0 * job.count("actor.ppo_max_token_len_per_gpu", 16384) * job.size("plan.context");
    return std::max(1.0, std::floor(tokens / std::max(1, job.size("max_tokens"))));
  });
  note_verl_unmodelled(job);
  job.read_from(written, true);
}

}  // namespace rackcast::trainers
