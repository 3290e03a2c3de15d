#include "scenarios/workloads/rl/rl_keys.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "models/rl/rollout.hpp"
#include "scenarios/schema/cluster_keys.hpp"
#include "scenarios/schema/model_keys.hpp"
#include "scenarios/workloads/training_keys.hpp"

namespace rackcast {
namespace {

constexpr Range rl_responses{1, 1 << 20};
constexpr Range rl_tokens{1, 1 << 20};
constexpr int usual_cap_over_mean = 4;
constexpr int most_staleness = 64;

// A count that the word "auto" sets to `open`.
bool declare_count_or_auto(Keys& keys, Key key, int& count, Range range, int open) {
  key.word = "auto";
  bool stands = count == open;
  const bool given = keys.or_word(stands).count(key, count, range);
  if (given && stands) count = open;
  return given;
}

void declare_rollout_server(Keys& keys, RolloutSide& side) {
  keys.choice({"base", "The server"}, side.server, rollout_servers());
  keys.count({"max_batch", "Responses that a replica writes at once", "the server's usual"}, side.max_batch,
             rl_responses);
  keys.number({"memory_utilization", "Share of a GPU's memory that the server takes",
               "0.6 of shared GPUs and 0.8 of its own, or more if the weights need it"},
              side.memory_utilization, {0.01, 1});
}

void declare_rollout(Keys& keys, RlJob& job) {
  RolloutSide& side = job.rollout;
  keys.named({"software", "The server and its limits", "`vllm`"}, base_is_a_key,
             [&](Keys& inner) { declare_rollout_server(inner, side); });
  keys.assume(side.precision, job.precision);
  keys.choice({"precision", "Format of the server's weights and products", "the trainer's"}, side.precision,
              precision_names());
  keys.object_or_auto({"plan", "How one replica is spread over its GPUs; `auto` searches for the quickest", "`auto`"},
                      [&](Keys& inner) { declare_rollout_plan(inner, side.plan); });
  declare_count_or_auto(
      keys, {"gpus", "GPUs of its own, out of the job's; `auto` searches the split", "none: both sides share them all"},
      side.gpus, {1, most_gpus}, RolloutSide::searched);
  if (side.split() && std::max(1, side.gpus) >= job.gpus) {
    keys.reject("gpus", fmt::format("it leaves the trainer none of the job's {} GPUs", job.gpus),
                "give the rollout fewer, or leave the key out so that both sides share them all");
  }
  keys.assume(side.staleness, side.split() ? 1 : 0);
  declare_count_or_auto(keys,
                        {"staleness", "Steps by which it may run ahead of the trainer; `auto` tries up to 8",
                         "1 with GPUs of its own, and otherwise 0"},
                        side.staleness, {0, most_staleness}, RolloutSide::searched);
}

void declare_rl_lengths(Keys& keys, RlJob& job) {
  keys.count({"prompt_tokens", "Mean length of a prompt", required}, job.prompt_tokens, rl_tokens);
  keys.count({"response_tokens", "Mean length of a response", required}, job.response_tokens, rl_tokens);
  keys.assume(job.max_tokens, std::min(job.prompt_tokens + usual_cap_over_mean * job.response_tokens,
                                       static_cast<int>(rl_tokens.high)));
  keys.count({"max_tokens", "The cap on a prompt and its response together", "the prompt and four mean responses"},
             job.max_tokens, rl_tokens);
  if (const int sum = job.prompt_tokens + job.response_tokens; job.max_tokens < sum) {
    keys.reject("max_tokens", fmt::format("a mean prompt and response already make {} tokens", sum),
                "raise it, or shorten those");
  }
  keys.number({"response_spread", "Standard deviation of the logarithm of a response's length, before the cap"},
              job.response_spread, {0, 3});
}

}  // namespace

void declare_rollout_plan(Keys& keys, RolloutPlan& plan) {
  if (!keys.writing()) {
    std::string base;
    const bool searched = keys.choice({"base", "Searches the keys that are left out"}, base, {"auto"});
    keys.assume(plan, searched ? RolloutPlan{} : RolloutPlan{1, 1, 1});
  }
  constexpr Range gpus{1, most_gpus};
  declare_count_or_auto(keys, {"tensor", "GPUs that split each matrix", "`1`"}, plan.tensor, gpus, 0);
  declare_count_or_auto(keys, {"pipeline", "Stages that split the layers", "`1`"}, plan.pipeline, {1, 1000}, 0);
  declare_count_or_auto(keys, {"expert", "GPUs of the tensor group that split the experts", "`1`"}, plan.expert, gpus,
                        0);
  declare_count_or_auto(keys, {"replicas", "Copies of the model", "as many as fit"}, plan.replicas, gpus, 0);
  keys.flag({"data_parallel_attention", "Whether each GPU of a tensor group attends for responses of its own"},
            plan.data_parallel_attention);
}

void declare_workload(Keys& keys, RlWorkload& workload, const Cluster& cluster) {
  RlJob& job = workload.job;
  declare_model(keys, job.model);
  if (keys.reading() && job.model.patches) {
    keys.reject("model", "a vision model writes no responses", "give a language model");
  }
  keys.choice({"precision", "Format of the trainer's matrix products"}, job.precision, precision_names());
  keys.named({"software", "The trainer and its switches", "`megatron-core`"}, base_is_a_key,
             [&](Keys& inner) { declare_trainer(inner, job.software); });
  declare_job_gpus(keys, job.gpus, cluster);
  keys.count({"responses", "Responses in a step, over all prompts", required}, job.responses, rl_responses);
  keys.assume(job.train_batch, job.responses);
  keys.count({"train_batch", "Responses in an optimizer step", "all of a step's"}, job.train_batch, rl_responses);
  if (job.train_batch > job.responses) {
    keys.reject("train_batch", fmt::format("a step has only {} responses", job.responses), "use at most that many");
  }
  declare_rl_lengths(keys, job);
  keys.flag({"reference", "Whether a frozen copy of the model gives log-probabilities too, for a KL penalty"},
            job.reference);
  keys.quantity(
      {"reward_time", "Time to work out a step's rewards, such as by running tests", "as fitted, for checking answers"},
      job.reward_time, {0, 1e6});
  keys.choice({"expert_routing", "How tokens spread over the experts; `learned` has a trained router's usual skew"},
              job.expert_routing, {"balanced", "learned"});
  keys.count({"steps", "Steps in the whole run; gives its length and its cost"}, workload.steps);
  keys.object_or_auto(
      {"plan", "How the trainer is spread over its GPUs; a micro-batch counts packs of `max_tokens`", "`auto`"},
      [&](Keys& inner) { declare_plan(inner, job.plan); });
  keys.object({"rollout", "The side that writes the responses"}, [&](Keys& inner) { declare_rollout(inner, job); });
}

}  // namespace rackcast
