#include "scenarios/import/trainers/launch_script.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "scenarios/import/trainers/command_line.hpp"
#include "scenarios/import/trainers/model_names.hpp"
#include "scenarios/io/paths.hpp"
#include "scenarios/keys/text.hpp"
#include "sim/error.hpp"

namespace rackcast::trainers {
namespace {

using Words = std::span<const shell::Word>;

// Those that size a job, name its file, or slow it down.
constexpr std::string_view noted_variables =
    "NGPU NNODES NPROC_PER_NODE CONFIG_FILE MODULE CONFIG CUDA_VISIBLE_DEVICES CUDA_LAUNCH_BLOCKING NCCL_IB_DISABLE "
    "NCCL_P2P_DISABLE NCCL_ALGO NCCL_PROTO NCCL_MAX_NCHANNELS NCCL_NET_GDR_LEVEL";

std::string base_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

bool is_document(std::string_view path) {
  return path.ends_with(".yaml") || path.ends_with(".yml") || path.ends_with(".toml");
}

// Such a file says nothing of the job.
bool sets_up_machine(const std::string& path) {
  const auto starts = [&](std::string_view folder) { return path.starts_with(folder); };
  return std::ranges::any_of(scan::words("/etc/ /opt/ /usr/"), starts) || path.ends_with("rc") ||
         is_one_of(base_name(path), "activate conda.sh mamba.sh .profile .bash_profile");
}

// The word that names the trainer, or else the end.
std::size_t find_program(Words words) {
  bool takes_modules = false;  // srun and docker have a -m too
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string name = base_name(words[at].text);
    takes_modules = takes_modules || name.starts_with("python") || name == shell::unread_mark ||
                    is_one_of(name, "torchrun ft_launcher deepspeed accelerate");
    if (name.starts_with('-') || scan::contains(name, "=")) continue;
    const bool module = takes_modules && at > 0 && is_one_of(words[at - 1].text, "-m --module") &&
                        !name.starts_with("torch.distributed");
    if (module || name.ends_with(".py") ||
        is_one_of(name, "llamafactory-cli lmf axolotl automodel trl run_train.sh run_llama_train.sh")) {
      return at;
    }
  }
  return words.size();
}

std::optional<Dialect> dialect_of_program(const std::string& program) {
  if (scan::contains(program, "llamafactory") || base_name(program) == "lmf") return Dialect::llamafactory;
  if (scan::contains(program, "axolotl")) return Dialect::axolotl;
  if (scan::contains(program, "torchtitan") || program.ends_with("_train.sh")) return Dialect::torchtitan;
  if (scan::contains(program, "automodel")) return Dialect::automodel;
  return base_name(program).starts_with("pretrain_gpt") ? std::optional(Dialect::megatron) : std::nullopt;
}

// A container's --gpus says which devices it may see, and not how many ranks start.
std::vector<shell::Word> without_container_options(Words launcher) {
  std::vector<shell::Word> kept;
  bool of_container = false;
  for (const shell::Word& word : launcher) {
    const std::string name = base_name(word.text);
    if (is_one_of(name, "docker podman")) of_container = true;
    if (name.starts_with("python") || is_one_of(name, "torchrun deepspeed accelerate mpirun")) of_container = false;
    if (!of_container) kept.push_back(word);
  }
  return kept;
}

// One command that starts training.
struct Launch {
  std::string program;
  std::optional<Dialect> dialect;
  CommandLine trainer;
  Settings size;
  std::optional<Settings> accelerate;
};

void add_environment(Launch& launch, const shell::Command& command) {
  const auto variable = [&](const char* name, const char* ours, Settings& to) {
    const auto found = command.environment.find(name);
    if (found == command.environment.end()) return;
    const shell::Word& word = found->second;
    to.emplace(ours, Setting{word.text, word.place, name, word.unknown.empty() ? word.doubt : word.unknown});
  };
  for (const auto& [name, word] : command.environment) {
    if (name.starts_with("NCCL") || name.starts_with("CUDA"))
      variable(name.c_str(), setting_name(name).c_str(), launch.size);
  }
  if (launch.program.ends_with("_train.sh")) {
    variable("NGPU", "gpus_per_node", launch.size);
    variable("CONFIG_FILE", "job.config_file", launch.trainer.flags);
    variable("MODULE", "module", launch.trainer.flags);
    variable("CONFIG", "config", launch.trainer.flags);
  } else if (launch.dialect == Dialect::llamafactory) {
    variable("NNODES", "nodes", launch.size);
    variable("NPROC_PER_NODE", "gpus_per_node", launch.size);
  }
  if (const Setting* visible = find_setting(launch.size, "cuda_visible_devices")) {
    Setting count = *visible;
    count.value = std::to_string(list_items(visible->value).size());
    count.basis = Statement::derived;
    launch.size.emplace("gpus_per_node", count);
  }
  // These two start on the one machine, unless they are told otherwise.
  const Setting* each = find_setting(launch.size, "gpus_per_node");
  if (each != nullptr && (launch.program.ends_with("_train.sh") || launch.dialect == Dialect::llamafactory)) {
    launch.size.emplace("nodes", Setting{"1", each->place, each->written, {}, Statement::derived});
  }
}

std::optional<Launch> read_launch(const shell::Command& command, const Settings& batch) {
  const Words words = command.words;
  const std::size_t program = find_program(words);
  const bool named = program < words.size();
  const Words launcher = words.first(program);
  Launch launch{
      named ? words[program].text : "", {}, {}, launched_size(without_container_options(launcher), batch), {}};
  launch.trainer = read_command_line(named ? words.subspan(program + 1) : words, FlagsOf::trainer);
  launch.dialect = dialect_of_program(launch.program);
  if (!launch.dialect) launch.dialect = dialect_of(launch.trainer.flags);
  if (launch.dialect && !is_trainer(*launch.dialect)) launch.dialect.reset();
  if (const Setting* each = find_setting(launch.trainer.flags, "nproc_per_node"); each != nullptr && named) {
    launch.size["gpus_per_node"] = *each;
  }
  const auto uses = [&](std::string_view names) {
    return std::ranges::any_of(launcher,
                               [&](const shell::Word& word) { return is_one_of(base_name(word.text), names); });
  };
  if (uses("accelerate")) launch.accelerate = read_command_line(launcher, FlagsOf::launcher).flags;
  if (!launch.dialect &&
      !(named && uses("torchrun torch.distributed.run torch.distributed.launch deepspeed accelerate"))) {
    return std::nullopt;
  }
  add_environment(launch, command);
  if (!named) launch.trainer.arguments.clear();
  return launch;
}

// Where the script may start either, a setting in which they differ is open.
void open_differences(Settings& kept, const Settings& other) {
  Settings all = other;
  all.insert(kept.begin(), kept.end());
  for (const auto& [name, setting] : all) {
    const auto ours = kept.find(name);
    if (ours != kept.end() && other.contains(name) && ours->second.value == setting.value) continue;
    kept.emplace(name, setting).first->second.open =
        "the script has several commands that train, and they differ in it";
  }
}

std::optional<Launch> find_launch(shell::Script& script, const Settings& batch) {
  // A list of flags, one to a line; or a file that only sets variables for another to use.
  shell::Command loose;
  std::erase_if(script.commands, [&](const shell::Command& command) {
    if (!command.words[0].text.starts_with("--")) return false;
    loose.words.insert(loose.words.end(), command.words.begin(), command.words.end());
    return true;
  });
  std::vector<Launch> launches;
  for (const shell::Command& command : script.commands) {
    if (auto launch = read_launch(command, batch)) launches.push_back(std::move(*launch));
    if (launches.size() > 100) break;
  }
  if (launches.empty()) {
    if (loose.words.empty()) loose.words = script.unused_flags;
    return read_launch(loose, batch);
  }
  Launch launch = *std::ranges::max_element(
      launches, {}, [](const Launch& it) { return std::pair(it.dialect.has_value(), it.trainer.flags.size()); });
  for (const Launch& other : launches) {
    if (other.dialect != launch.dialect || other.program != launch.program) continue;
    open_differences(launch.trainer.flags, other.trainer.flags);
    open_differences(launch.size, other.size);
  }
  if (!loose.words.empty()) {
    const shell::Word& first = loose.words[0];
    launch.trainer.arguments.push_back(
        {std::string(shell::unread_mark),
         first.place,
         fmt::format("{} starts a line of its own, as the line before lacks its \\", scan::excerpt(first.text)),
         {}});
  }
  return launch;
}

// The trainer's file that the command names. Its flags then have that file's dialect.
void add_configuration(JobFile& job, Launch& launch, const NamedFiles& named) {
  Settings& flags = launch.trainer.flags;
  std::optional<Setting> path;
  for (const char* name : {"job.config_file", "config_file", "config", "c", "yaml_cfg"}) {
    const Setting* found = find_setting(flags, name);
    if (found != nullptr && (is_document(found->value) || !found->open.empty())) path = *found;
  }
  for (const shell::Word& word : launch.trainer.arguments) {
    if (is_document(word.text)) path = Setting{word.text, word.place, "its configuration", word.unknown};
  }
  if (const Setting* name = find_setting(flags, "config_name"); name != nullptr && launch.dialect != Dialect::verl) {
    const Setting* folder = find_setting(flags, "config_path config_dir");
    path = *name;
    path->value =
        join_path(folder != nullptr ? folder->value : "", name->value + (is_document(name->value) ? "" : ".yaml"));
  }
  if (!path) return;
  flags["named_configuration"] = *path;
  std::string found;
  const auto text = named.read(path->value, &found);
  if (auto part = text ? read_job_document(*text, found) : std::nullopt; part && is_trainer(part->dialect)) {
    launch.dialect = part->dialect;
    job.parts.push_back(std::move(*part));
  }
}

JobFile job_of(Launch launch, const NamedFiles& named) {
  JobFile job{named.from};
  add_configuration(job, launch, named);
  Settings& flags = launch.trainer.flags;
  if (const Setting* path = find_setting(flags, "named_configuration")) launch.size["named_configuration"] = *path;
  // Megatron-Bridge's examples are named after their recipes: pretrain_llama3_8b.py.
  if (const std::string stem = path_stem(launch.program);
      launch.dialect == Dialect::bridge && find_named_model(stem.substr(stem.find('_') + 1)) != nullptr) {
    flags.emplace("named_model", Setting{stem.substr(stem.find('_') + 1), named.from, stem, {}, Statement::hinted});
  }
  const std::string program = base_name(launch.program);
  if (launch.dialect == Dialect::megatron && !program.empty()) flags["program"] = {program, named.from, "its program"};
  if (!launch.dialect && !flags.empty() && !launch.size.contains("named_configuration")) {
    job.remarks.push_back(
        fmt::format("the options of {} are of no trainer that Rackcast knows, so only the launcher's are read",
                    scan::excerpt(program)));
  }
  if (launch.dialect) job.parts.push_back({*launch.dialect, JobPart::command_line, std::move(flags)});
  job.parts.push_back({Dialect::launcher, JobPart::command_line, std::move(launch.size)});
  if (launch.accelerate) {
    std::string found;
    const Setting* path = find_setting(*launch.accelerate, "config_file");
    const auto text = path != nullptr ? named.read(path->value, &found) : std::nullopt;
    if (auto part = text ? read_job_document(*text, found) : std::nullopt) job.parts.push_back(std::move(*part));
    job.parts.push_back({Dialect::accelerate, JobPart::command_line, std::move(*launch.accelerate)});
  }
  for (const shell::Word& word : launch.trainer.arguments) {
    if (word.text != shell::unread_mark || job.questions.size() >= 20) continue;
    job.questions.push_back({"workload", word.place, "the command may have more flags: " + word.unknown});
  }
  return job;
}

}  // namespace

std::optional<JobFile> read_launch_script(std::string_view text, NamedFiles& named) {
  const Settings batch = batch_options(text, named.from);
  const auto wanted = scan::words(noted_variables);
  constexpr int most_scripts = 16;
  int fetched = 0;
  std::set<std::string> unsourced, unstarted;
  const auto fetch = [&](const std::string& path, std::set<std::string>& missing) {
    std::optional<std::string> found = ++fetched <= most_scripts ? named.read(path) : std::nullopt;
    if (!found && missing.size() < most_scripts) missing.insert(scan::excerpt(base_name(path)));
    return found;
  };
  shell::Script script = shell::read_script(
      text, named.from,
      {batch_variables(batch),
       {wanted.begin(), wanted.end()},
       [&](const std::string& path) { return sets_up_machine(path) ? std::nullopt : fetch(path, unsourced); },
       [&](const std::string& path) { return fetch(path, unstarted); }});
  named.written = std::move(script.written);
  std::optional<Launch> launch = find_launch(script, batch);
  if (!launch && !unstarted.empty()) {
    throw InputError({named.from,
                      {},
                      {},
                      fmt::format("it leaves the work to {}, which was not found", fmt::join(unstarted, " and ")),
                      "put that script beside it, or give the job's log"});
  }
  if (!launch) return std::nullopt;
  JobFile job = job_of(std::move(*launch), named);
  if (!unsourced.empty()) {
    job.remarks.push_back(
        fmt::format("it sources {}, which was not found; a variable that is set there has its default here",
                    fmt::join(unsourced, " and ")));
  }
  return job;
}

std::vector<JobPart> read_traced_command(std::string_view line, const std::string& place) {
  shell::Command command;
  for (const std::string_view word : scan::words(line)) command.words.push_back({std::string(word), place, {}, {}});
  std::optional<Launch> launch = read_launch(command, {});
  return launch ? job_of(std::move(*launch), {*no_files(), place}).parts : std::vector<JobPart>();
}

}  // namespace rackcast::trainers
