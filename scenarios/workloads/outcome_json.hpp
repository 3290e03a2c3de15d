#pragma once

#include <initializer_list>
#include <vector>

#include "scenarios/workloads/workload_kind.hpp"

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

struct FigurePlace {
  const char* object;  // null for the result itself
  const char* key;
  const char* column = nullptr;  // where the key alone would not tell
};

// Those of the figures that a result's JSON has.
std::vector<SweepFigure> figures_at(const Json& result, std::initializer_list<FigurePlace> places);

}  // namespace rackcast
