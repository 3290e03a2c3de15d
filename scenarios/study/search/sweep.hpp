#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "scenarios/schema/scenario_file.hpp"
#include "scenarios/study/parallel.hpp"
#include "scenarios/study/search/shard.hpp"
#include "scenarios/study/search/sweep_rows.hpp"
#include "scenarios/study/summary.hpp"

namespace rackcast {

// What a sweep's file says before its points.
struct SweepHead {
  std::string name;
  std::vector<std::string> keys;
  std::size_t points = 0;  // over all shards
  Shard shard;
  std::string fingerprint;  // of the file, the options and the program's parameters
  bool complete = true;     // false once cancelled
};

struct SweepProgress {
  SharedFiles files;
  std::string path;          // empty where the points are not saved
  std::size_t resumed = 0;   // rows that came from it
  bool was_damaged = false;  // cut short, or with lines that hold no point
  bool was_in_use = false;   // by another sweep, so that this one did without it
};

struct Sweep : SweepHead {
  std::shared_ptr<const SweepRows> rows;
  SweepProgress progress;
};

struct SweepOptions {
  EvaluateOptions evaluate{};
  StudyControl control{};
  Shard shard{};
  // Where points are saved as they finish, and where a later run of the same sweep finds them. It stays until
  // `discard_progress`. Empty: nothing is saved.
  std::string progress_file{};
};

// Every combination of the file's variants and `sweep`. The rows are the same for any number of threads. Throws
// InputError where the file has no sweep, or where no point of it is valid.
Sweep run_sweep(const ScenarioFile& file, const SweepOptions& options = {});

// For when every output is safely written. It does nothing to the progress of a sweep that is not complete.
void discard_progress(const Sweep& sweep);

// {"version", "name", "sweep": {...}, "results": [...]} as text, a result to a line: what --json prints.
void write_sweep_json(const Sweep& sweep, const TextSink& sink);
std::string sweep_json_text(const Sweep& sweep);

// Of the program's parameters and of the options that change an answer, as text for a fingerprint.
std::string evaluation_text(const EvaluateOptions& options);

// The values of each axis at one of their combinations; the last axis changes fastest.
std::vector<Setting> settings_at(const std::vector<SweepAxis>& axes, std::size_t combination);
std::size_t count_combinations(const std::vector<SweepAxis>& axes);

}  // namespace rackcast
