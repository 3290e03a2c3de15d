#include "calibrate/fit/gpu_names.hpp"

#include <array>
#include <nlohmann/json.hpp>

#include "scenarios/keys/text.hpp"
#include "scenarios/schema/scenario.hpp"

namespace rackcast {
namespace {

struct DeviceName {
  std::string_view part, further_part, gpu;
};
// The first that matches, so longer names come before those that they contain.
constexpr auto device_names = std::to_array<DeviceName>({{"gh200", "", "gh200"},
                                                         {"gb200", "", "gb200"},
                                                         {"gb300", "", "gb300"},
                                                         {"b300", "", "b300"},
                                                         {"b200", "", "b200"},
                                                         {"b100", "", "b100"},
                                                         {"h200", "nvl", "h200-nvl"},
                                                         {"h200", "", "h200-sxm"},
                                                         {"h800", "", "h800-sxm"},
                                                         {"h100", "pcie", "h100-pcie"},
                                                         {"h100", "nvl", "h100-nvl"},
                                                         {"h100", "", "h100-sxm"},
                                                         {"a100-pcie", "40gb", "a100-pcie-40gb"},
                                                         {"a100", "pcie", "a100-pcie-80gb"},
                                                         {"a100", "40gb", "a100-sxm-40gb"},
                                                         {"a100", "", "a100-sxm-80gb"},
                                                         {"v100", "32gb", "v100-sxm-32gb"},
                                                         {"v100", "", "v100-sxm-16gb"},
                                                         {"l40s", "", "l40s"},
                                                         {"4090", "", "rtx-4090"},
                                                         {"pro 6000", "", "rtx-pro-6000"},
                                                         {"mi300x", "", "mi300x"},
                                                         {"mi325x", "", "mi325x"},
                                                         {"mi350x", "", "mi350x"},
                                                         {"mi355x", "", "mi355x"},
                                                         {"a800", "", "a100-sxm-80gb"}});

}  // namespace

std::optional<std::string> find_catalog_gpu(std::string_view device) {
  const std::string lowered = scan::lower(device);
  for (const DeviceName& name : device_names) {
    if (scan::contains(lowered, name.part) && scan::contains(lowered, name.further_part)) return std::string(name.gpu);
  }
  return std::nullopt;
}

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
