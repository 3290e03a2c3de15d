#pragma once

#include <span>
#include <vector>

#include "models/rl/job.hpp"

namespace rackcast {

// The lengths of a job's responses: log-normal, cut off at the cap, and with the stated mean after that. They are taken
// at even quantiles rather than drawn, so a step is a typical one whatever the seed.
class ResponseLengths {
 public:
  explicit ResponseLengths(const RlJob& job);

  // The length that `share` of the responses stay within.
  int quantile(double share) const;
  int longest_of(double count) const { return quantile(1 - 0.5 / count); }
  // That many, ascending.
  std::vector<int> sample(int count) const;

 private:
  double spread_;
  double cap_;
  double log_median_ = 0;
};

// The packs of `capacity` tokens that sequences of these lengths fill, when each goes, longest first, into the fullest
// pack that has room. `lengths` are ascending.
int count_packs(std::span<const int> lengths, int capacity);

}  // namespace rackcast
