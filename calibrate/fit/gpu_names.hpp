#pragma once

#include <string>
#include <string_view>

#include "scenarios/catalog/device_names.hpp"
#include "topologies/hardware/cluster.hpp"

namespace rackcast {

// The catalog's name for a GPU as its driver names it. Both throw InputError where there is none.
std::string catalog_gpu_name(std::string_view device);
Gpu gpu_of_device(std::string_view device);

}  // namespace rackcast
