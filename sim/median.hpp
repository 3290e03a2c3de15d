#pragma once

#include <algorithm>
#include <vector>

namespace rackcast {

// One of the values themselves: of an even count, the upper of the middle two. There must be at least one.
template <class T>
T middle_of(std::vector<T> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace rackcast
