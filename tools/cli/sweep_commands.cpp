#include <fmt/core.h>

#include <cstdlib>

#include "library/commands/scenario_input.hpp"
#include "library/commands/studies.hpp"
#include "scenarios/io/files.hpp"
#include "sim/error.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/context_of.hpp"
#include "tools/cli/output.hpp"
#include "tools/cli/progress.hpp"

namespace rackcast {
namespace {

// Named for the sweep, so that the same command finds it again. Empty where the user has no cache to write to.
std::string usual_progress_file(const ScenarioFile& file, Shard shard) {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  const bool has_cache = cache != nullptr && *cache != '\0';
  if (!has_cache && home == nullptr) return "";
  const std::string folder = (has_cache ? cache : std::string(home) + "/.cache") + "/rackcast";
  make_folder(folder);
  if (!why_unwritable(folder).empty()) return "";
  return fmt::format("{}/sweep-{:016x}-{}-of-{}.json", folder, file.fingerprint(), shard.index, shard.count);
}

std::string sweep_as_slurm_script(const ScenarioFile& file, const Options& options) {
  const std::string& path = options.arguments[0];
  if (path == "-") refuse("--slurm", options.slurm, "the array's tasks cannot read standard input", "name a file");
  if (options.json || options.csv || !options.html.empty() || !options.shard.empty()) {
    refuse("--slurm", options.slurm, "it prints a script, and runs nothing",
           "leave out --shard, and give --json, --csv or --html to rackcast merge");
  }
  if (file.sweep().empty()) {
    throw InputError(
        {file.path(), "sweep", "", "the file has none", R"(add one: "sweep": {"cluster.nodes": [8, 16]})"});
  }
  SlurmArray array{
      real_path("/proc/self/exe"), {path}, static_cast<int>(whole_number("--slurm", options.slurm, 1, 1, 100'000))};
  const auto pass_on = [&array](const char* flag, const std::string& value) {
    if (!value.empty()) array.arguments.insert(array.arguments.end(), {flag, value});
  };
  for (const std::string& set : options.sets) pass_on("--set", set);
  pass_on("--profile", options.profile);
  pass_on("--seed", options.seed);
  pass_on("--network", options.network);
  pass_on("--threads", options.threads);
  if (options.every_rank) array.arguments.emplace_back("--every-rank");
  return slurm_array_script(array);
}

}  // namespace

Answer perform_sweep(const Options& options) {
  const command::Context context = context_of(options);
  const ScenarioFile file = command::open_scenario(options.arguments[0], context);
  if (!options.slurm.empty()) return {.verbatim = sweep_as_slurm_script(file, options)};

  const Shard shard = options.shard.empty() ? Shard{} : parse_shard(options.shard);
  const std::string saved = options.progress_file.empty() ? usual_progress_file(file, shard) : options.progress_file;
  // The file is open already, to name the progress file, and standard input cannot be read twice.
  const Reply reply{command::sweep(file, shard, saved, Progress().watching(context))};
  const auto& sweep = std::get<Sweep>(reply.found);
  if (sweep.resumed > 0) tell_user(fmt::format("resumed with {} points from {}", sweep.resumed, saved));
  if (!sweep.complete) {
    tell_user(fmt::format("stopped after {} points; {}", sweep.rows.size(),
                          saved.empty() ? "give --progress-file to be able to resume" : "the same command resumes"));
  }
  return answer_of(reply, options);
}

Answer perform_merge(const Options& options) { return answer_to("merge", options); }

}  // namespace rackcast
