#include <fmt/core.h>

#include <cstdlib>
#include <system_error>

#include "library/commands/scenario_input.hpp"
#include "library/commands/studies.hpp"
#include "scenarios/io/files.hpp"
#include "sim/error.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/context_of.hpp"
#include "tools/cli/job_arrays.hpp"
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

Sweep watched_sweep(const ScenarioFile& file, Shard shard, const std::string& saved, const command::Context& context) {
  try {
    return command::sweep(file, shard, saved, Progress().watching(context));
  } catch (const std::system_error& error) {
    if (saved.empty()) throw;
    throw std::runtime_error(fmt::format(
        "{}; make room and the same command resumes, or give --progress-file a file on another disk", error.what()));
  }
}

void tell_of_progress(const Sweep& sweep, const std::string& saved) {
  const SweepProgress& progress = sweep.progress;
  if (progress.was_in_use) tell_user(fmt::format("another sweep is using {}, so this one has saved nothing", saved));
  if (progress.resumed > 0) tell_user(fmt::format("resumed with {} points from {}", progress.resumed, saved));
  if (progress.was_damaged) {
    tell_user(fmt::format("{} was cut short or damaged, so the points that it lacked were run again", saved));
  }
  if (sweep.complete) return;
  tell_user(
      fmt::format("stopped after {} points; {}", sweep.rows->size(),
                  progress.path.empty() ? "give --progress-file to be able to resume" : "the same command resumes"));
}

}  // namespace

Answer perform_sweep(const Options& options) {
  const command::Context context = context_of(options);
  const ScenarioFile file = command::open_scenario(options.arguments[0], context);
  if (!options.slurm.empty()) {
    std::string script = slurm_script("sweep", options);
    if (!file.sweep().empty()) return {.verbatim = std::move(script)};
    throw InputError(
        {file.path(), "sweep", "", "the file has none", R"(add one: "sweep": {"cluster.nodes": [8, 16]})"});
  }

  const Shard shard = options.shard.empty() ? Shard{} : parse_shard(options.shard);
  const std::string saved = options.progress_file.empty() ? usual_progress_file(file, shard) : options.progress_file;
  // The file is open already, to name the progress file, and standard input cannot be read twice.
  const Sweep sweep = watched_sweep(file, shard, saved, context);
  tell_of_progress(sweep, saved);
  Answer answer = answer_of({sweep}, options);
  answer.when_delivered = [sweep] { discard_progress(sweep); };
  if (!sweep.progress.path.empty()) {
    answer.if_undelivered = "the points that were saved stay in " + saved + ", and the same command resumes from them";
  }
  return answer;
}

Answer perform_merge(const Options& options) { return answer_to("merge", options); }

}  // namespace rackcast
