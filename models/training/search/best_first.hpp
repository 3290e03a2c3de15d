#pragma once

#include "models/training/search/fitting.hpp"
#include "models/training/search/layer_bounds.hpp"
#include "models/training/search/route_book.hpp"

namespace rackcast::training {

// What a search works with. Any number of threads may use them at once.
struct SearchTools {
  const PlanSpace& space;
  const Trials& trials;
  const Fitter& fitter;
  const LayerBounds& bounds;
  const RouteBook& routes;
};

// The fastest plans that take at most `ceiling` for a sequence, of which there may be none. It always looks closer at
// the branches of the plan space whose lower bounds on time are least, until the plans in hand beat every bound that is
// left. Neither the plans nor the counts depend on the number of threads.
PlanSearch search_best_first(const SearchTools& tools, const SearchOptions& options, Seconds ceiling);

}  // namespace rackcast::training
