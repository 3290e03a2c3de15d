#pragma once

#include <string>
#include <string_view>

#include "scenarios/study/evaluate.hpp"

namespace rackcast {

constexpr std::string_view one_h100_node = R"({"nodes": 1, "node": {"gpu": "h100-sxm"}})";

// `keys` is a JSON merge patch on Llama 3.1 8B in bf16 under vLLM, with 1,000 tokens in and 200 out, on one GPU.
Scenario serving_scenario(std::string_view keys, std::string_view cluster = one_h100_node);
// With every parameter at its prior.
ServingResult served(std::string_view keys, std::string_view cluster = one_h100_node, bool every_rank = false);
double part_seconds(const ServingResult& result, std::string_view name);

}  // namespace rackcast
