#pragma once

#include <string>
#include <vector>

namespace rackcast {

// Slurm's usual MaxArraySize is 1,001, and an array's indices must lie below it.
constexpr int most_array_tasks = 1000;

struct SlurmArray {
  std::string program = "rackcast";
  std::vector<std::string> arguments;  // after the command: its files and flags, without --shard or --json
  int shards = 1;
  std::string directory = "shards";  // gets shard-I-of-N.json
  std::string command = "sweep";
};

// A script for sbatch that runs the shards as a job array. Where they outnumber its tasks, each runs several in turn.
std::string slurm_array_script(const SlurmArray& array);

}  // namespace rackcast
