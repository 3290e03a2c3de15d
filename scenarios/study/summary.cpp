#include "scenarios/study/summary.hpp"

#include <algorithm>
#include <array>

#include "scenarios/keys/text.hpp"

namespace rackcast {

const TierLoad* busiest_tier(const std::vector<TierLoad>& tiers) {
  const auto busiest = std::ranges::max_element(tiers, {}, &TierLoad::mean);
  return busiest == tiers.end() ? nullptr : &*busiest;
}

bool is_communication(const std::string& part) {
  return part.ends_with("_parallel") || part.ends_with("_traffic") || part == "pipeline_sends";
}

std::string part_phrase(const std::string& part) {
  constexpr auto phrases = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"matrix", "matrix products"},
      {"elementwise", "element-wise kernels"},
      {"weight_reads", "reading weights"},
      {"cache_reads", "reading the cache"},
      {"drafting", "drafting tokens"},
      {"idle", "waiting for requests"},
      {"rollout", "the rollout"},
      {"reload", "reloading the trainer"},
      {"log_probs", "computing log-probabilities"},
      {"update", "the update"},
      {"weight_sync", "synchronising weights"},
      {"optimizer", "the optimizer"},
      {"host", "waiting for the host to launch kernels"},
      {"slowest_gpu", "waiting for the slowest GPU"},
      {"overlap_slowdown", "compute slowed by the communication that it overlaps"},
      {"waiting", "waiting for other ranks"},
      {"host_link", "waiting for the part of the matrix that the host holds"},
      {"set_up_and_extra_iterations", "set-up and extra iterations"},
      {"pipeline_bubble", "the pipeline bubble"},
      {"input_storage_rate", "waiting for storage"},
      {"input_storage_iops", "waiting for storage's small reads"},
      {"input_loader_cores", "waiting for the loader's cores"},
      {"input_pcie", "waiting for input over PCIe"},
  });
  for (const auto& [name, phrase] : phrases) {
    if (name == part) return std::string(phrase);
  }
  return scan::replace_all(scan::replace_all(part, "_parallel", "-parallel communication"), "_", " ");
}

}  // namespace rackcast
