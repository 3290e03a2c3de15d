#include "tools/cli/job_arrays.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "library/commands/job_arrays.hpp"
#include "library/commands/scenario_input.hpp"
#include "scenarios/io/files.hpp"
#include "scenarios/study/spread/slurm_array.hpp"
#include "sim/error.hpp"
#include "tools/cli/context_of.hpp"
#include "tools/cli/output.hpp"
#include "tools/cli/progress.hpp"

namespace rackcast {
namespace {

bool asks_for_a_report(const Options& options) {
  return options.csv || !options.html.empty() || !options.timeline.empty();
}

}  // namespace

std::string slurm_script(const std::string& name, const Options& options) {
  if (std::ranges::count(options.arguments, "-") > 0) {
    refuse("--slurm", options.slurm, "the array's tasks cannot read standard input", "name a file");
  }
  if (options.json || asks_for_a_report(options) || !options.shard.empty()) {
    refuse("--slurm", options.slurm, "it prints a script, and runs nothing",
           "leave out --shard, and give --json, --csv or --html to rackcast merge");
  }
  if (!options.progress_file.empty()) {
    refuse("--progress-file", options.progress_file, "the shards of a job array cannot share one",
           "leave it out: each keeps its own in $XDG_CACHE_HOME/rackcast, or ~/.cache/rackcast");
  }
  SlurmArray array{.program = real_path("/proc/self/exe"),
                   .shards = static_cast<int>(whole_number("--slurm", options.slurm, 1, 1, most_shards)),
                   .command = name};
  // The flags follow the files, so no file may look like one.
  for (const std::string& path : options.arguments)
    array.arguments.push_back(path.starts_with('-') ? "./" + path : path);
  const auto pass_on = [&array](const char* flag, const std::string& value) {
    if (!value.empty()) array.arguments.insert(array.arguments.end(), {flag, value});
  };
  for (const std::string& set : options.sets) pass_on("--set", set);
  pass_on("--profile", options.profile);
  pass_on("--seed", options.seed);
  pass_on("--variant", options.variant);
  pass_on("--network", options.network);
  pass_on("--threads", options.threads);
  if (options.every_rank) array.arguments.emplace_back("--every-rank");
  return slurm_array_script(array);
}

Answer spread_work(const std::string& name, const Options& options) {
  const command::Context context = context_of(options);
  if (!options.slurm.empty()) {
    std::string script = slurm_script(name, options);
    std::vector<ScenarioFile> files;
    files.reserve(options.arguments.size());
    for (const std::string& path : options.arguments) files.push_back(command::open_scenario(path, context));
    command::check_shards(name, files, context);
    return {.verbatim = std::move(script)};
  }
  if (asks_for_a_report(options)) {
    refuse("--shard", options.shard,
           fmt::format("one shard of {} has no answer to report, only JSON for merging", name),
           "give --csv, --html or --timeline to rackcast merge");
  }
  const Reply reply = ask(question_of(name, options), Progress().watching(context));
  if (!reply.complete()) tell_user("this shard was stopped before its end; run it again");
  if (std::get<StudyShard>(reply.found).pieces == 0) {
    tell_user("no job has a workload to time, so shards save nothing; use sweep to spread many replays");
  }
  return {.verbatim = reply.json(), .status = reply.complete() ? 0 : 1};
}

}  // namespace rackcast
