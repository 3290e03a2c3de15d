#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "models/layers/transformer.hpp"
#include "scenarios/import/trainers/settings.hpp"
#include "scenarios/io/file_store.hpp"

namespace rackcast::trainers {

constexpr Bytes largest_job_file = mebibytes(1);

// Whose names a set of settings has. The trainers come first, and then what stands around them.
enum class Dialect {
  megatron,
  nemo,
  bridge,
  torchtitan,
  automodel,
  verl,
  axolotl,
  llamafactory,
  transformers,
  deepspeed,
  accelerate,
  launcher,  // nodes, gpus_per_node, world_size, gpu, and variables of the environment
  comments   // gpus, gpu and model, as hints
};

std::string_view dialect_name(Dialect dialect);
constexpr bool is_trainer(Dialect dialect) { return dialect < Dialect::deepspeed; }

struct JobPart {
  // A later source overrides an earlier one.
  enum Source { file, command_line, log };
  Dialect dialect = Dialect::megatron;
  Source source = file;
  Settings settings;
};

// The settings in one file, and in the files that it names.
struct JobFile {
  std::string file;
  std::vector<JobPart> parts{};
  std::optional<Transformer> model{};  // from a config.json
  std::vector<OpenQuestion> questions{};
  std::vector<std::string> remarks{};

  // That of its trainer, or else of its first part.
  Dialect dialect() const;
};

// A launch script, a list of flags, or a trainer's YAML, TOML or JSON. Nothing for any other text.
std::optional<JobFile> read_job_file(std::string_view text, const std::string& file, const FileStore& files);

// What the files say together of one job. `gpus_if_unstated`, above 0, sizes a batch that grows with the GPUs.
// `cluster.node.gpu` is the GPU's name as the files have it.
struct DescribedJob {
  Statements statements;
  std::optional<Transformer> model;
  std::string model_name;      // as written, where the files name one
  bool model_doubted = false;  // a count of parameters in a log shows that it trained another model
};
DescribedJob describe_job(std::span<const JobFile> files, int gpus_if_unstated = 0);

// The values under `workload` as one object.
Json workload_of(const Statements& statements);

}  // namespace rackcast::trainers
