#pragma once

// Rackcast as a library: what `rackcast run` and `rackcast compare` answer, in process. It needs C++17, and every
// function may be called from any thread.

#include <cstddef>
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
  std::string json;  // what `rackcast compare --json` prints
};

// Of a file with variants, its base scenario. Throws ScenarioError.
Prediction predict(const Source& source, const Request& request = {});

// All the sources' variants, each with its own best plan. Throws ScenarioError.
Ranking rank_variants(const std::vector<Source>& sources, const Request& request = {});

// "MAJOR.MINOR.PATCH"
const char* library_version();

}  // namespace v1
}  // namespace rackcast
