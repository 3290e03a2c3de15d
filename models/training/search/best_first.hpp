#pragma once

#include "models/training/search/examiner.hpp"

namespace rackcast::training {

// The fastest plans that take at most `ceiling` for a sequence, of which there may be none. It always looks closer at
// the branches of the plan space whose lower bounds on time are least, until the plans in hand beat every bound that is
// left. Neither the plans nor the counts depend on the number of threads.
PlanSearch search_best_first(const SearchTools& tools, const SearchOptions& options, Seconds ceiling);

}  // namespace rackcast::training
