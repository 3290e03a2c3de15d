#include "library/commands/starter/job_size.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "library/commands/starter.hpp"

namespace rackcast::command {
namespace {

// Larger degrees are refused when the draft is read; this only keeps their products in range until then.
constexpr int largest_degree = 1 << 14;

std::int64_t degree(const Draft& draft, const std::string& name) {
  return std::min(draft.count("workload.plan." + name, 1), largest_degree);
}

}  // namespace

int gpus_of_a_replica(const Draft& draft) {
  const auto of = [&](const char* name) { return degree(draft, name); };
  const std::int64_t dense = of("tensor") * std::lcm(of("context"), of("shard_group"));
  const std::int64_t stage =
      std::lcm(std::min<std::int64_t>(dense, most_starter_gpus), of("expert") * of("expert_tensor"));
  return static_cast<int>(
      std::min<std::int64_t>(std::min<std::int64_t>(stage, most_starter_gpus) * of("pipeline"), most_starter_gpus));
}

std::optional<std::string> fit_batch(Draft& draft, int gpus) {
  const auto of = [&](const char* name) { return degree(draft, name); };
  const std::int64_t batch = draft.count("workload.global_batch", 0);
  const std::int64_t replicas = gpus / (of("tensor") * of("context") * of("pipeline"));
  if (batch == 0 || replicas == 0) return std::nullopt;

  // Interleaved stages take their micro-batches in rounds of one for each stage, and DualPipeV needs two rounds.
  const bool dualpipe = draft.value("workload.plan.schedule") == "dualpipe-v";
  const std::int64_t round = replicas * of("micro_batch") * (of("virtual_stages") > 1 || dualpipe ? of("pipeline") : 1);
  const std::int64_t fitted = std::max<std::int64_t>((batch + round - 1) / round, dualpipe ? 2 : 1) * round;
  if (fitted == batch) return std::nullopt;
  const std::string why = fmt::format("the plan cannot divide the stated {} among {} replicas", batch, replicas);
  draft.set("workload.global_batch", fitted, "assumed: " + why);
  return fmt::format("the global batch is raised to {}, since {}; to keep it, give --global-batch {} and --search",
                     fitted, why, batch);
}

}  // namespace rackcast::command
