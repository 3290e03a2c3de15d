#include "calibrate/readers/training/training_settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "calibrate/readers/json_fields.hpp"
#include "calibrate/readers/log_text.hpp"
#include "scenarios/import/trainers/launch_script.hpp"
#include "scenarios/keys/text.hpp"

namespace rackcast {
namespace {

constexpr std::size_t longest_logged_value = 100'000;

std::string_view text_after(std::string_view line, std::string_view label) {
  const std::size_t at = line.find(label);
  return at == std::string_view::npos ? std::string_view() : line.substr(at + label.size());
}

}  // namespace

std::string TrainingSettings::place() const { return fmt::format("{}:{}", file_, line_); }

void TrainingSettings::set(trainers::Settings& settings, std::string_view name, std::string_view value,
                           std::string_view written) {
  if (settings.size() >= 10'000 || value.size() > longest_logged_value || settings.contains(name)) return;
  settings.emplace(name, trainers::Setting{std::string(value), place(), std::string(written.empty() ? name : written)});
}

void TrainingSettings::set_number(trainers::Settings& settings, std::string_view name, std::string_view line,
                                  std::string_view label) {
  const double number = number_after(line, label).value_or(0);
  if (number > 0) set(settings, name, fmt::format("{}", number), scan::trim(label));
}

void TrainingSettings::read_line(std::string_view line) {
  ++line_;
  if (scan::contains(line, "\"PARAMETER\"")) {
    read_nemo_line(line);
  } else if (traced_.empty() && line.starts_with("+ ") && scan::contains(line, " --") &&
             line.size() < longest_logged_value) {
    traced_ = trainers::read_traced_command(line.substr(2), place());
  } else if (scan::contains(line, "device mesh with ")) {
    read_torchtitan_mesh(line);
  } else if (scan::contains(line, "INFO") || scan::contains(line, "[I]")) {
    read_torchtitan_line(line);
  }
  read_megatron_line(line);
}

void TrainingSettings::read_megatron_line(std::string_view line) {
  if (scan::contains(line, "using world size")) {
    set_number(megatron_, "world_size", line, "using world size");
    trainer_ = "megatron";
  }
  if (scan::contains(line, "padded vocab")) set_number(megatron_, "vocab_after_padding", line, "new size");
  if (scan::contains(line, "number of parameters")) {
    set_number(megatron_, "parameters_on_first_rank", line, "model parallel rank (0, 0)");
    set_number(megatron_, "estimated_billions", line, "Total number of parameters in billions");
  }
  if (scan::contains(line, "end of arguments") && !megatron_.empty()) {
    whole_ = true;
    if (trainer_.empty()) trainer_ = "megatron";
  }
  // "hidden_size ........ 4096". DeepSpeed prints its own settings the same way, with another meaning of world_size.
  const std::size_t dots = line.find(" ...");
  if (dots == std::string_view::npos || scan::contains(line, "config.py")) return;
  const auto names = scan::words(line.substr(0, dots));
  const auto rest = scan::words(line.substr(dots));
  if (names.empty() || rest.size() < 2) return;
  std::string_view value = rest[1];
  if (value.starts_with('[') || value.starts_with('(')) {  // a list has spaces
    value = line.substr(static_cast<std::size_t>(value.data() - line.data()));
    value = value.substr(0, value.find_last_of("])") + 1);
  }
  const std::string_view name = without_glued_prefix(names.back());
  set(megatron_, scan::lower(name), value);
  if (trainer_.empty() && name.ends_with("tensor_model_parallel_size")) trainer_ = "megatron";
  if (name == "world_size") whole_ = true;  // the list is in the alphabet's order
}

void TrainingSettings::read_nemo_line(std::string_view line) {
  const Json record = json_in_line(line);
  const Json& data = field::member(record, "data");
  if (!data.is_object()) return;
  trainer_ = "nemo";
  whole_ = true;
  for (const auto& [key, value] : data.get_ref<const Json::object_t&>()) {
    if (!key.starts_with("cfg/")) continue;
    set(nemo_, trainers::setting_name("model." + scan::replace_all(key.substr(4), "/", ".")),
        value.is_string() ? value.get<std::string>() : value.dump(), key);
  }
}

// "with parallelism: pp=1, dp_replicate=1, dp_shard=8, ...", or before that "with ['dp_shard', 'tp'], [2, 8]".
void TrainingSettings::read_torchtitan_mesh(std::string_view line) {
  if (torchtitan_.contains("world_size") || !scan::contains(line, "Building") || line.size() > 1000) return;
  std::string listed(text_after(line, "device mesh with "));
  const bool paired = scan::contains(listed, "=");
  listed = scan::replace_all(scan::replace_all(listed, "parallelism:", ""), "=", " ");
  const std::vector<std::string> items = trainers::list_items(listed);
  std::map<std::string, double> sizes;
  for (std::size_t at = 0; at < items.size() / 2; ++at) {
    const auto size = scan::number(items[paired ? 2 * at + 1 : at + items.size() / 2]);
    if (!size || *size < 1 || *size > 1e6) return;
    sizes[items[paired ? 2 * at : at]] = *size;
  }
  const auto take = [&](const char* name) {
    const auto node = sizes.extract(name);
    return node.empty() ? 1 : node.mapped();
  };
  const auto state = [&](const char* name, double size) {
    set(torchtitan_, name, fmt::format("{:.0f}", size), "the device mesh");
    return size;
  };
  // Earlier meshes show the experts' ranks only as a part of the shards.
  const bool splits_shards = sizes.contains("dp_shard_in_ep");
  const double within = take("dp_shard_in_ep");
  const double context = state("parallelism.context_parallel_degree", take("cp"));
  const double tensor = state("parallelism.tensor_parallel_degree", take("tp") * take("sp"));
  double gpus = context * tensor * state("parallelism.pipeline_parallel_degree", take("pp"));
  gpus *=
      state("parallelism.data_parallel_shard_degree", take("dp_shard") * take("dp") * take("dp_shard_mod_ep") * within);
  state("parallelism.expert_parallel_degree", splits_shards ? within * context : take("ep"));
  if (splits_shards && tensor > 1) {
    torchtitan_.at("parallelism.expert_parallel_degree").open =
        "this mesh does not show whether tensor ranks split the experts too";
  }
  if (sizes.contains("etp")) state("parallelism.expert_tensor_parallel_degree", take("etp"));
  double copies = take("dp_replicate");
  for (const auto& [name, size] : sizes) {
    if (size > 1) set(torchtitan_, "mesh_dimension", name, "a dimension of the device mesh");
    copies *= size;
  }
  state("world_size", gpus * state("parallelism.data_parallel_replicate_degree", copies));
}

void TrainingSettings::read_torchtitan_line(std::string_view line) {
  if (scan::contains(line, "[titan]")) trainer_ = "torchtitan";
  const auto says = [&](std::string_view words) { return scan::contains(line, words); };
  const auto state = [&](const char* name, std::string_view value, std::string_view written) {
    set(torchtitan_, name, value, written);
  };
  if (says("Trainer is initialized") || says("Training starts at step")) {
    set_number(torchtitan_, "training.global_batch_size", line, "global batch size");
    set_number(torchtitan_, "training.local_batch_size", line, "local batch size");
    set_number(torchtitan_, "training.seq_len", line, "sequence length");
    set_number(torchtitan_, "training.steps", line, "total steps");
    // Whatever was applied to the model has been logged by now.
    if (torchtitan_.contains("model.flavor") && torchtitan_.contains("world_size")) {
      state("logged", "true", "the log");
      whole_ = true;
      trainer_ = "torchtitan";
    }
  } else if (says("CUDA capacity: ")) {
    const std::string_view rest = text_after(line, "CUDA capacity: ");
    state("gpu", rest.substr(0, rest.find(" with ")), "CUDA capacity");
  } else if (const auto words = scan::words(text_after(line, "Model ")); words.size() >= 6 && words[2] == "size:") {
    state("model.name", words[0], "Model");
    state("model.flavor", words[1], "Model");
    set_number(torchtitan_, "parameters", line, " size");
  } else if (says("Applied") && says(" activation checkpointing")) {
    const std::string lowered = scan::lower(line);
    state("activation_checkpoint.mode", scan::contains(lowered, "applied full") ? "full" : "selective",
          "activation checkpointing");
  } else if (says("Float8 training active") || says("Float8 tensorwise scaled training") ||
             says("Swapped to Float8Linear")) {
    state("model.converters", "float8", "Float8");
    if (says("all_gather=True")) state("float8.enable_fsdp_float8_all_gather", "true", "enable_fsdp_float8_all_gather");
  } else if (says("Swapped to MXLinear") || says("MXFP8 training active") || says("MX training active")) {
    state("model.converters", "mx", "MXLinear");
  } else if (says("ompil") && says("TransformerBlock")) {
    state("compile.enable", "true", "torch.compile");
  } else if (says("Async Tensor Parallelism") || says("Async TP is enabled")) {
    state("parallelism.enable_async_tensor_parallel", "true", "Async Tensor Parallelism");
  } else if (says("Applied CPU Offloading")) {
    state("training.enable_cpu_offload", "true", "CPU Offloading");
  } else if (const auto rest = scan::words(text_after(line, "Using pipeline schedule ")); !rest.empty()) {
    state("parallelism.pipeline_parallel_schedule", rest[0], "pipeline schedule");
    set_number(torchtitan_, "pipeline_parallel_microbatches", line, " with ");
    set_number(torchtitan_, "pipeline_chunks", line, "microbatches and");
  }
}

int TrainingSettings::total_steps() const {
  const trainers::Setting* found = trainers::find_setting(megatron_, "train_iters");
  if (found == nullptr) found = trainers::find_setting(torchtitan_, "training.steps");
  return found == nullptr ? 0 : count_after(found->value, "");
}

trainers::JobFile TrainingSettings::job(std::string_view trainer, int batch) const {
  using trainers::Dialect;
  const Dialect dialect = trainer == "nemo"       ? Dialect::nemo
                          : trainer == "megatron" ? Dialect::megatron
                                                  : Dialect::torchtitan;
  trainers::Settings settings = dialect == Dialect::nemo       ? nemo_
                                : dialect == Dialect::megatron ? megatron_
                                                               : torchtitan_;
  settings.emplace("trainer", trainers::Setting{std::string(trainer), file_, "the log"});
  if (batch > 0) {
    trainers::Setting& stated = settings[dialect == Dialect::nemo ? "model.global_batch_size" : "global_batch_size"];
    // NeMo's steps show only the samples so far, so its settings know better.
    if (stated.is_null() || (dialect != Dialect::nemo && stated.value != std::to_string(batch))) {
      stated = {std::to_string(batch), file_, "the batch of its steps"};
    }
  }
  trainers::JobFile found{file_, traced_};
  found.parts.push_back({dialect, trainers::JobPart::log, std::move(settings)});
  return found;
}

}  // namespace rackcast
