#pragma once

#include <string>
#include <vector>

#include "models/profile.hpp"
#include "sim/quantity.hpp"

namespace rackcast {

// The meaning of each member stands beside its bounds in parameters.cpp.
struct TrainerParameters {
  Seconds layer_host_time, tensor_host_time, eager_tensor_host_time, expert_host_time, local_expert_host_time;
  Seconds collective_wait, dispatch_wait, micro_batch_gap, step_gap;
  double elementwise_traffic = 0;
  double attention_speed = 0;
  double exposed_tensor_share = 0;
  double cast_bytes = 0;
  double optimizer_bytes = 0;
  double routing_bytes = 0;
  double grouped_speed = 0;
  double buffer_gibibytes = 0;
  double relayout_bytes = 0;
  double overlapped_speed = 0;
};

TrainerParameters trainer_parameters(const Profile& profile, const std::string& trainer);
void list_trainer_parameters(std::vector<Parameter>& parameters);

}  // namespace rackcast
