#pragma once

#include <span>
#include <string>
#include <vector>

#include "calibrate/readers/inspect.hpp"

namespace rackcast {

struct ListedNodes {
  // Those with GPUs; where no node is known to have any, one kind of all the nodes.
  std::vector<ListedKind> kinds;
  // The files show one node, as `scontrol show node NAME` does, and so not the cluster's size.
  bool one_example = false;
};

// Joins Slurm's lists of nodes by name. Where two disagree, the one nearer to the running cluster counts.
ListedNodes merge_node_lists(std::span<const Inspection> files, std::vector<std::string>& warnings);

// The content of a cluster's file, where it is of this kind.
template <class Content>
const Content* cluster_content(const Inspection& file) {
  const auto* cluster = std::get_if<ClusterFile>(&file.content);
  return cluster == nullptr ? nullptr : std::get_if<Content>(&cluster->content);
}

}  // namespace rackcast
