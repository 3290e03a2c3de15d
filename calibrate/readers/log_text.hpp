#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "scenarios/keys/json.hpp"
#include "sim/quantity.hpp"

namespace rackcast {

// A log without colour codes, mpirun's tags and NCCL's debug messages, with every line still in its place. Other
// prefixes (time stamps, rank labels) stay: readers look for their landmarks anywhere in a line.
std::string clean_log(std::string_view text);

// The word without a prefix that is glued to it: "[rank0]:GPU0" gives "GPU0".
std::string_view without_glued_prefix(std::string_view word);

// The number that follows `label` and any spaces, colons, quotes or equals signs. Commas may group its thousands.
std::optional<double> number_after(std::string_view line, std::string_view label);
// The same as a count; zero unless it lies between 1 and two billion.
int count_after(std::string_view line, std::string_view label);

// The JSON object that fills a line but for a prefix; null where there is none, or it is broken.
Json json_in_line(std::string_view line);

// Zero for no times.
Seconds median_time(std::vector<Seconds> times);

}  // namespace rackcast
