// A slip in a setting's value must not read as the trainer's default.

#include <fmt/format.h>

#include <array>

#include "scenarios/import/trainers/readers.hpp"
#include "scenarios/keys/text.hpp"

namespace rackcast::trainers {
namespace {

struct Choice {
  std::string_view names, values;
};

constexpr auto known_choices = std::to_array<Choice>({
    {"recompute_granularity", "full selective"},
    {"recompute_method", "uniform block"},
    {"moe_token_dispatcher_type", "allgather alltoall alltoall_seq flex"},
    {"moe_flex_dispatcher_backend", "deepep hybridep"},
    {"fp8_recipe", "delayed tensorwise mxfp8 blockwise"},
    {"data_parallel_sharding_strategy", "no_shard optim optim_grads optim_grads_params"},
    {"mixed_precision_param mixed_precision_reduce", "bfloat16 float32"},
    {"mixed_precision", "no false bf16 fp16 fp8"},
    {"fsdp_reshard_after_forward", "default always never true false"},
    {"fsdp_config.fsdp_sharding_strategy fsdp_config.sharding_strategy",
     "full_shard shard_grad_op no_shard hybrid_shard hybrid_shard_zero2 1 2 3 4 5"},
    {"actor_rollout_ref.actor.strategy", "fsdp fsdp2 megatron"},
});

}  // namespace

Settings with_choices_checked(Settings settings) {
  for (const Choice& choice : known_choices) {
    for (const std::string_view name : scan::words(choice.names)) {
      const auto found = settings.find(name);
      if (found == settings.end()) continue;
      Setting& setting = found->second;
      if (setting.is_null() || !setting.open.empty() || is_one_of(scan::lower(setting.value), choice.values)) continue;
      setting.open = fmt::format("\"{}\" is none of {}", scan::excerpt(setting.value),
                                 fmt::join(scan::words(choice.values), ", "));
    }
  }
  return settings;
}

}  // namespace rackcast::trainers
