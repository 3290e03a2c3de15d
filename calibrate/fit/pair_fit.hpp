#pragma once

#include <string>
#include <vector>

#include "calibrate/fit/pairs.hpp"

namespace rackcast {

// For each workload with enough pairs: the spreads that explain their errors best, scaled to hold 90% of them.
PairSpreads fit_pair_spreads(const std::vector<MeasuredPair>& pairs);

// Of one set of pairs. The errors are |predicted ratio / measured ratio - 1|.
struct PairScore {
  std::string workload;
  std::string set;  // "named", "between_gpus" or "all"
  int count = 0;
  double median = 0, p90 = 0;
  double covered = 0, median_half_width = 0;
  int called = 0;  // whose interval names a winner
  int wrong = 0;   // of those, whose winner lost
};

struct PairReport {
  std::vector<PairScore> scores;
  std::vector<MeasuredPair> named;
};

// Under the spreads of `profile`. Where it has none, each pair's are fitted to the other families' pairs.
PairReport score_pairs(std::vector<MeasuredPair> pairs, const Profile& profile);

Json pair_report_json(const PairReport& report);

}  // namespace rackcast
