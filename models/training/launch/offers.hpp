#pragma once

#include <vector>

#include "models/training/plan.hpp"

namespace rackcast {

// What a search may turn on for a job under its trainer, on those GPUs. Lists have the usually quickest first.
// LaunchRules says which of these go together.
struct TrainerOffers {
  std::vector<CudaGraphs> cuda_graphs{CudaGraphs::none};
  std::vector<Dispatcher> dispatchers{Dispatcher::alltoall};
  std::vector<PipelineSchedule> schedules{PipelineSchedule::one_forward_one_backward};
  std::vector<ContextExchange> context_exchanges{ContextExchange::ring};
  bool fp8_attention = false, fp8_weights = false;
  bool overlap_experts = false;
  bool recompute_layers = false, recompute_modules = false;
  EnumSet<Offloaded> offload;
};

TrainerOffers offers_for(const TrainingJob& job, const Node& node);

// Whether the dispatcher's library has kernels for the node's GPUs and the links between them.
bool runs_on(Dispatcher dispatcher, const Node& node);

}  // namespace rackcast
