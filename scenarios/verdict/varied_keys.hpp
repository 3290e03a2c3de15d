#pragma once

#include <span>
#include <string>
#include <vector>

#include "scenarios/study/result.hpp"

namespace rackcast {

// A key in which variants differ, at the depth at which the user wrote it.
struct VariedKey {
  std::string key;                    // "cluster.fabric.technology"
  std::vector<std::string> labels;    // of its values, in the order in which they first come
  std::vector<std::size_t> value_of;  // for each result, an index of `labels`
};

std::vector<VariedKey> varied_keys(std::span<const Result> results);

}  // namespace rackcast
