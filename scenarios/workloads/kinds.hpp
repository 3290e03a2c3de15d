#pragma once

#include <variant>

#include "scenarios/workloads/collective_study.hpp"
#include "scenarios/workloads/dataflow_study.hpp"
#include "scenarios/workloads/flows/flows_study.hpp"
#include "scenarios/workloads/mix/mix_study.hpp"
#include "scenarios/workloads/queue/queue_study.hpp"
#include "scenarios/workloads/rl/rl_study.hpp"
#include "scenarios/workloads/science/science_study.hpp"
#include "scenarios/workloads/serving/serving_study.hpp"
#include "scenarios/workloads/trace_study.hpp"
#include "scenarios/workloads/training_study.hpp"

namespace rackcast {

template <class... Kinds>
struct KindList {
  using Job = std::variant<std::monostate, typename Kinds::Job...>;
  using Outcome = std::variant<typename Kinds::Outcome...>;
};

// Every kind of workload. The first is the default.
using WorkloadKinds = KindList<TrainingKind, CollectiveKind, ServingKind, TraceKind, DataflowKind, FlowsKind, RlKind,
                               ScienceKind, QueueKind, MixKind>;

// Only `parts` can do without a workload.
using Workload = WorkloadKinds::Job;
using Outcome = WorkloadKinds::Outcome;

}  // namespace rackcast
