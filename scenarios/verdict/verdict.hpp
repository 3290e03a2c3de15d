#pragma once

#include <string>
#include <vector>

#include "scenarios/study/result.hpp"

namespace rackcast {

struct Verdict {
  std::size_t fastest = 0, cheapest = 0;  // indices of results
  std::size_t runner_up = 0;              // the second fastest
  bool has_winner = true;                 // otherwise none does what was asked, and the indices are of the nearest
  bool too_close_to_call = false;
  double gap = 0;     // the runner-up's time over the fastest's, less one
  double margin = 0;  // the gap that the model's error and the routing's hashes could make
  // Sentences, the answer first; `reason` is all of them.
  std::vector<std::string> sentences;

  std::string reason() const;
};

// Of results with one kind of workload.
Verdict judge(const std::vector<Result>& results);

}  // namespace rackcast
