#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "topologies/hardware/cluster.hpp"

namespace rackcast {

// One node, as `nvidia-smi topo -m` shows it.
struct NodeTopology {
  int gpus = 0;
  int nics = 0;                         // every port listed, those for storage and management too
  int nics_beside_gpus = 0;             // on a PCIe switch with a GPU (PIX or PXB)
  std::optional<ScaleUpKind> scale_up;  // nothing for one GPU
  int domain = 0;                       // GPUs that NVLink joins to the first, itself included
  int nvlinks = 0;                      // the most between any two GPUs
  std::vector<std::string> gpu_links;   // the kinds of path between GPUs, sorted: "NV12", "SYS"
  std::vector<std::string> nic_names;   // from the legend, where there is one
  std::vector<std::string> warnings;

  // How many NICs a job's traffic uses: those beside GPUs where there are any, and at most one for each GPU.
  int compute_nics() const;
};

// Nothing where the text holds no such matrix; InputError where a GPU's row is missing.
std::optional<NodeTopology> read_node_topology(std::string_view text, const std::string& file);

}  // namespace rackcast
