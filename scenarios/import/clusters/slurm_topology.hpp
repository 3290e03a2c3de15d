#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "scenarios/io/file_store.hpp"

namespace rackcast {

// Slurm's topology.conf, or the topology that counts in a topology.yaml. Neither knows cable counts or rates.
struct SlurmTopology {
  enum Form { tree, block, flat, ring, torus };
  // A switch, a block, a ring or a torus.
  struct Part {
    std::string place, name;
    std::vector<std::string> nodes, children;
  };
  Form form = tree;
  std::vector<Part> switches;
  std::vector<Part> blocks;        // also rings and tori. A tree has those of a block topology of the same nodes
  std::vector<std::string> nodes;  // each once, in the file's order
  std::vector<std::string> warnings;
};

std::string_view form_name(SlurmTopology::Form form);

// Also what `scontrol show topology` prints.
bool is_topology_conf(std::string_view text);
SlurmTopology read_topology_conf(std::string_view text, const std::string& file, const FileStore& files = *no_files());

bool is_topology_yaml(std::string_view text);
SlurmTopology read_topology_yaml(std::string_view text, const std::string& file);

// Lists its nodes. Throws InputError for a name defined twice, a child never defined, or a loop.
void complete_topology(SlurmTopology& topology);

}  // namespace rackcast
