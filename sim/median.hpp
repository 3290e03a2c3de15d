#pragma once

#include <algorithm>
#include <functional>
#include <vector>

namespace rackcast {

// One of the values themselves: of an even count, the upper of the middle two. There must be at least one.
template <class T, class Key = std::identity>
T middle_of(std::vector<T> values, Key key = {}) {
  std::ranges::stable_sort(values, {}, key);
  return std::move(values[values.size() / 2]);
}

}  // namespace rackcast
