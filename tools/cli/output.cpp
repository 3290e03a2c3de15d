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

}  // namespace

void deliver(const Answer& answer, const Options& options) {
  if (answer.verbatim) {
    print(*answer.verbatim);
    return;
  }
  std::string printed;  // made first: it may still be refused
  if (options.json) {
    printed = answer.json;
  } else if (options.csv) {
    printed = answer.csv.empty() ? render_csv(answer.document) : answer.csv;
    for (const std::string& warning : answer.document.warnings) tell_user("warning: " + warning);
  } else if (options.html != "-" && options.timeline != "-") {
    printed = render_text(answer.document, {text_width(STDOUT_FILENO), wants_colour(options)});
  }
  if (!options.html.empty()) write_atomically(options.html, render_html(answer.document));
  if (!options.timeline.empty()) write_atomically(options.timeline, answer.trace);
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
