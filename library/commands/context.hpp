#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "scenarios/schema/scenario_file.hpp"
#include "scenarios/study/parallel.hpp"

namespace rackcast::command {

// The commands with typed answers, for the program's reports. rackcast.hpp offers the same ones as JSON. Each throws
// InputError for bad input, and StudyCancelled when cancelled unless it says otherwise.

// What the commands share: the usual flags, the files, and who is watching.
struct Context {
  LoadOptions load;
  std::string variant;  // for the commands that take one scenario; empty for the file's base
  bool every_rank = false;
  bool record_timeline = false;
  StudyControl control;
  std::function<void(const std::string&)> notice;  // for remarks that belong to no answer
  NetworkChoice network = NetworkChoice::usual;
  std::shared_ptr<Findings> findings{};  // of the shards that are being merged

  FileStore& files() const { return *load.files; }
  EvaluateOptions evaluation() const {
    return {.every_rank = every_rank,
            .record_timeline = record_timeline,
            .checkpoint = control.checkpoint(),
            .network = network,
            .threads = control.threads,
            .findings = findings.get()};
  }

  // For work that has no parts to count.
  template <class Work>
  auto in_one_step(Work work) const {
    if (control.cancelled && control.cancelled()) throw StudyCancelled();
    WorkTally tally(control, 1);
    auto answer = work();
    tally.advance();
    return answer;
  }
};

// "rates", "queues", or empty for the usual. Throws InputError.
NetworkChoice network_named(const std::string& name);

// Throws InputError.
void require_within(std::string_view flag, std::int64_t value, std::int64_t least, std::int64_t most);

}  // namespace rackcast::command
