#pragma once

#include <string>
#include <vector>

#include "models/dataflow/queues.hpp"
#include "models/profile.hpp"
#include "models/storage/storage.hpp"

namespace rackcast {

class Allocation;

enum class StepKind { compute, pcie, network, shuffle, storage };

// "compute", "pcie", ...
const char* step_kind_name(StepKind kind);

// The way of an item through a pipeline: its stages, and the reads and transfers between them.
struct DataflowRoute {
  struct Step {
    std::size_t stage = 0;  // that it belongs to
    StepKind kind = StepKind::compute;
    std::string limit;  // of a compute step: the largest part of its time
  };
  QueueNetwork queues;
  std::vector<Step> steps;  // beside `queues.steps`
};

const Cluster& pool_cluster(const DataflowJob& job, const Cluster& cluster, const std::string& pool);
// The pool's own, or its hosts' CPUs.
const Node& stage_node(const DataflowJob& job, const Cluster& cluster, const DataflowStage& stage);

// The route refers to `job`. Throws InputError where a stage cannot run or an item cannot travel. `allocation` is
// the default pool's. Without one, the pool is alone on `cluster`, whose links are built only if items cross them.
DataflowRoute route_dataflow(const DataflowJob& job, const Cluster& cluster, const Allocation* allocation,
                             const Storage& storage, const Profile& profile, std::uint64_t seed);

}  // namespace rackcast
