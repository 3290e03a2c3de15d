#pragma once

#include <string>

#include "sim/quantity.hpp"

namespace rackcast {

// The refusals that every store words alike.
[[noreturn]] void refuse_path(const std::string& path, std::string problem, std::string remedy);
[[noreturn]] void refuse_size(const std::string& path, Bytes limit, const char* when);
// `error` is an errno.
[[noreturn]] void refuse_reading(const std::string& path, int error);
[[noreturn]] void refuse_writing(const std::string& path, int error);

}  // namespace rackcast
