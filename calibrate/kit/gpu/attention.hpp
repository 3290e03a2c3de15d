#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "gpu/runtime.hpp"
#include "host/sampling.hpp"

namespace rackcast::kit {

struct AttentionShape {
  int64_t batch = 0;
  int64_t heads = 0;
  int64_t length = 0;
  int64_t head_size = 0;
};

struct AttentionTimes {
  double forward_s = unmeasured;
  double backward_s = unmeasured;
};

/// cuDNN's fused causal attention in bf16, sustained. Throws Unsupported, as it always does in a build without cuDNN.
AttentionTimes time_attention(const AttentionShape& shape, const StopRule& rule, cudaStream_t stream);

/// Empty in a build without cuDNN.
std::optional<std::string> cudnn_version();

}  // namespace rackcast::kit
