#pragma once

#include <vector>

#include "models/profile.hpp"
#include "models/serving/job.hpp"
#include "topologies/hardware/cluster.hpp"

namespace rackcast {

// The meaning of each member stands beside its bounds in server.cpp.
struct ServerParameters {
  Seconds iteration_time;
  Seconds request_time;
  Seconds launch_time;
  Seconds kernel_gap;
  Seconds reduce_latency;
  double elementwise_traffic = 0;
  double product_speed = 0;
  double weight_read_share = 0;
  double cache_read_share = 0;
  double block_scaled_speed = 0;
  Seconds scaling_time;
  double prompt_attention_speed = 0;
  double dispatch_share = 0;
  double latent_read_share = 0;
  double latent_speed = 0;
  double expert_read_share = 0;
  double expert_traffic = 0;
  Seconds routing_time;
  Seconds dispatch_latency;
  Seconds draft_time;
  Seconds front_time;
  Seconds handoff_time;
  double handoff_iterations = 0;
};

struct DecodingParameters {
  double routing_evenness = 0;
  double expert_padding = 0;
  double vector_gain = 0;
  double fp4_speed = 0;
  double exposed_host_share = 0;
  double load_skew = 0;
  double balanced_skew = 0;
  double mtp_acceptance = 0;
  Seconds tokenizing_time;
};

// The server's build for that GPU: its ROCm builds have kernels of their own, and so have those for Blackwell.
ServerParameters server_parameters(const Profile& profile, const ServingSoftware& software, const Gpu& gpu);
DecodingParameters decoding_parameters(const Profile& profile);
void list_serving_parameters(std::vector<Parameter>& parameters);

// Throws InputError for an unknown name.
const ServerEntry& find_server(const std::string& name);

}  // namespace rackcast
