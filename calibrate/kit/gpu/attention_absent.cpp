// Takes the place of attention.cpp where there is no cuDNN.
#include "gpu/attention.hpp"

namespace rackcast::kit {

AttentionTimes time_attention(const AttentionShape& /*shape*/, const StopRule& /*rule*/, cudaStream_t /*stream*/) {
  throw Unsupported("the kit was built without cuDNN 9");
}

std::optional<std::string> cudnn_version() { return std::nullopt; }

}  // namespace rackcast::kit
