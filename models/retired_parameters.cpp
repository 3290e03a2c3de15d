#include "models/retired_parameters.hpp"

#include <algorithm>
#include <array>
#include <string_view>

namespace rackcast {
namespace {

// Each stood for mechanisms that have parameters of their own, so its value would count them twice.
constexpr auto retired = std::to_array<std::string_view>(
    {"kernels.speed_spread", "software.megatron-legacy.overlapped_speed",
     "software.megatron-deepspeed.overlapped_speed", "software.pytorch.overlapped_speed",
     "software.llm-foundry.overlapped_speed", "software.nanotron.overlapped_speed", "software.vllm.grouped_speed",
     "software.vllm.rocm.grouped_speed", "software.tensorrt-llm.grouped_speed", "software.sglang.grouped_speed",
     "software.sglang.cdna3.grouped_speed", "software.sglang.cdna4.grouped_speed", "software.sglang.poll_iterations"});

}  // namespace

void migrate_parameters(Profile& profile) {
  std::erase_if(profile.values,
                [](const auto& entry) { return std::ranges::find(retired, entry.first) != retired.end(); });
}

}  // namespace rackcast
