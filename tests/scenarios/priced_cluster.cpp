#include "tests/scenarios/priced_cluster.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "scenarios/schema/cluster_keys.hpp"
#include "scenarios/schema/economics_keys.hpp"

namespace rackcast {

PricedCluster priced_cluster(std::string_view cluster, std::string_view economics) {
  PricedCluster priced;
  read_keys(
      parse_json(cluster, "cluster"), "cluster", ".", [&](Keys& keys) { declare_cluster(keys, priced.cluster); },
      *system_files());
  read_keys(
      parse_json(economics, "economics"), "", ".",
      [&](Keys& keys) { declare_economics(keys, priced.economics, {priced.cluster.node.gpu.name}); }, *system_files());
  return priced;
}

PricedCluster priced_h100s(int nodes, std::string_view economics) {
  return priced_cluster(fmt::format(R"({{"nodes": {}, "node": {{"gpu": "h100-sxm"}}}})", nodes), economics);
}

}  // namespace rackcast
