#pragma once

#include <span>

#include "calibrate/readers/inspect.hpp"
#include "scenarios/import/statements.hpp"

namespace rackcast {

// A cluster's own files, `nvidia-smi topo -m`, and the measurements that name their GPU.
bool tells_of_cluster(const Inspection& file);

// What any mix of such files says, as keys under `cluster`; other files are passed over. The cluster is its GPU nodes.
// Several kinds of them become `cluster.groups`, the one with most GPUs first. `cluster.fabric.topology` is an
// `Inspection::file`. A key that the files leave open has a question, and a `hinted` value where there is a fair guess.
Statements cluster_statements(std::span<const Inspection> files);

}  // namespace rackcast
