#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "scenarios/schema/scenario_file.hpp"
#include "scenarios/study/parallel.hpp"
#include "scenarios/study/summary.hpp"
#include "scenarios/verdict/ranking.hpp"

namespace rackcast {

// Every `count`th point, from point `index`.
struct Shard {
  int index = 1;  // from 1
  int count = 1;
};

constexpr int most_shards = 100'000;
constexpr Bytes largest_sweep_file = gibibytes(2);

// "I/N". Throws InputError.
Shard parse_shard(std::string_view text);

// A point is kept as its result's JSON, so that one read back from a shard or a progress file is the same in every way.
struct SweepRow {
  std::size_t index = 0;  // among all the points: by variant, then by each key in turn, the last changing fastest
  std::string variant;    // empty where the file has none
  std::vector<Setting> settings;
  std::string error;  // why the point is invalid; then it has no figures
  std::string plan;
  Standing standing = Standing::as_asked;
  std::vector<SweepFigure> figures;  // the headline ones
  std::vector<std::string> warnings;
  std::string json;
};

struct Sweep {
  std::string name;
  std::vector<std::string> keys;
  std::size_t points = 0;  // over all shards
  Shard shard;
  std::string fingerprint;     // of the file, the options and the program's parameters
  std::vector<SweepRow> rows;  // by index
  bool complete = true;        // false once cancelled
  std::size_t resumed = 0;     // rows that came from the progress file
};

struct SweepOptions {
  EvaluateOptions evaluate{};
  StudyControl control{};
  Shard shard{};
  // Where finished points are saved, every few seconds and when cancelled, and where a later run of the same sweep
  // finds them. It is removed once the sweep is complete. Empty: nothing is saved.
  std::string progress_file{};
};

// Every combination of the file's variants and `sweep`. The rows are the same for any number of threads. Throws
// InputError where the file has no sweep, or where no point of it is valid.
Sweep run_sweep(const ScenarioFile& file, const SweepOptions& options = {});

// {"version", "name", "sweep": {...}, "results": [...]} as text, a result to a line: what --json prints.
std::string sweep_json_text(const Sweep& sweep);
Sweep read_sweep(std::string_view text, const std::string& file);

// The row that a point's JSON holds.
SweepRow sweep_row(const Json& point);

// The whole sweep, from files that hold its shards' JSON. Throws InputError naming the shards that are missing,
// unfinished or of another sweep.
Sweep merge_shards(const std::vector<std::string>& paths, const FileStore& files = *system_files());

struct SlurmArray {
  std::string program = "rackcast";
  std::vector<std::string> arguments;  // after "sweep": the file and its flags, without --shard or --json
  int shards = 1;
  std::string directory = "shards";  // gets shard-I-of-N.json
};

// A script for sbatch that runs one shard in each task of a job array.
std::string slurm_array_script(const SlurmArray& array);

// The values of each axis at one of their combinations; the last axis changes fastest.
std::vector<Setting> settings_at(const std::vector<SweepAxis>& axes, std::size_t combination);
std::size_t count_combinations(const std::vector<SweepAxis>& axes);

}  // namespace rackcast
