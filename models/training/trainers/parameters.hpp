#pragma once

#include <string>
#include <vector>

#include "models/profile.hpp"
#include "sim/quantity.hpp"

namespace rackcast {

// The meaning of each member stands beside its bounds in parameters.cpp.
struct TrainerParameters {
  Seconds layer_host_time, tensor_host_time, eager_tensor_host_time, shard_host_time, checkpoint_host_time;
  Seconds adapter_host_time, context_host_time, expert_host_time, local_expert_host_time, alltoall_host_time;
  double narrow_host_time = 0;
  Seconds collective_wait, graphed_collective_wait, dispatch_wait, fused_dispatch_wait, micro_batch_gap, step_gap,
      graphed_step_gap;
  double elementwise_traffic = 0;
  double product_speed = 0;
  double attention_speed = 0;
  double exposed_tensor_share = 0;
  double exposed_dispatch_share = 0;
  double cast_bytes = 0, block_cast_bytes = 0, fp4_cast_bytes = 0;
  double optimizer_bytes = 0;
  double routing_bytes = 0, expert_bias_bytes = 0;
  Seconds expert_floor;
  double grouped_speed = 0, fused_grouped_speed = 0;
  double buffer_gibibytes = 0;
  double relayout_bytes = 0;
};

TrainerParameters trainer_parameters(const Profile& profile, const std::string& trainer);

void list_trainer_parameters(std::vector<Parameter>& parameters);

}  // namespace rackcast
