#pragma once

#include "scenarios/import/trainers/job_file.hpp"

// What the readers of scripts and of documents share.
namespace rackcast::trainers {

// Whose settings these are, by the names that only one tool has.
std::optional<Dialect> dialect_of(const Settings& settings);

// The files that a job file may name: those in the store, and those that a script writes.
struct NamedFiles {
  const FileStore& store;
  std::string from;
  std::map<std::string, std::string> written{};

  // Looks beside the job file, in the folders above it, and in the working folder. `found` gets the path.
  std::optional<std::string> read(const std::string& path, std::string* found = nullptr) const;
};

// YAML, TOML or JSON. Nothing where it is no tool's that is known.
std::optional<JobPart> read_job_document(std::string_view text, const std::string& file);

// Nothing where the script starts no training.
std::optional<JobFile> read_launch_script(std::string_view text, NamedFiles& named);

// The settings of a command that a shell traced into a log.
std::vector<JobPart> read_traced_command(std::string_view line, const std::string& place);

}  // namespace rackcast::trainers
