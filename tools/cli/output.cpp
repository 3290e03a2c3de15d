#include "tools/cli/output.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>

#include "scenarios/io/files.hpp"
#include "tools/report/printable.hpp"
#include "tools/report/render.hpp"

namespace rackcast {
namespace {

bool wants_colour(const Options& options) {
  if (options.colour == "always" || options.colour == "never") return options.colour == "always";
  const char* no_colour = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return isatty(STDOUT_FILENO) == 1 && (no_colour == nullptr || *no_colour == '\0') &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

[[noreturn]] void fail_printing() {
  throw std::runtime_error(std::string("cannot write to standard output: ") + std::strerror(errno));
}

// A network file system may report a full disk no sooner than this. A pipe or a terminal has nothing to report.
void settle_standard_output() {
  if (::fsync(STDOUT_FILENO) != 0 && (errno == ENOSPC || errno == EDQUOT || errno == EIO)) fail_printing();
}

void tell_warnings(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) tell_user("warning: " + warning);
}

// Made before any file is written, since it may still be refused.
std::string text_to_print(const Answer& answer, const Options& options) {
  if (answer.stream) return "";
  if (options.json) return answer.json;
  if (options.csv) {
    std::string csv = answer.csv.empty() ? render_csv(answer.document) : answer.csv;
    tell_warnings(answer.document.warnings);
    return csv;
  }
  if (options.html == "-" || options.timeline == "-") return "";
  return render_text(answer.document, {text_width(STDOUT_FILENO), wants_colour(options)});
}

void write_outputs(const Answer& answer, const Options& options) {
  if (answer.verbatim) return print(*answer.verbatim);
  const std::string printed = text_to_print(answer, options);
  if (!options.html.empty()) write_atomically(options.html, render_html(answer.document));
  if (!options.timeline.empty()) write_atomically(options.timeline, answer.trace);
  print(printed);
  if (answer.stream) tell_warnings(answer.stream(print));
  if (isatty(STDERR_FILENO) != 1) return;
  for (const std::string& path : {options.html, options.timeline}) {
    if (!path.empty() && path != "-") tell_user("wrote " + path);
  }
}

}  // namespace

void deliver(const Answer& answer, const Options& options) {
  try {
    write_outputs(answer, options);
    // Only where work would be lost, since waiting for a disk takes longer than most answers do.
    if (answer.when_delivered || !options.shard.empty()) settle_standard_output();
  } catch (const std::exception&) {
    if (!answer.if_undelivered.empty()) tell_user(answer.if_undelivered);
    throw;
  }
  if (answer.when_delivered) answer.when_delivered();
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) fail_printing();
}

void tell_user(std::string_view message) { std::fputs(("rackcast: " + printable(message) + "\n").c_str(), stderr); }

int text_width(int descriptor) {
  const int usual = TextStyle{}.width;
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return usual;
  return std::clamp<int>(size.ws_col, 40, usual);
}

}  // namespace rackcast
