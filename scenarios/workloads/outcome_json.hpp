#pragma once

#include <vector>

#include "scenarios/study/summary.hpp"

// The pieces of JSON that several kinds of workload write.

namespace rackcast {

// Without a fraction, where it fits in 64 bits.
Json whole_number_json(double value);

// Seconds by the part's name.
Json breakdown_json(const std::vector<StepPart>& parts);

// [{"tier", "mean_load", "peak_load"}]
Json tiers_json(const std::vector<TierLoad>& tiers);

// {"name", "parameters", "active_parameters", "kv_bytes_per_token"}, with the cache kept in `kv_precision`.
Json model_json(const Transformer& model, Precision kv_precision = Precision::bf16);

}  // namespace rackcast
