#include "scenarios/import/trainers/command_line.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "scenarios/keys/text.hpp"

namespace rackcast::trainers {
namespace {

bool is_flag(const std::string& word, FlagsOf owner) {
  if (word.size() < 2 || word[0] != '-') return false;
  return word[1] == '-' ? word.size() > 2 : owner == FlagsOf::launcher && scan::is_letter(word[1]);
}

bool is_override(std::string_view word) {
  const std::string_view name = word.substr(0, word.find('='));
  return name.size() < word.size() && !name.empty() &&
         std::ranges::all_of(
             name, [](char c) { return scan::is_letter(c) || scan::is_digit(c) || scan::contains("_.+@/", {&c, 1}); });
}

// After one of these, an unknown word is no value: it may be more flags.
bool is_switch(const std::string& name) {
  const auto starts = [&](std::string_view prefix) { return name.starts_with(prefix); };
  return std::ranges::any_of(scan::words("no_ use_ disable_ overlap_ untie_ enable_"), starts) ||
         name.ends_with("fusion") ||
         is_one_of(
             name,
             "swiglu bf16 fp16 sequence_parallel group_query_attention multi_latent_attention qk_layernorm "
             "moe_grouped_gemm tp_comm_overlap recompute_activations checkpoint_activations add_qkv_bias "
             "fp8_param_gather grad_reduce_in_bf16 mock_data log_throughput finetune standalone "
             "deepspeed_activation_checkpointing cpu_optimizer optimizer_cpu_offload moe_enable_deepep squared_relu "
             "accumulate_allreduce_grads_in_fp32 moe_shared_expert_overlap force_multi");
}

std::string unquoted(std::string text) {
  const bool quoted = text.size() >= 2 && text.front() == text.back() && (text[0] == '\'' || text[0] == '"');
  return quoted ? text.substr(1, text.size() - 2) : text;
}

void add_value(Setting& setting, const shell::Word& word, std::string_view text) {
  setting.value += (setting.value.empty() ? "" : " ") + unquoted(std::string(text));
  if (setting.open.empty()) setting.open = word.unknown.empty() ? word.doubt : word.unknown;
}

// Slurm's short options, under their long names.
std::string long_name(std::string_view written) {
  if (written == "-N") return "nodes";
  if (written == "-n" || written == "-np" || written == "--np") return "ntasks";
  if (written == "-G") return "gpus";
  return written == "-C" ? "constraint" : setting_name(written);
}

Setting multiplied(const Setting& a, const Setting& b, bool divides = false) {
  Setting result = a.open.empty() && !b.open.empty() ? b : a;
  const double x = scan::number(a.value).value_or(0), y = scan::number(b.value).value_or(0);
  if (x > 0 && y > 0) result.value = fmt::format("{}", divides ? x / y : x * y);
  if (result.open.empty() && (x <= 0 || y <= 0)) result.open = "it is not a plain count";
  result.basis = Statement::derived;
  return result;
}

// "gpu:h100:8" and "h100:8" give 8, and name the GPU.
std::optional<Setting> gpu_count(const Settings& slurm, std::string_view name, Settings& size) {
  const Setting* found = find_setting(slurm, name);
  if (found == nullptr) return std::nullopt;
  Setting count = *found;
  if (name == "gres") {
    const std::size_t at = count.value.find("gpu:");
    if (at == std::string::npos) return count.open.empty() ? std::nullopt : std::optional(count);
    count.value = count.value.substr(at + 4, count.value.find(',', at) - at - 4);
  }
  if (const std::size_t colon = count.value.rfind(':'); colon != std::string::npos) {
    size.emplace("gpu", Setting{count.value.substr(0, colon), count.place, count.written});
    count.value.erase(0, colon + 1);
  }
  return count;
}

Settings allocated_size(const Settings& slurm) {
  Settings size;
  const Setting* nodes = find_setting(slurm, "nodes");
  const Setting* tasks = find_setting(slurm, "ntasks");
  const Setting* node_tasks = find_setting(slurm, "ntasks_per_node tasks_per_node");
  if (nodes != nullptr) size["nodes"] = *nodes;
  if (nodes == nullptr && tasks != nullptr && node_tasks != nullptr) {
    size["nodes"] = multiplied(*tasks, *node_tasks, true);
  }
  if (node_tasks != nullptr) {
    size["node_tasks"] = *node_tasks;
  } else if (tasks != nullptr && nodes != nullptr) {
    size["node_tasks"] = multiplied(*tasks, *nodes, true);
  }
  for (const char* name : {"gpus_per_node", "gres"}) {
    if (const auto count = gpu_count(slurm, name, size)) size.emplace("gpus_per_node", *count);
  }
  if (const auto count = gpu_count(slurm, "gpus_per_task", size); count && size.contains("node_tasks")) {
    size.emplace("gpus_per_node", multiplied(*count, size["node_tasks"]));
  }
  if (const auto count = gpu_count(slurm, "gpus", size)) {
    size.contains("nodes") ? size.emplace("gpus_per_node", multiplied(*count, size["nodes"], true))
                           : size.emplace("world_size", *count);
  }
  if (const Setting* kind = find_setting(slurm, "constraint")) {
    size.emplace("gpu", Setting{kind->value, kind->place, kind->written, {}, Statement::hinted});
  }
  return size;
}

}  // namespace

CommandLine read_command_line(std::span<const shell::Word> words, FlagsOf owner) {
  CommandLine line;
  Setting* taking = nullptr;
  bool switched = false;
  std::vector<std::string> bare;
  for (const shell::Word& word : words) {
    const bool flag = is_flag(word.text, owner);
    const bool awaited = taking != nullptr && taking->value.empty() && !switched;
    if (flag || (is_override(word.text) && !awaited) || word.text.starts_with("activation-checkpoint:")) {
      std::string_view rest = word.text;
      // "--name value" in one word is an element of an array, or a line of a list.
      std::size_t end = flag || is_override(rest) ? rest.find_first_of("= ") : rest.find(':');
      if (flag && rest[1] != '-' && rest.size() > 2 && scan::is_digit(rest[2])) end = 2;  // -N4
      const std::string written(rest.substr(0, end));
      const bool glued = end != std::string_view::npos;
      const std::string name = owner == FlagsOf::launcher ? long_name(written) : setting_name(written);
      taking = &(line.flags[name] = {"", word.place, written, word.doubt});
      switched = is_switch(name);
      if (glued) add_value(*taking, word, rest.substr(scan::is_digit(rest[end]) ? end : end + 1));
      if (!glued) bare.push_back(name);
      if (glued) taking = nullptr;
    } else if (const bool unread = word.text == shell::unread_mark;
               taking != nullptr && (awaited || (!unread && owner == FlagsOf::trainer))) {
      if (word.text.empty()) continue;
      add_value(*taking, word, word.text);
    } else if (!word.text.empty()) {
      line.arguments.push_back(word);
    }
  }
  for (const std::string& name : bare) {
    if (line.flags[name].value.empty()) line.flags[name].value = "true";
  }
  return line;
}

Settings batch_options(std::string_view script, const std::string& file) {
  std::vector<shell::Word> words;
  for (int number = 1; !script.empty() && words.size() < 1000; ++number) {
    const std::string_view line = scan::trim(scan::take_until(script, '\n'));
    if (!line.starts_with("#SBATCH")) continue;
    for (const std::string_view word : scan::words(line.substr(7))) {
      if (word.starts_with('#')) break;
      words.push_back({std::string(word), fmt::format("{}:{}", file, number), {}, {}});
    }
  }
  return read_command_line(words, FlagsOf::launcher).flags;
}

std::map<std::string, std::string> batch_variables(const Settings& batch) {
  Settings size = allocated_size(batch);
  if (const Setting* tasks = find_setting(batch, "ntasks")) size["tasks"] = *tasks;
  if (size.contains("nodes") && size.contains("node_tasks")) {
    size.emplace("tasks", multiplied(size["nodes"], size["node_tasks"]));
  }
  std::map<std::string, std::string> variables;
  for (const auto& [name, theirs] : {std::pair{"nodes", "SLURM_NNODES SLURM_JOB_NUM_NODES"},
                                     {"tasks", "SLURM_NTASKS SLURM_NPROCS"},
                                     {"node_tasks", "SLURM_NTASKS_PER_NODE"},
                                     {"gpus_per_node", "SLURM_GPUS_ON_NODE SLURM_GPUS_PER_NODE"}}) {
    const Setting* found = find_setting(size, name);
    if (found == nullptr || !found->open.empty() || !scan::integer(found->value)) continue;
    for (const std::string_view variable : scan::words(theirs)) variables[std::string(variable)] = found->value;
  }
  return variables;
}

Settings launched_size(std::span<const shell::Word> launcher, const Settings& batch) {
  const auto starts_ranks = std::ranges::find_if(launcher, [](const shell::Word& word) {
    return is_one_of(word.text.substr(word.text.rfind('/') + 1),
                     "torchrun torch.distributed.run torch.distributed.launch ft_launcher deepspeed accelerate");
  });
  Settings slurm = read_command_line({launcher.begin(), starts_ranks}, FlagsOf::launcher).flags;
  const Settings own = read_command_line({starts_ranks, launcher.end()}, FlagsOf::launcher).flags;
  slurm.insert(batch.begin(), batch.end());
  Settings size = allocated_size(slurm);
  const auto take = [&](const char* name, const Setting* setting) {
    if (setting != nullptr && setting->value != "gpu") size[name] = *setting;
  };
  if (starts_ranks == launcher.end()) {
    // Each of Slurm's or MPI's tasks is then a rank, unless it has a node's GPUs to share out itself.
    const Setting* tasks = find_setting(size, "node_tasks");
    if (tasks != nullptr && (tasks->value != "1" || !size.contains("gpus_per_node"))) take("gpus_per_node", tasks);
    if (!size.contains("nodes")) take("world_size", find_setting(slurm, "ntasks"));
    take("nodes", find_setting(slurm, "nnodes"));
    take("gpus_per_node", find_setting(slurm, "nproc_per_node"));
    return size;
  }
  take("nodes", find_setting(own, "nnodes num_nodes num_machines"));
  take("gpus_per_node", find_setting(own, "nproc_per_node num_gpus"));
  take("world_size", find_setting(own, "num_processes"));
  // DeepSpeed's "node1:0,1@node2:0,1".
  if (const Setting* listed = find_setting(own, "include"); listed != nullptr && scan::contains(listed->value, ":")) {
    const auto count = [&](char sign) { return std::ranges::count(listed->value, sign); };
    size["nodes"] = size["world_size"] = {"", listed->place, listed->written, listed->open, Statement::derived};
    size["nodes"].value = std::to_string(count('@') + 1);
    size["world_size"].value = std::to_string(count(':') + count(','));
    if (count(':') <= count('@')) size["world_size"].open = "it lists the GPUs of only some nodes";
    size.erase("gpus_per_node");
  }
  const bool has_hosts = has_section(own, "hostfile num_processes config_file") || starts_ranks->text.ends_with("rate");
  if (!size.contains("nodes") && !has_hosts) {
    size["nodes"] = {"1", starts_ranks->place, starts_ranks->text, {}, Statement::derived};
  }
  return size;
}

}  // namespace rackcast::trainers
