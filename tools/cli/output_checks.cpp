#include "tools/cli/output_checks.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "scenarios/io/files.hpp"
#include "scenarios/io/paths.hpp"
#include "scenarios/keys/text.hpp"
#include "scenarios/keys/yaml.hpp"
#include "scenarios/schema/scenario_file.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

struct OutputFile {
  std::string flag;
  std::string path;  // "-" is standard output
};

std::vector<OutputFile> output_files(const Options& options) {
  std::vector<OutputFile> files{{"--output", options.output},
                                {"--html", options.html},
                                {"--timeline", options.timeline},
                                {"--progress-file", options.progress_file}};
  if (options.json) files.push_back({"--json", "-"});
  if (options.csv) files.push_back({"--csv", "-"});
  std::erase_if(files, [](const OutputFile& file) { return file.path.empty(); });
  return files;
}

// Catches `compare --html a.json b.json`, where the flag's own file was forgotten.
bool holds_a_scenario(const std::string& path) {
  if (!is_plain_file(path)) return false;
  std::string text;
  try {
    text = read_text(path, largest_scenario_file);
    const Json file = parse_json_or_yaml(text, path);
    return file.contains("cluster") || file.contains("workload");
  } catch (const InputError&) {
    return scan::contains(text, R"("cluster")") || scan::contains(text, R"("workload")");  // one with a slip in it
  }
}

void check_distinct(const OutputFile& earlier, const OutputFile& later) {
  if (earlier.path == "-" && later.path == "-") {
    refuse(later.flag, "", "standard output is already taken by " + earlier.flag, "give it to only one of them");
  }
  if (same_place(earlier.path, later.path)) {
    refuse(later.flag, later.path, earlier.flag + " writes the same file", "give each a file of its own");
  }
}

void check_spares_inputs(const OutputFile& file, const Options& options) {
  std::vector<std::string> inputs = options.arguments;
  inputs.push_back(options.scenario);
  if (file.flag != "--output") inputs.push_back(options.profile);  // calibrate may refine a profile in place
  const auto is_input = [&](const std::string& input) { return same_plain_file(input, file.path); };
  // A sweep's progress holds scenarios too, and is itself never written over anything else.
  const bool is_progress = file.flag == "--progress-file";
  if (std::ranges::any_of(inputs, is_input) || (!is_progress && holds_a_scenario(file.path))) {
    refuse(file.flag, file.path, "writing there would destroy an input", "give the flag a file of its own");
  }
}

void check_folder(const OutputFile& file) {
  const std::string why = path_exists(file.path) ? "" : why_unwritable(parent_path(file.path));
  if (why.empty()) return;
  refuse(file.flag, file.path, "its folder cannot be written to (" + why + ")", "create the folder, or choose another");
}

}  // namespace

void check_outputs(const Command& command, const Options& options) {
  const std::vector<OutputFile> files = output_files(options);
  for (auto file = files.begin(); file != files.end(); ++file) {
    for (auto earlier = files.begin(); earlier != file; ++earlier) check_distinct(*earlier, *file);
    if (file->path == "-") continue;
    if (command.name != "init") check_spares_inputs(*file, options);  // init has --force
    check_folder(*file);
  }
}

}  // namespace rackcast
