#pragma once

#include <string_view>
#include <vector>

#include "models/profile.hpp"
#include "sim/quantity.hpp"

namespace rackcast {

inline constexpr std::string_view rl_parameters_home = "software.rl";

// What the framework around the server and the trainer costs. Their meanings stand beside their bounds.
struct RlParameters {
  Seconds iteration_time;
  Seconds pack_time;
  Seconds loss_time;
  Seconds tensor_time;
  Seconds reward_time;
  double host_copy_rate = 0;  // in GB/s
};

RlParameters rl_parameters(const Profile& profile);
void list_rl_parameters(std::vector<Parameter>& parameters);

}  // namespace rackcast
