#include "scenarios/import/trainers/job_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <set>

#include "scenarios/import/model_config.hpp"
#include "scenarios/import/shell/script.hpp"
#include "scenarios/import/trainers/launch_script.hpp"
#include "scenarios/import/trainers/model_names.hpp"
#include "scenarios/io/paths.hpp"
#include "scenarios/keys/text.hpp"
#include "scenarios/keys/toml.hpp"
#include "scenarios/keys/yaml.hpp"
#include "sim/error.hpp"

namespace rackcast::trainers {
namespace {

struct Marks {
  Dialect dialect;
  std::string_view prefixes;
};

// The first that matches.
constexpr auto dialect_marks = std::to_array<Marks>({
    {Dialect::verl, "actor_rollout_ref."},
    {Dialect::accelerate, "compute_environment distributed_type"},
    {Dialect::automodel, "step_scheduler. dist_env."},
    {Dialect::torchtitan,
     "model.flavor job.config_file job.dump_folder parallelism.data_parallel parallelism.tensor_parallel_degree "
     "parallelism.pipeline_parallel_degree training.local_batch_size training.seq_len training.max_context_length"},
    {Dialect::bridge,
     "train.global_batch_size train.micro_batch_size train.train_iters ddp.use_distributed_optimizer "
     "ddp.grad_reduce_in_fp32 dataset.sequence_length dataset.seq_length comm_overlap."},
    {Dialect::nemo,
     "model.encoder_seq_length model.global_batch_size model.micro_batch_size model.mcore_gpt model.data.train_ds. "
     "trainer.strategy.tensor_model training.model. training.trainer. model.restore_from_path"},
    {Dialect::bridge, "model.tensor_model_parallel_size model.pipeline_model_parallel_size model.expert_model_par"},
    {Dialect::axolotl, "base_model sequence_len"},
    {Dialect::llamafactory, "finetuning_type cutoff_len"},
    {Dialect::transformers, "model_name_or_path per_device_train_batch_size"},
    {Dialect::deepspeed, "zero_optimization train_micro_batch_size_per_gpu train_batch_size bf16.enabled fp16.enabled"},
    {Dialect::megatron,
     "num_layers num_attention_heads tensor_model_parallel_size pipeline_model_parallel_size global_batch_size "
     "use_mcore_models model_args.num_layers model_args.tensor_model model_args.micro_batch_size "
     "model_args.hidden_size language_model.num_layers"},
});

// Cheap, so that other kinds of file are neither parsed nor blamed for their syntax.
bool mentions_training(std::string_view text) {
  const std::string spelled = setting_name(text);
  return std::ranges::any_of(
      scan::words("batch_size parallel_size parallel_degree num_layers actor_rollout_ref distributed_type base_model "
                  "zero_optimization model_name_or_path torchrun torchtitan torch.distributed flavor llamafactory "
                  "axolotl deepspeed accelerate run_train.sh step_scheduler train_iters automodel compute_environment"),
      [&](std::string_view word) { return scan::contains(spelled, word); });
}

enum class Form { other, script, python, yaml, toml, json };

Form form_of(std::string_view text) {
  int scripted = 0, mapped = 0, tables = 0, lines = 0;
  while (!text.empty()) {
    const std::string_view whole = scan::take_until(text, '\n');
    const std::string_view line = scan::trim(whole);
    if (line.starts_with("#SBATCH") || (line.starts_with("#!") && scan::contains(line, "sh"))) return Form::script;
    if (line.empty() || line.starts_with('#') || line.starts_with("//") || line == "---") continue;
    if (lines++ == 0 && line.starts_with('{')) return Form::json;
    if (lines == 1 && (line.starts_with("import ") || line.starts_with("from ") || line.starts_with(R"(""")")))
      return Form::python;
    // A log's line starts with its time, and may go on with anything.
    if (line.size() > 1 && scan::is_digit(line[line.starts_with('[') ? 1 : 0])) continue;
    const std::string_view first = scan::words(line)[0];
    if (line.starts_with('[') && !scan::contains(first, "[[") && first.size() > 2 && first.ends_with(']')) ++tables;
    if (first.ends_with(':') || first == "-" || scan::contains(line.substr(0, first.size() + 2), " :")) {
      ++mapped;
    } else if (first.starts_with("--") || line.ends_with('\\') || scan::contains(line, " --") ||
               scan::contains(first, "=") || is_one_of(first, "export python python3 llamafactory-cli axolotl")) {
      ++scripted;
    }
  }
  if (tables > 0 && tables + mapped + scripted <= lines && mapped < tables && scripted <= lines - tables) {
    return Form::toml;
  }
  if (mapped > scripted) return Form::yaml;
  return scripted > 0 && 4 * scripted >= lines ? Form::script : Form::other;
}

// "a preset for 64 A100 GPUs", "GPU memory: 8 * 78GB". They count only where all comments agree.
Settings hints_in_comments(std::string_view text, const std::string& file) {
  Settings hints;
  std::set<std::string> disputed;
  for (int number = 1; !text.empty() && number <= 200; ++number) {
    const std::string_view line = scan::trim(scan::take_until(text, '\n'));
    if (!line.starts_with("# ") || line.size() > 300) continue;
    const auto hint = [&](const char* name, const std::string& value) {
      const Setting setting{value, fmt::format("{}:{}", file, number), "a comment", {}, Statement::hinted};
      if (hints.emplace(name, setting).first->second.value != value) disputed.insert(name);
    };
    const std::vector<std::string> words = list_items(line);
    const auto word = [&](std::size_t at) { return at < words.size() ? words[at] : ""; };
    const auto names_gpus = [&](std::size_t at) {
      return is_one_of(word(at), "gpus gpus. gpus:") && !is_one_of(word(at + 1), "per a each on in for /");
    };
    for (std::size_t at = 1; at < words.size(); ++at) {
      const bool named = names_gpus(at + 2) && word(at + 1).find_first_of("0123456789") != std::string::npos;
      if (scan::integer(words[at]).value_or(0) > 0 && !is_one_of(word(at - 1), "x of with to") &&
          (names_gpus(at + 1) || named || (word(at + 1) == "*" && word(at + 2).ends_with("gb")))) {
        hint("world_size", words[at]);
        if (named) hint("gpu", word(at + 1));
      }
      const CatalogEntry* model = find_named_model(words[at] + "-" + word(at + 1));
      if (model == nullptr && !scan::contains(words[at], "/")) model = find_named_model(words[at]);
      if (model != nullptr) hint("model", model->name);
    }
  }
  for (const std::string& name : disputed) hints.erase(name);
  return hints;
}

// DeepSpeed's file, and the config.json in a model's folder.
void add_named_files(JobFile& job, const NamedFiles& named) {
  for (std::size_t index = 0; index < job.parts.size() && index < 8; ++index) {
    const Settings settings = job.parts[index].settings;
    const Setting* path = find_setting(settings,
                                       "deepspeed_config deepspeed_config.deepspeed_config_file deepspeed_config_file "
                                       "deepspeed");
    std::string found;
    if (const auto text = path != nullptr ? named.read(path->value, &found) : std::nullopt) {
      if (auto part = read_job_document(*text, found); part && part->dialect == Dialect::deepspeed) {
        job.parts.push_back(std::move(*part));
      }
    }
    // Its settings may also stand in the trainer's own file.
    Settings inlined;
    for (const auto& [name, setting] : settings) {
      if (constexpr std::string_view section = "deepspeed."; name.starts_with(section))
        inlined[name.substr(section.size())] = setting;
    }
    if (!inlined.empty()) job.parts.push_back({Dialect::deepspeed, JobPart::file, std::move(inlined)});
    const Setting* model = find_setting(settings, model_name_settings);
    if (const auto text = model != nullptr ? named.read(model->value + "/config.json", &found) : std::nullopt;
        text && path_stem(parent_path(found)) == path_stem(model->value)) {
      job.model = import_model_config(parse_json(*text, found), found);
    }
  }
}

}  // namespace

std::string_view dialect_name(Dialect dialect) {
  constexpr std::array names{"megatron",   "nemo",     "megatron-bridge", "torchtitan",   "automodel",
                             "verl",       "axolotl",  "llama-factory",   "transformers", "deepspeed",
                             "accelerate", "launcher", "comments"};
  return names.at(static_cast<std::size_t>(dialect));
}

Dialect JobFile::dialect() const {
  const auto trainer = std::ranges::find_if(parts, is_trainer, &JobPart::dialect);
  return parts.empty() ? Dialect::launcher : (trainer != parts.end() ? *trainer : parts.front()).dialect;
}

std::optional<Dialect> dialect_of(const Settings& settings) {
  if (has_section(settings, "workload.") || settings.contains("workload")) return std::nullopt;
  for (const Marks& marks : dialect_marks) {
    if (has_section(settings, marks.prefixes)) return marks.dialect;
  }
  return std::nullopt;
}

std::optional<std::string> NamedFiles::read(const std::string& path, std::string* found) const {
  const std::string name = path.substr(path.rfind('/') + 1);
  if (const auto made = written.find(path); made != written.end()) {
    if (found != nullptr) *found = fmt::format("{} (as it writes {})", from, scan::excerpt(name));
    return made->second;
  }
  if (name.empty() || path == "-" || path.size() > 1024 || scan::contains(name, shell::unread_mark))
    return std::nullopt;
  // After an unknown start, such as $ROOT/, the rest is still a path from some folder.
  const std::size_t mark = path.rfind(std::string(shell::unread_mark) + "/");
  const std::string known = mark == std::string::npos ? path : path.substr(mark + shell::unread_mark.size() + 1);
  std::vector<std::string> places;
  for (const char* up : {"", "../", "../../", "../../../"}) {
    places.push_back(join_path(parent_path(from), known.starts_with('/') ? known : up + known));
  }
  places.push_back(known);
  places.push_back(join_path(parent_path(from), name));
  for (const std::string& place : places) {
    if (place.starts_with("/dev/") || place.starts_with("/proc/") || place == from) continue;
    if (!store.allows(place) || !store.exists(place) || store.is_folder(place)) continue;
    if (found != nullptr) *found = place;
    return store.read_text(place, largest_job_file);
  }
  return std::nullopt;
}

std::optional<JobPart> read_job_document(std::string_view text, const std::string& file) {
  const Form form = form_of(text);
  if (form < Form::yaml) return std::nullopt;
  KeyPositions positions;
  const bool strict_json = form == Form::json && !scan::contains(text, shell::unread_mark);
  const Json document = form == Form::toml ? parse_toml(without_paste_marks(text), file, &positions)
                        : strict_json      ? parse_json(text, file, &positions)
                                           : parse_yaml(text, file, &positions, true);
  Settings settings = settings_of(document, positions, file);
  const std::optional<Dialect> dialect = dialect_of(settings);
  if (!dialect) return std::nullopt;
  return JobPart{*dialect, JobPart::file, std::move(settings)};
}

std::optional<JobFile> read_job_file(std::string_view text, const std::string& file, const FileStore& files) {
  const std::string_view start = text.substr(0, static_cast<std::size_t>(largest_job_file.value));
  const bool may_start_scripts =
      (start.starts_with("#!") || scan::contains(start, "bash ")) && scan::contains(start, ".sh");
  const Form form = may_start_scripts || mentions_training(start) ? form_of(start) : Form::other;
  if (form == Form::python) {
    throw InputError({file,
                      {},
                      {},
                      "it is a Python program, and Rackcast runs none",
                      "give the job's log, or the YAML configuration that the trainer saves when it starts"});
  }
  if (form == Form::other) return std::nullopt;
  if (start.size() < text.size()) {
    throw InputError(
        {file, {}, {}, "it is a script or a configuration of over 1 MiB", "check that it is the right file"});
  }
  NamedFiles named{files, file};
  std::optional<JobFile> job;
  if (form == Form::script) {
    job = read_launch_script(text, named);
  } else if (auto part = read_job_document(text, file)) {
    job = JobFile{file, {std::move(*part)}};
  }
  if (!job) return std::nullopt;
  add_named_files(*job, named);
  job->parts.push_back({Dialect::comments, JobPart::file, hints_in_comments(text, file)});
  return job;
}

}  // namespace rackcast::trainers
