#pragma once

#include "scenarios/study/result.hpp"

namespace rackcast {

// How many of the result's job run side by side on the nodes that it is offered. Each copy stands as the first does:
// one that fits a node, or a scale-up domain, is never split over two.
int copies_that_fit(const Result& result);

}  // namespace rackcast
