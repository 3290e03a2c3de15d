#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "topologies/hardware/cluster.hpp"

namespace rackcast {

// The catalog's name for a GPU as its driver names it. The last two throw InputError where there is none.
std::optional<std::string> find_catalog_gpu(std::string_view device);
std::string catalog_gpu_name(std::string_view device);
Gpu gpu_of_device(std::string_view device);

}  // namespace rackcast
