#include "calibrate/fit/gpu_names.hpp"

#include <nlohmann/json.hpp>

#include "scenarios/keys/text.hpp"
#include "scenarios/schema/scenario.hpp"

namespace rackcast {

std::string catalog_gpu_name(std::string_view device) {
  if (const std::optional<std::string> name = find_catalog_gpu(device)) return *name;
  refuse("GPU", scan::excerpt(device), device.empty() ? "the file does not name its GPU" : "it is not in the catalog",
         "describe the cluster in a scenario, and pass that with --scenario");
}

Gpu gpu_of_device(std::string_view device) {
  const Json node{{"gpu", catalog_gpu_name(device)}, {"gpus", 1}};
  return read_scenario(Json{{"cluster", {{"nodes", 1}, {"node", node}}}}).cluster.node.gpu;
}

}  // namespace rackcast
