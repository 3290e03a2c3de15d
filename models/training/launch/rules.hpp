#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "models/training/plan.hpp"

namespace rackcast {

// What a trainer checks before it starts, beyond what `plan_fault` checks for all of them.
class LaunchRules {
 public:
  // Some of one trainer's rules, a bit for each.
  using Set = std::uint64_t;

  // The node must outlive it.
  LaunchRules(std::string_view trainer, const Node& node);

  Set broken(const TrainingJob& job, const Plan& plan) const;
  // A sentence for each, that names the trainer and the rule.
  std::vector<std::string> warnings(Set broken) const;

 private:
  std::string trainer_;
  const Node& node_;
  std::vector<int> rows_;
};

}  // namespace rackcast
