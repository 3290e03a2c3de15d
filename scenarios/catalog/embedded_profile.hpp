#pragma once

#include <optional>
#include <span>
#include <string_view>

// catalog/profile.json, which the build turns into tables. Parsing it would take longer than simulating a step.

namespace rackcast {

struct EmbeddedValue {
  std::string_view name;
  double value = 0;
};

// A LeftOutError, with its members in alphabetical order.
struct EmbeddedError {
  std::string_view architecture{};
  bool experts = false;
  std::optional<bool> gathers_across_nodes{};
  int gpus = 0;
  double log_error = 0;
  std::optional<bool> lora{}, pipelined{};
  std::string_view precision{}, software{}, technology{};
  double weight = 1;
  std::string_view workload{};
};

struct EmbeddedProfile {
  std::span<const EmbeddedValue> parameters;
  std::span<const EmbeddedError> errors;
  std::string_view rest;  // its other keys, as JSON
};

EmbeddedProfile embedded_profile();

}  // namespace rackcast
