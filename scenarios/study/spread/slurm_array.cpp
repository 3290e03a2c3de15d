#include "scenarios/study/spread/slurm_array.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "scenarios/io/safe_text.hpp"
#include "scenarios/study/search/shard.hpp"
#include "sim/error.hpp"

namespace rackcast {

std::string slurm_array_script(const SlurmArray& array) {
  if (array.shards < 1 || array.shards > most_shards) {
    refuse("shards", std::to_string(array.shards), "it is out of range", fmt::format("use from 1 to {}", most_shards));
  }
  std::string call = shell_word(array.program) + " " + array.command;
  for (const std::string& argument : array.arguments) call += " " + shell_word(argument);
  if (std::ranges::none_of(array.arguments, [](const std::string& word) { return word.starts_with("--threads"); })) {
    call += R"( --threads "${SLURM_CPUS_PER_TASK:-1}")";
  }
  const int shards_a_task = (array.shards + most_array_tasks - 1) / most_array_tasks;
  const int tasks = (array.shards + shards_a_task - 1) / shards_a_task;
  // The user's words stand only in quotes, and below the first command, where sbatch has stopped reading options.
  return fmt::format(R"(#!/bin/sh
#SBATCH --job-name=rackcast-{command}
#SBATCH --array=1-{tasks}
#SBATCH --ntasks=1
# Submit this with sbatch, from the folder in which it was made. Each task writes {each}.
# When all have ended, rackcast merge takes the folder of shards.
set -eu
directory={directory}
mkdir -p -- "$directory"
trap 'exit 1' HUP INT TERM
shard=$SLURM_ARRAY_TASK_ID
while [ "$shard" -le {shards} ]; do
  result="$directory/shard-$shard-of-{shards}.json"
  trap 'rm -f -- "$result.part"' EXIT
  {call} --shard "$shard/{shards}" --json >"$result.part"
  mv -- "$result.part" "$result"
  shard=$((shard + {tasks}))
done
)",
                     fmt::arg("command", array.command), fmt::arg("tasks", tasks), fmt::arg("shards", array.shards),
                     fmt::arg("each", shards_a_task == 1 ? "one shard" : fmt::format("up to {} shards", shards_a_task)),
                     fmt::arg("directory", shell_word(array.directory)), fmt::arg("call", call));
}

}  // namespace rackcast
