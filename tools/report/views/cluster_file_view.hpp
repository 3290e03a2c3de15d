#pragma once

#include "scenarios/import/clusters/cluster_file.hpp"
#include "tools/report/document.hpp"

namespace rackcast {

void show_cluster_file(Document& document, const ClusterFile& file);

}  // namespace rackcast
