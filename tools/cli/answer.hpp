#pragma once

#include <functional>
#include <optional>
#include <string>

#include "scenarios/io/file_store.hpp"
#include "tools/report/document.hpp"

namespace rackcast {

// What a command hands back. The caller prints it as the flags ask (text, --json, --csv, --html, --timeline), so a
// command writes nothing to standard output itself. It reports bad input by throwing InputError.
struct Answer {
  Document document;
  std::string json;                     // one whole JSON document, from json_text
  std::string trace;                    // for --timeline, from render_chrome_trace
  std::string csv;                      // for --csv, where it is not a table of the document
  std::optional<std::string> verbatim;  // printed in place of the document: a script, a schema, a scenario
  int status = 0;                       // the exit status, for an answer that is printed but incomplete

  // For --json or --csv that may be too long to hold: it is printed as it is made. Returns what to warn of.
  std::function<std::vector<std::string>(const TextSink&)> stream{};
  std::function<void()> when_delivered{};  // once every output is safely written
  std::string if_undelivered{};            // said otherwise, before the reason
};

}  // namespace rackcast
