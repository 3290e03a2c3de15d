#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "scenarios/import/clusters/ib_fabric.hpp"
#include "scenarios/import/clusters/nccl_topology.hpp"
#include "scenarios/import/clusters/node_list.hpp"
#include "scenarios/import/clusters/slurm_topology.hpp"
#include "scenarios/keys/json.hpp"

namespace rackcast {

constexpr Bytes largest_cluster_file = mebibytes(64);

// What one of a cluster's own files says of its nodes or its network. docs/cluster-files.md describes each kind.
struct ClusterFile {
  using Content = std::variant<SlurmTopology, NodeList, NcclTopology, IbFabric>;
  Content content;
  std::vector<std::string> warnings;
};

// Nothing where the text is of none of these kinds. `files` hold what a Slurm file includes.
std::optional<ClusterFile> find_cluster_file(std::string_view text, const std::string& file,
                                             const FileStore& files = *no_files());

// The `kind` of inspect's JSON: "slurm_topology", "ibnetdiscover", ...
std::string_view cluster_file_kind(const ClusterFile& file);
void add_cluster_file_json(Json& object, const ClusterFile& file);

}  // namespace rackcast
