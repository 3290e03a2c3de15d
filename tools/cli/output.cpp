#include "tools/cli/output.hpp"

#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "scenarios/format/files.hpp"
#include "sim/error.hpp"
#include "tools/report/printable.hpp"
#include "tools/report/render.hpp"

namespace rackcast {
namespace {

bool same_file(const std::string& a, const std::string& b) {
  struct stat first{}, second{};
  return stat(a.c_str(), &first) == 0 && stat(b.c_str(), &second) == 0 && S_ISREG(first.st_mode) &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

// Catches `compare --html a.json b.json`, where the flag's own file was forgotten.
bool holds_a_scenario(const std::string& path) {
  if (!same_file(path, path)) return false;  // not a plain file
  std::FILE* file = std::fopen(path.c_str(), "rb");
  if (file == nullptr) return false;
  std::array<char, 16384> start{};
  const std::string_view text(start.data(), std::fread(start.data(), 1, start.size(), file));
  std::fclose(file);
  const auto has = [&](std::string_view word) { return text.find(word) != std::string_view::npos; };
  return (has("\"cluster\"") || has("\"workload\"")) && !has("traceEvents") && !text.starts_with("<!DOCTYPE");
}

void check_output_file(const std::string& flag, const std::string& path, const Options& options) {
  if (path.empty() || path == "-") return;
  std::vector<std::string> inputs = options.arguments;
  inputs.push_back(options.scenario);
  if (flag != "--output") inputs.push_back(options.profile);
  const auto is_path = [&](const std::string& input) { return same_file(input, path); };
  if (std::ranges::any_of(inputs, is_path) || (flag != "--output" && holds_a_scenario(path))) {
    refuse(flag, path, "writing there would destroy an input", "give the flag a file of its own");
  }
  const std::size_t slash = path.rfind('/');
  const std::string folder = slash == std::string::npos ? "." : path.substr(0, slash + 1);
  if (access(path.c_str(), F_OK) != 0 && access(folder.c_str(), W_OK) != 0) {
    refuse(flag, path, std::string("its folder cannot be written to (") + std::strerror(errno) + ")",
           "create the folder, or choose another");
  }
}

bool wants_colour(const Options& options) {
  if (options.colour == "always" || options.colour == "never") return options.colour == "always";
  const char* no_colour = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return isatty(STDOUT_FILENO) == 1 && (no_colour == nullptr || *no_colour == '\0') &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

void write_output(const std::string& path, std::string_view content) {
  if (path == "-") {
    print(content);
  } else {
    write_atomically(path, content);
  }
}

}  // namespace

void check_outputs(const Options& options) {
  std::vector<std::string> printed;
  if (options.json) printed.emplace_back("--json");
  if (options.csv) printed.emplace_back("--csv");
  if (options.html == "-") printed.emplace_back("--html -");
  if (options.timeline == "-") printed.emplace_back("--timeline -");
  if (printed.size() > 1) {
    refuse(printed[1], "", "standard output is already taken by " + printed[0], "give only one of them");
  }
  if (!options.html.empty() && options.html == options.timeline) {
    refuse("--timeline", options.timeline, "--html writes the same file", "give each a file of its own");
  }
  check_output_file("--html", options.html, options);
  check_output_file("--timeline", options.timeline, options);
  check_output_file("--progress-file", options.progress_file, options);
  check_output_file("--output", options.output, options);
}

void deliver(const Answer& answer, const Options& options) {
  if (answer.verbatim) {
    print(*answer.verbatim);
    return;
  }
  std::string printed;  // made first: it may still be refused
  if (options.json) {
    printed = answer.json + (answer.json.ends_with('\n') ? "" : "\n");
  } else if (options.csv) {
    printed = answer.csv.empty() ? render_csv(answer.document) : answer.csv;
    for (const std::string& warning : answer.document.warnings) tell_user("warning: " + warning);
  } else if (options.html != "-" && options.timeline != "-") {
    printed = render_text(answer.document, {text_width(STDOUT_FILENO), wants_colour(options)});
  }
  if (!options.html.empty()) write_output(options.html, render_html(answer.document));
  if (!options.timeline.empty()) write_output(options.timeline, answer.trace);
  print(printed);
  if (isatty(STDERR_FILENO) != 1) return;
  for (const std::string& path : {options.html, options.timeline}) {
    if (!path.empty() && path != "-") tell_user("wrote " + path);
  }
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::runtime_error(std::string("cannot write to standard output: ") + std::strerror(errno));
  }
}

void tell_user(std::string_view message) { std::fputs(("rackcast: " + printable(message) + "\n").c_str(), stderr); }

int text_width(int descriptor) {
  const int usual = TextStyle{}.width;
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return usual;
  return std::clamp<int>(size.ws_col, 40, usual);
}

}  // namespace rackcast
