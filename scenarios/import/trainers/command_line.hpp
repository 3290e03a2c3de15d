#pragma once

#include <span>

#include "scenarios/import/shell/script.hpp"
#include "scenarios/import/trainers/settings.hpp"

namespace rackcast::trainers {

struct CommandLine {
  Settings flags;                      // "--name value", "--name=value", "--switch" and Hydra's "name=value"
  std::vector<shell::Word> arguments;  // the words that belong to no flag
};

// A trainer's flag takes every word up to the next flag. A launcher's takes one, since a program may follow it.
enum class FlagsOf { trainer, launcher };
CommandLine read_command_line(std::span<const shell::Word> words, FlagsOf owner);

// A script's #SBATCH lines.
Settings batch_options(std::string_view script, const std::string& file);
// The variables that Slurm would set from them.
std::map<std::string, std::string> batch_variables(const Settings& batch);

// `nodes`, `gpus_per_node`, `world_size` and `gpu`, from the words before the program and from Slurm's options.
Settings launched_size(std::span<const shell::Word> launcher, const Settings& batch);

}  // namespace rackcast::trainers
