// A sweep in parts: naming a shard, running them as a Slurm job array, and merging their files.
#include <fmt/core.h>

#include <algorithm>

#include "scenarios/keys/names.hpp"
#include "scenarios/keys/text.hpp"
#include "scenarios/study/search/sweep.hpp"

namespace rackcast {
namespace {

[[noreturn]] void refuse_shard(const std::string& file, std::string problem, std::string remedy) {
  throw InputError({file, "", "", std::move(problem), std::move(remedy)});
}

std::string shard_list(const std::vector<std::string>& shards) {
  constexpr std::size_t most_named = 50;
  if (shards.size() <= most_named) return join_words(shards);
  std::vector<std::string> named(shards.begin(), shards.begin() + most_named);
  named.push_back(fmt::format("{} more", shards.size() - most_named));
  return join_words(named);
}

std::string shell_word(const std::string& word) { return "'" + scan::replace_all(word, "'", R"('\'')") + "'"; }

}  // namespace

Shard parse_shard(std::string_view text) {
  std::string_view rest = text;
  const auto index = scan::integer(scan::take_until(rest, '/'));
  const auto count = scan::integer(rest);
  if (!index || !count || *index < 1 || *index > *count || *count > most_shards) {
    refuse("--shard", scan::excerpt(text), "it does not name a shard",
           fmt::format("write I/N, with I from 1 to N and N at most {}", most_shards));
  }
  return {static_cast<int>(*index), static_cast<int>(*count)};
}

Sweep merge_shards(const std::vector<std::string>& paths, const FileStore& files) {
  if (paths.empty()) refuse("", "", "there are no shards to merge", "name the files that the shards wrote");
  Sweep whole;
  std::vector<const std::string*> sources;
  for (const std::string& path : paths) {
    Sweep part = read_sweep(files.read_text(path, largest_sweep_file), path);
    if (sources.empty()) {
      whole = {part.name, part.keys, part.points, part.shard, part.fingerprint};
      sources.resize(static_cast<std::size_t>(part.shard.count));
    }
    const std::string shard = fmt::format("shard {}/{}", part.shard.index, part.shard.count);
    if (part.fingerprint != whole.fingerprint || part.shard.count != whole.shard.count || part.keys != whole.keys) {
      refuse_shard(path, fmt::format("{} is not of the same sweep as {}", shard, paths.front()),
                   "run every shard with the same file, flags and number of shards");
    }
    const std::string*& source = sources[static_cast<std::size_t>(part.shard.index - 1)];
    if (source != nullptr) refuse_shard(path, fmt::format("{} is in {} too", shard, *source), "name it once");
    source = &path;
    const auto expected = (part.points + sources.size() - static_cast<std::size_t>(part.shard.index)) / sources.size();
    if (part.rows.size() != expected) {
      refuse_shard(path, fmt::format("{} is unfinished, with {} of {} points", shard, part.rows.size(), expected),
                   "run it again");
    }
    std::ranges::move(part.rows, std::back_inserter(whole.rows));
  }
  std::vector<std::string> missing;
  for (std::size_t index = 0; index < sources.size(); ++index) {
    if (sources[index] == nullptr) missing.push_back(fmt::format("{}/{}", index + 1, sources.size()));
  }
  if (!missing.empty()) {
    refuse("", "",
           fmt::format(fmt::runtime(missing.size() == 1 ? "shard {} is missing" : "shards {} are missing"),
                       shard_list(missing)),
           fmt::format("run the sweep with --shard {} --json, and merge again", missing.front()));
  }
  std::ranges::sort(whole.rows, {}, &SweepRow::index);
  whole.shard = {};
  return whole;
}

std::string slurm_array_script(const SlurmArray& array) {
  if (array.shards < 1 || array.shards > most_shards) {
    refuse("shards", std::to_string(array.shards), "it is out of range", fmt::format("use from 1 to {}", most_shards));
  }
  std::string command = shell_word(array.program) + " sweep";
  for (const std::string& argument : array.arguments) command += " " + shell_word(argument);
  if (std::ranges::none_of(array.arguments, [](const std::string& word) { return word.starts_with("--threads"); })) {
    command += R"( --threads "${SLURM_CPUS_PER_TASK:-1}")";
  }
  // The user's words stand only in quotes, and below the first command, where sbatch has stopped reading options.
  return fmt::format(R"(#!/bin/sh
#SBATCH --job-name=rackcast-sweep
#SBATCH --array=1-{0}
#SBATCH --ntasks=1
# Submit with sbatch, from the folder in which this was written. Each task leaves one shard to merge.
set -eu
directory={1}
mkdir -p -- "$directory"
result="$directory/shard-$SLURM_ARRAY_TASK_ID-of-{0}.json"
{2} --shard "$SLURM_ARRAY_TASK_ID/{0}" --json >"$result.part"
mv -- "$result.part" "$result"
)",
                     array.shards, shell_word(array.directory), command);
}

}  // namespace rackcast
