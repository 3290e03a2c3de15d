#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "models/serving/job.hpp"

namespace rackcast {

constexpr int most_request_tokens = 1 << 24;

// A CSV of requests: when each arrived, as seconds, milliseconds or a date and time, and its two lengths. They come
// back in order of time, counted from the first.
std::vector<Arrival> read_arrivals(std::string_view text, const std::string& file);

}  // namespace rackcast
