#pragma once

// Rackcast as a library: what the program answers, in process. It needs C++17, and every function may be called from
// any thread.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace rackcast {  // NOLINT(modernize-concat-nested-namespaces): joining them needs C++20
inline namespace v1 {

// The input is at fault. The message names the file, the key, the value and the remedy.
class ScenarioError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A scenario, which is read when a question is asked of it.
struct Source {
  static Source from_file(std::string path);
  // `path` is named in errors, and the files that the text names are looked for beside it.
  static Source from_text(std::string text, std::string path = "scenario.json");

  std::string path;
  std::optional<std::string> text;
};

// The command line's flags.
struct Request {
  std::vector<std::string> sets;  // "path.to.key=value", for every variant
  std::string profile;            // a file from `rackcast calibrate`
  int threads = 0;                // 0: one for each core
  bool every_rank = false;
};

// The main figures, named as in the JSON. One that does not apply to the workload is empty.
struct Prediction {
  std::string name;
  std::string plan;  // in words
  bool fits = true;  // in memory
  std::optional<double> step_time_s;
  std::optional<double> tokens_per_s;  // trained on, or served as output
  std::optional<double> run_time_s;
  double usd_per_hour = 0;
  std::optional<double> usd_per_million_tokens;
  std::optional<double> run_usd;
  std::optional<double> capital_usd;
  std::vector<std::string> warnings;
  std::string json;  // what `rackcast run --json` prints: every other figure
};

struct Ranking {
  std::vector<Prediction> predictions;    // in the order given
  std::size_t fastest = 0, cheapest = 0;  // indices of predictions
  bool too_close_to_call = false;
  std::string reason;
  std::string json;        // what `rackcast compare --json` prints
  bool has_winner = true;  // false where all miss their target; both indices are then of the nearest
};

// Of a file with variants, its base scenario. Throws ScenarioError.
Prediction predict(const Source& source, const Request& request = {});

// All the sources' variants, each with its own best plan. Throws ScenarioError.
Ranking rank_variants(const std::vector<Source>& sources, const Request& request = {});

// `Watcher::cancelled` asked for it.
class CommandCancelled : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Where commands find the files that they and their scenarios name, and where they write. Copies share the same files.
class Workspace {
 public:
  // Every file that the process may open.
  Workspace();
  // The plain files inside `folder`, from which paths are taken. One that leads outside, by ".." or a link, is refused.
  static Workspace within(const std::string& folder);
  // Contents by path. Nothing on disk is read or written.
  static Workspace in_memory(const std::map<std::string, std::string>& contents = {});

  // Such as a profile that `calibrate` wrote. Throws ScenarioError.
  std::string read(const std::string& path) const;

 private:
  friend class Commands;
  struct Store;
  std::shared_ptr<const Store> store_;
};

// Follows a command, and can end it. An exception from either function ends the command too, and reaches its caller.
struct Watcher {
  // `done` never falls, and ends at `total`. Called from any of the command's threads, but one at a time.
  std::function<void(std::size_t done, std::size_t total)> progress{};
  // Polled often, from several threads at once. Once it has been true, the command throws CommandCancelled.
  std::function<bool()> cancelled{};
};

// The flags that the commands share.
struct CommandFlags {
  std::vector<std::string> sets{};  // "path.to.key=value", for every variant
  std::string profile{};            // a file from `calibrate`
  std::optional<std::uint64_t> seed{};
  std::string variant{};  // for `run`, `plan`, `parts` and `export_trace`
  int threads = 0;        // 0: one for each core
  bool every_rank = false;
  std::string network{};  // "rates" or "queues"; empty: queues for bare flows, and rates for the rest
};

struct SweepFlags {
  std::string shard{};          // "I/N"
  std::string progress_file{};  // keeps the points of a cancelled sweep, for the next to resume from
};

// Whatever is empty is read from the files, or else takes its usual value.
struct InitFlags {
  std::string model{}, gpu{};
  std::optional<std::int64_t> gpus{}, gpus_per_node{};
  std::string technology{}, sequence_length{}, global_batch{}, tokens{};
  std::vector<std::string> from{};      // a job's and a cluster's own files
  std::optional<std::int64_t> nodes{};  // in place of `gpus`
  bool search = false;                  // puts the best plan first, and the files' own second
  std::vector<std::string> sets{};      // "path.to.key=value"
  std::string output{};  // where the caller will save it: files are named from there, and ".yaml" is YAML
};

// The measurements for `calibrate` and `validate`.
struct MeasurementFlags {
  std::vector<std::string> files{};  // none: the built-in ones
  std::string scenario{};            // what ran, and where, for files that cannot tell
  std::vector<std::string> families{}, without_families{};
  bool from_priors = false;
  // What the files leave unsaid of the run. With `gpus` or `nodes`, `calibrate` also predicts the job at that size. The
  // files and the overrides are not taken from here.
  InitFlags described{};
};

// The program's commands. Each returns exactly what it prints with --json, and throws ScenarioError or
// CommandCancelled. Where no file has a source's path, it may be the name of an example.
class Commands {
 public:
  explicit Commands(Workspace workspace = {}, Watcher watcher = {});

  std::string run(const Source& source, const CommandFlags& flags = {}) const;
  std::string compare(const std::vector<Source>& sources, const CommandFlags& flags = {}) const;
  std::string plan(const Source& source, const CommandFlags& flags = {}, int top = 5) const;
  std::string sweep(const Source& source, const CommandFlags& flags = {}, const SweepFlags& part = {}) const;
  // What the command `name` prints with --shard: "design", or of a queue "run" or "compare". `part` is "I/N".
  std::string shard(const std::string& name, const std::vector<Source>& sources, const std::string& part,
                    const CommandFlags& flags = {}) const;
  // What the command would have returned without shards. A folder stands for the .json files in it.
  std::string merge(const std::vector<std::string>& shard_files) const;
  std::string design(const Source& source, const CommandFlags& flags = {}) const;
  std::string parts(const Source& source, const CommandFlags& flags = {}) const;
  // Writes PREFIX.RANK.et and PREFIX.groups.json.
  std::string export_trace(const Source& source, const std::string& prefix, const CommandFlags& flags = {}) const;

  std::string inspect(const std::string& path) const;
  // Writes the profile to `output`.
  std::string calibrate(const MeasurementFlags& measurements, const std::string& output,
                        const CommandFlags& flags = {}) const;
  // `cross_validate` is "records", "families", "sizes" or empty.
  std::string validate(const MeasurementFlags& measurements = {}, const std::string& cross_validate = "",
                       const CommandFlags& flags = {}) const;

  // Of an entry, a section or everything.
  static std::string catalog(const std::string& name = "");
  static std::string examples();
  static std::string schema();

  // These are text, as the program prints it without --json.
  std::string price_sheet(const Source& source, const CommandFlags& flags = {}) const;  // `parts --csv`
  std::string init(const InitFlags& flags = {}) const;
  static std::string example(const std::string& name);
  static std::string reference();

 private:
  template <class Work>
  std::string answer(const CommandFlags& flags, Work work) const;

  Workspace workspace_;
  Watcher watcher_;
};

// "MAJOR.MINOR.PATCH"
const char* library_version();

}  // namespace v1
}  // namespace rackcast
