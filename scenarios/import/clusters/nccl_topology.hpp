#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "topologies/hardware/cluster.hpp"

namespace rackcast {

// NCCL's XML: a cloud's NCCL_TOPO_FILE, which may give only PCI classes, or what NCCL_TOPO_DUMP_FILE saved.
// A count or rate is zero, and a name empty, where the file does not tell.
struct NcclTopology {
  // Of the whole file. A dump of an NVLink domain holds several hosts.
  int hosts = 1, gpus = 0, nics = 0, nic_ports = 0, numa_nodes = 0;
  std::map<std::string, int> pci_classes;  // elements by "0x0302" and the like

  // Of its first host.
  int node_gpus = 0;
  std::string gpu;     // the product, by its PCI identifier
  std::string gpu_id;  // "10de:2330"
  int compute_capability = 0;
  bool beside_grace = false;  // its GPUs have a link of their own to the processor
  int pcie_generation = 0, gpus_per_switch = 0, sockets = 0;
  std::optional<ScaleUpKind> scale_up;
  int domain = 0;  // of a mesh that joins only some of the GPUs
  int compute_ports = 0;
  DataRate port_rate;
  std::string technology;  // as the catalog names it

  bool dumped = false;  // so it holds only the GPUs and NICs of one job
  std::vector<std::string> warnings;
};

// Nothing where the text is not that XML.
std::optional<NcclTopology> read_nccl_topology(std::string_view text, const std::string& file);

}  // namespace rackcast
