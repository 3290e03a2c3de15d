#pragma once

#include <string>

#include "sim/quantity.hpp"

namespace rackcast {

// The refusals that every store words alike.
[[noreturn]] void refuse_path(const std::string& path, std::string problem, std::string remedy);
[[noreturn]] void refuse_size(const std::string& path, Bytes limit, const char* when);
// `error` is an errno.
[[noreturn]] void refuse_reading(const std::string& path, int error);
// InputError where no file can be made at that path, and otherwise as below.
[[noreturn]] void refuse_writing(const std::string& path, int error);
// The machine's fault, such as a full disk: std::system_error.
[[noreturn]] void fail_writing(const std::string& path, int error);

}  // namespace rackcast
