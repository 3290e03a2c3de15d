#pragma once

#include <vector>

#include "models/profile.hpp"
#include "topologies/hardware/cluster.hpp"

namespace rackcast {

// The meaning of each member stands beside its bounds in parameters.cpp.

// Shares of the datasheet's rates, so that they carry over to every GPU of an architecture.
struct GpuParameters {
  double burst_share = 0;
  double sustained_share = 0;
  double narrow_share = 0;
  double fp4_share = 0;
  double block_scaled_share = 0;
  double memory_share = 0;
  double tuned_attention_share = 0;
  double portable_attention_share = 0;
  double fp8_attention_speed = 0;
  double scale_up_share = 0;
  double switch_reduction_share = 0;
  Seconds hop_latency;
};

struct KernelParameters {
  Seconds stream_floor;
  Seconds product_floor;
  double roofline_sharpness = 0;
  double tile_depth = 0;
  double split_share = 0;
  double product_memory_share = 0;
  double tuned_softmax = 0;
  double portable_softmax = 0;
  double attention_forward_passes = 0;
  double attention_backward_passes = 0;
  double attention_tail = 0;
  double power_exponent = 0;
  double streaming_power = 0;
  double waiting_power = 0;
  double gpu_spread = 0;
  double router_skew = 0;
  double scan_traffic = 0;
  double exponential_share = 0;
  double overlap_slowdown = 0;
  double misaligned_slowdown = 0;
};

GpuParameters gpu_parameters(const Profile& profile, const Gpu& gpu);
KernelParameters kernel_parameters(const Profile& profile);
void list_compute_parameters(std::vector<Parameter>& parameters);

}  // namespace rackcast
