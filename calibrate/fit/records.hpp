#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "calibrate/fit/measurement.hpp"

namespace rackcast {

// Each record with the line that it starts on; 0 within a list.
std::vector<std::pair<int, Json>> split_records(std::string_view text, const std::string& file);

// Whether the text holds measurement records or kernel timings: one a line, one object, or a list of them.
bool holds_records(std::string_view text);

// Throws InputError with the file and line. Records without a family take `family`. Kernels ran on `gpu` where it is
// given, and otherwise on the catalog's GPU for their `device`.
std::vector<Measurement> read_records(std::string_view text, const std::string& file, const std::string& family,
                                      const Gpu* gpu, const SharedFiles& files = no_files());

Measurement kernel_measurement(const KernelTiming& timing, const Gpu& gpu);

}  // namespace rackcast
