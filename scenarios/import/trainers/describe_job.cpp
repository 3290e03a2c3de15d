// Joins the files of one job, and lets each tool's reader decide its keys.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "scenarios/import/trainers/model_names.hpp"
#include "scenarios/import/trainers/readers.hpp"
#include "scenarios/keys/text.hpp"

namespace rackcast::trainers {
namespace {

bool drives_megatron(Dialect dialect) { return dialect <= Dialect::bridge; }
bool drives_hugging_face(Dialect dialect) { return dialect >= Dialect::axolotl && dialect <= Dialect::transformers; }

bool of_one_trainer(Dialect a, Dialect b) {
  return a == b || (drives_megatron(a) && drives_megatron(b)) || (drives_hugging_face(a) && drives_hugging_face(b));
}

class JobFiles {
 public:
  JobFiles(std::span<const JobFile> files, int gpus_if_unstated) : files_(files) {
    job_.gpus_if_unstated = gpus_if_unstated;
    for (const JobFile& file : files) {
      for (const JobPart& part : file.parts) {
        if (!part.settings.empty()) parts_.push_back(&part);
      }
    }
    std::ranges::stable_sort(parts_, {}, &JobPart::source);
    for (const JobPart* part : parts_) {
      if (is_trainer(part->dialect) && (!trainer_ || part->source == JobPart::log)) trainer_ = part->dialect;
    }
  }

  DescribedJob describe() {
    const Settings settings = with_choices_checked(trainer_settings());
    const Settings launcher = laid_over(Dialect::launcher),
                   accelerate = with_choices_checked(laid_over(Dialect::accelerate));
    const Settings deepspeed = laid_over(Dialect::deepspeed);
    job_.read_from(settings, true);
    job_.decide("kind", [] { return "training"; });
    take_model_config();
    for (const Settings* each : {&settings, &launcher, &accelerate}) decide_size(*each);
    if (!job_.is_settled("cluster.gpus") && job_.gpus_if_unstated <= 0) guess_size(settings);
    decide_gpu(settings, launcher);

    // DeepSpeed's file outweighs Megatron's flags, but fills in only what the other trainers leave to it.
    const auto read_beside = [&](const Settings& beside, void (*read)(Draft&)) {
      job_.read_from(beside, true);
      if (!beside.empty()) read(job_);
    };
    if (trainer_ && drives_megatron(*trainer_) && !settings.contains("logged")) read_beside(deepspeed, read_deepspeed);
    read_trainer(settings);
    const bool agrees = check_parameter_counts(job_);
    read_beside(deepspeed, read_deepspeed);
    read_beside(accelerate, read_accelerate);
    ask_for_named_files(settings, launcher, accelerate);
    job_.read_from(launcher, true);
    note_environment();
    job_.read_from(settings, true);
    finish();
    for (const JobPart* part : parts_) {
      const bool of_job = !is_trainer(part->dialect) || (trainer_ && of_one_trainer(part->dialect, *trainer_));
      if (of_job && part->dialect < Dialect::launcher && !has_trainer_part(JobPart::log))
        note_unread_settings(job_, part->settings);
    }

    const Setting* name = find_setting(settings, model_name_settings);
    DescribedJob described{job_.statements(), job_.model, name != nullptr ? scan::excerpt(name->value, 200) : "",
                           !agrees};
    if (job_.is_asked("model")) described.model.reset();
    for (const JobFile& file : files_) {
      std::ranges::copy(file.questions, std::back_inserter(described.statements.questions));
      std::vector<std::string>& warnings = described.statements.warnings;
      warnings.insert(warnings.begin(), file.remarks.begin(), file.remarks.end());
    }
    return described;
  }

 private:
  bool has_part(Dialect dialect, JobPart::Source source) const {
    return std::ranges::any_of(parts_,
                               [&](const JobPart* part) { return part->dialect == dialect && part->source == source; });
  }
  bool has_trainer_part(JobPart::Source source) const {
    return std::ranges::any_of(
        parts_, [&](const JobPart* part) { return is_trainer(part->dialect) && part->source == source; });
  }

  Settings laid_over(Dialect dialect, JobPart::Source last = JobPart::log,
                     JobPart::Source first = JobPart::file) const {
    Settings all;
    for (const JobPart* part : parts_) {
      if (part->dialect != dialect || part->source > last || part->source < first) continue;
      for (const auto& [name, setting] : part->settings) {
        // NeMo's launcher puts its stage's name before each override.
        const bool staged = dialect == Dialect::nemo && name.starts_with("training.");
        all[staged ? name.substr(9) : name] = setting;
      }
    }
    resolve_references(all);
    return all;
  }

  // In the names that its reader knows. A log that lists the model lists everything, so it stands alone.
  Settings trainer_settings() {
    Settings all;
    if (!trainer_) return all;
    for (const JobPart* part : parts_) {
      if (!is_trainer(part->dialect) || of_one_trainer(part->dialect, *trainer_)) continue;
      job_.warn(fmt::format("{} is of {}, and is left out of this job of {}", part->settings.begin()->second.place,
                            dialect_name(part->dialect), dialect_name(*trainer_)));
    }
    for (const auto& [first, last] : {std::pair{JobPart::file, JobPart::command_line}, {JobPart::log, JobPart::log}}) {
      for (int index = 0; is_trainer(static_cast<Dialect>(index)); ++index) {
        const auto dialect = static_cast<Dialect>(index);
        if (!of_one_trainer(dialect, *trainer_)) continue;
        Settings own = laid_over(dialect, last, first);
        if (own.empty()) continue;
        if (drives_megatron(dialect)) own = as_megatron_arguments(own, dialect);
        if (dialect == Dialect::torchtitan) own = as_torchtitan_options(own);
        if (first == JobPart::log && states_megatron_model(own)) {
          const Setting mark{"true", own.at("hidden_size").place, "the log"};
          own.emplace("logged", mark);
          // Every release prints this width, so a log without it has lost lines, and nothing follows from its silence.
          if (own.contains("ffn_hidden_size")) all.clear();
          if (all.empty() && !own.contains("ffn_hidden_size")) own.emplace("excerpt", mark);
        }
        own.merge(all);
        all = std::move(own);
      }
    }
    const Settings hints = laid_over(Dialect::comments);
    const bool names_model = find_setting(all, model_name_settings) != nullptr || states_megatron_model(all);
    if (!names_model && hints.contains("model")) all["named_model"] = hints.at("model");
    return all;
  }

  void take_model_config() {
    for (const JobFile& file : files_) {
      if (!file.model) continue;
      job_.model = file.model;
      job_.decide("job.model_config", [&] {
        job_.note({"", file.file, "the model's config.json"});
        return true;
      });
    }
  }

  void decide_size(const Settings& settings) {
    constexpr std::string_view nodes = "nodes trainer.nnodes num_machines benchmark.num_nodes slurm.nodes";
    constexpr std::string_view gpus = "world_size num_processes";
    job_.read_from(settings, false);
    job_.decide_count("job.nodes", nodes);
    job_.decide_count("cluster.node.gpus", "gpus_per_node trainer.n_gpus_per_node slurm.ntasks_per_node");
    job_.decide_count("cluster.gpus", gpus);
    const int count = job_.size("job.nodes", 0);
    if (count > 0 && job_.has(gpus) && job_.size("cluster.gpus", 0) % count == 0) {
      job_.decide(
          "cluster.node.gpus", [&] { return job_.size("cluster.gpus") / job_.size("job.nodes"); }, Statement::derived);
    }
    job_.decide(
        "cluster.gpus",
        [&] {
          const double all = 1.0 * job_.size("job.nodes", 0) * job_.size("cluster.node.gpus", 0);
          return all > 0 ? Json(all) : Json();
        },
        Statement::derived);
  }

  // Failing a stated count: nodes of the usual 8 GPUs, or what a comment says.
  void guess_size(const Settings& settings) {
    constexpr int usual_node = 8;
    job_.read_from(settings, false);
    job_.decide_count("job.nodes", "ci.nodes");
    job_.decide(
        "cluster.gpus",
        [&] { return job_.size("job.nodes", 0) > 0 ? Json(1.0 * usual_node * job_.size("job.nodes")) : Json(); },
        Statement::hinted);
    if (job_.size("cluster.gpus", 0) > 0) {
      job_.warn(fmt::format("only the nodes are stated, and each is taken to have {} GPUs", usual_node));
      return;
    }
    const Settings hints = laid_over(Dialect::comments);
    job_.read_from(hints, false);
    job_.decide_count("cluster.gpus", "world_size");
    job_.read_from(settings, false);
    if (const Setting* hint = find_setting(hints, "world_size")) {
      job_.warn(fmt::format("the job's {} GPUs come only from a comment ({})", hint->value, hint->place));
    }
  }

  void decide_gpu(const Settings& settings, const Settings& launcher) {
    const Settings hints = laid_over(Dialect::comments);
    for (const Settings* each : {&settings, &launcher, &hints}) {
      const Setting* gpu = find_setting(*each, "gpu");
      if (gpu == nullptr || !gpu->open.empty()) continue;
      job_.decide("cluster.node.gpu", [&] {
        job_.note(*gpu);
        return gpu->value;
      });
    }
  }

  void read_trainer(const Settings& settings) {
    job_.read_from(settings, true);
    if (!trainer_) {
      decide_named_model(job_);
      return;
    }
    const std::string& place = settings.empty() ? files_[0].file : settings.begin()->second.place;
    const bool file_is_missing = settings.contains("named_configuration") && !has_trainer_part(JobPart::file);
    if (settings.empty()) return;
    if (drives_megatron(*trainer_)) {
      const bool whole = (states_megatron_model(settings) && !settings.contains("excerpt")) ||
                         (trainer_ == Dialect::megatron && !has_trainer_part(JobPart::log) && !file_is_missing);
      job_.read_from(settings, whole);
      if (trainer_ != Dialect::megatron) {
        job_.decide(
            "software.base",
            [&]() -> Json {
              const bool core = job_.on("use_mcore_models", true);
              job_.note({"", place, std::string(dialect_name(*trainer_))});
              return core ? "megatron-core" : "megatron-legacy";
            },
            Statement::derived);
      }
      read_megatron(job_);
      if (!whole && !has_trainer_part(JobPart::log) && !job_.is_settled("plan.tensor")) ask_for_recipe(place);
    } else if (trainer_ == Dialect::torchtitan) {
      const bool whole =
          has_trainer_part(JobPart::file) || settings.contains("logged") ||
          (settings.contains("tensor_parallel_degree") && !file_is_missing && !has_trainer_part(JobPart::log));
      job_.read_from(settings, whole);
      read_torchtitan(job_);
      if (!whole && settings.contains("config") && !has_trainer_part(JobPart::log)) ask_for_recipe(place);
    } else if (trainer_ == Dialect::verl) {
      read_verl(job_);
    } else if (trainer_ == Dialect::automodel) {
      job_.read_from(settings, !file_is_missing);
      read_automodel(job_);
    } else if (has_section(settings, "tensor_model_parallel pipeline_model_parallel expert_model_parallel")) {
      read_megatron_adapter(settings, place);
    } else {
      job_.read_from(settings, !file_is_missing);
      read_hugging_face(job_, *trainer_);
    }
  }

  // LLaMA-Factory can hand its model to Megatron Core.
  void read_megatron_adapter(const Settings& settings, const std::string& place) {
    const Settings arguments = as_megatron_arguments(settings, Dialect::llamafactory);
    job_.read_from(arguments, true);
    job_.decide(
        "software.base",
        [&] {
          job_.note({"", place, "Megatron Core's settings"});
          return "megatron-core";
        },
        Statement::derived);
    read_megatron(job_);
    if (!job_.any_on("packing neat_packing")) {
      job_.unmodelled("cutoff_len", "every sequence has this full length, though it is only a cut-off");
    }
    job_.read_from(settings, true);
  }

  void ask_for_recipe(const std::string& place) {
    job_.ask("plan", place,
             "these settings are laid over a recipe, which has the rest of the plan; give the job's log too");
  }

  void ask_for_named_files(const Settings& settings, const Settings& launcher, const Settings& accelerate) {
    const auto ask = [&](const char* key, const Setting* named) {
      if (named == nullptr || named->value == "true" || scan::lower(named->value) == "false") return;
      job_.ask(key, named->place,
               fmt::format("{} was not found; give that file too", scan::excerpt(named->value, 100)));
    };
    if (!has_trainer_part(JobPart::file) && !has_trainer_part(JobPart::log)) {
      ask("plan", find_setting(launcher, "named_configuration"));
    }
    if (!has_part(Dialect::deepspeed, JobPart::file) && !has_trainer_part(JobPart::log)) {
      ask("plan.zero", find_setting(settings, "deepspeed_config deepspeed"));
      ask("plan.zero", find_setting(accelerate, "deepspeed_config.deepspeed_config_file deepspeed_config_file"));
    }
    if (!has_part(Dialect::accelerate, JobPart::file)) ask("plan.zero", find_setting(accelerate, "config_file"));
  }

  void note_environment() {
    job_.unmodelled_if_on("cuda_launch_blocking", "the host launches ahead of the GPU");
    job_.unmodelled_if_on("nccl_ib_disable nccl_p2p_disable", "NCCL uses the links that the cluster has");
    for (const char* name : {"nccl_algo", "nccl_proto", "nccl_max_nchannels"}) {
      job_.unmodelled(name, "NCCL makes its own choice");
    }
  }

  // What follows from the keys of several tools.
  void finish() {
    job_.decide("precision", [&] { return job_.value("job.usual_precision"); });
    job_.decide("plan.micro_batch", [&] { return job_.value("job.usual_micro_batch"); });
    job_.decide("plan.offload", [&] {
      Json parts = Json::array();
      if (job_.value("job.offload_optimizer") == true) parts.push_back("optimizer");
      if (job_.value("job.offload_activations") == true) parts.push_back("activations");
      return parts.empty() ? Json() : parts;
    });
    if (job_.value("kind") == "rl") return;
    if (trainer_ && (job_.value("plan.tensor").is_number() || job_.is_asked("plan.tensor"))) {
      decide_replicas(job_);
      decide_batch();
    }
    if (has_trainer_part(JobPart::log)) return;  // a timing run's length says nothing of the job's
    if (job_.size("sequence_length", 0) == 0) return;
    job_.decide(
        "job.tokens",
        [&]() -> Json {
          const Json steps = job_.value("job.steps"), samples = job_.value("job.samples");
          const double sequences = samples.is_number() ? samples.get<double>()
                                   : steps.is_number() ? steps.get<double>() * job_.size("global_batch", 0)
                                                       : 0;
          const double tokens = sequences * job_.size("sequence_length");
          return tokens >= 1 && tokens <= 1e18 ? Json(tokens) : Json();
        },
        Statement::derived);
    if (!job_.is_asked("job.tokens")) job_.decide("tokens", [&] { return job_.value("job.tokens"); });
  }

  void decide_batch() {
    job_.decide(
        "global_batch",
        [&]() -> Json {
          const double each = 1.0 * job_.size("plan.micro_batch", 0) * job_.size("job.accumulation");
          const int replicas = job_.size("job.replicas", 0);
          if (each > 0 && replicas == 0) {
            job_.doubt(fmt::format("it is {:.0f} sequences for each replica, and the job's GPUs are not stated", each));
          }
          return each > 0 ? Json(each * replicas) : Json();
        },
        Statement::derived);
    if (job_.is_asked("job.replicas")) return;
    if (job_.size("cluster.gpus", 0) > 0) {
      job_.decide("plan.data", [&] { return job_.value("job.replicas"); }, Statement::derived);
    }
  }

  std::span<const JobFile> files_;
  std::vector<const JobPart*> parts_;
  std::optional<Dialect> trainer_;
  Draft job_;
};

// Such a script has been read already, with the variables and arguments that it is given.
bool is_started_by_another(const JobFile& script, std::span<const JobFile> files) {
  const auto quotes = [](const JobFile& file, const JobFile& quoted) {
    const std::string start = quoted.file.substr(quoted.file.rfind('/') + 1) + ":";
    return std::ranges::any_of(file.parts, [&](const JobPart& part) {
      return part.source == JobPart::command_line &&
             std::ranges::any_of(part.settings, [&](const auto& it) { return it.second.place.starts_with(start); });
    });
  };
  return std::ranges::any_of(files, [&](const JobFile& other) {
    return other.file != script.file && quotes(other, script) && !quotes(script, other) &&
           !script.file.ends_with("/" + other.file);
  });
}

// Where a file alone reads otherwise than all of them together.
void note_disagreements(std::span<const JobFile> files, Statements& joined) {
  for (const JobFile& file : files) {
    if (file.parts.empty()) continue;
    const DescribedJob alone = JobFiles({&file, 1}, 0).describe();
    for (const Statement& own : alone.statements.values) {
      const auto counted = std::ranges::find(joined.values, own.key, &Statement::key);
      if (counted == joined.values.end() || counted->value == own.value || own.basis > Statement::derived) continue;
      if (own.key == "workload.model" || own.key == "workload.tokens" || counted->place == own.place) continue;
      joined.warnings.push_back(fmt::format("{} is {} in {}, but {} in {}, which counts", own.key,
                                            scan::excerpt(own.value), own.place, scan::excerpt(counted->value),
                                            counted->place.empty() ? "the trainer's defaults" : counted->place));
    }
  }
}

}  // namespace

void decide_replicas(Draft& job) {
  const auto split = [&] {
    return 1.0 * job.size("plan.tensor") * job.size("plan.context") * job.size("plan.pipeline");
  };
  // The plan's own sizes outweigh a hint.
  if (job.size("plan.data", 0) > 0) {
    if (job.is_hinted("cluster.gpus") || job.is_asked("cluster.gpus")) job.overrule("cluster.gpus");
    job.decide("cluster.gpus", [&] { return job.size("plan.data") * split(); }, Statement::derived);
  }
  job.decide(
      "job.replicas",
      [&]() -> Json {
        if (job.size("plan.data", 0) > 0) return job.size("plan.data");
        const bool stated =
            job.is_settled("cluster.gpus") && (!job.is_asked("cluster.gpus") || job.gpus_if_unstated <= 0);
        const int gpus = stated ? job.size("cluster.gpus", 0) : job.gpus_if_unstated;
        if (gpus <= 0) return nullptr;
        job.note({"", "", "the job's GPUs", {}, Statement::derived});
        if (std::fmod(gpus, split()) != 0) {
          const std::string trouble =
              fmt::format("the plan's {:.0f} GPUs for each replica do not divide the job's {}", split(), gpus);
          if (!job.is_asked("plan.tensor") && !job.is_asked("plan.pipeline")) job.warn(trouble);
          job.doubt(trouble);
        }
        return std::floor(gpus / split());
      },
      Statement::derived);
}

DescribedJob describe_job(std::span<const JobFile> given, int gpus_if_unstated) {
  std::vector<JobFile> files(given.begin(), given.end());
  std::erase_if(files, [&](const JobFile& file) { return is_started_by_another(file, given); });
  DescribedJob job = JobFiles(files, gpus_if_unstated).describe();
  if (files.size() < 2) return job;
  note_disagreements(files, job.statements);
  for (const JobFile& file : files) {
    const auto alone = file.parts.empty() ? std::nullopt : JobFiles({&file, 1}, 0).describe().model;
    if (!alone || !job.model || std::abs(total_parameters(*alone) / total_parameters(*job.model) - 1) < 0.02) continue;
    job.statements.warnings.push_back(
        fmt::format("{} has a model of {:.3g} billion parameters, but the one that counts has {:.3g}", file.file,
                    total_parameters(*alone) / 1e9, total_parameters(*job.model) / 1e9));
  }
  return job;
}

Json workload_of(const Statements& statements) {
  Json workload = Json::object();
  for (const Statement& statement : statements.values) {
    if (!statement.key.starts_with("workload.")) continue;
    const std::string path = scan::replace_all(statement.key.substr(8), ".", "/");
    workload[Json::json_pointer(path)] = Json::parse(statement.value);
  }
  if (workload.contains("software") && workload["software"].size() == 1 && workload["software"].contains("base")) {
    workload["software"] = Json(workload["software"]["base"]);
  }
  return workload;
}

}  // namespace rackcast::trainers
