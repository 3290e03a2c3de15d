// Finds the fastest plans: prunes by memory, then simulates in the order of a lower bound on time.

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "models/training/memory.hpp"
#include "models/training/plan_space.hpp"
#include "models/training/step_timer.hpp"

namespace rackcast {

using namespace training;

namespace {

// The bound holds for exact arithmetic and no jitter.
constexpr double bound_tolerance = 0.998;

struct Candidate {
  Plan plan;
  Seconds time;       // a lower bound, until it is simulated
  std::size_t order;  // in the plan space; it breaks ties
};

bool quicker(const Candidate& a, const Candidate& b) { return std::pair(a.time, a.order) < std::pair(b.time, b.order); }

// Plans that differ only in settings make a dull list, so each layout of the GPUs is listed once.
bool same_layout(const Plan& a, const Plan& b) {
  return a.tensor == b.tensor && a.context == b.context && a.pipeline == b.pipeline && a.expert == b.expert;
}

TrainingMemory memory_of(const Plan& plan, const TrainingJob& job, const Trainer& trainer, const Gpu& gpu) {
  return peak_memory(Shard(job, trainer, plan), split_into_chunks(job.model, plan), gpu.memory);
}

[[noreturn]] void refuse_for_memory(const Setting& setting, const PlanRequest& request,
                                    const std::vector<Plan>& plans) {
  const Node& node = setting.network.cluster().node;
  Bytes least{std::numeric_limits<double>::infinity()};
  for (const Plan& plan : plans)
    least = std::min(least, memory_of(plan, setting.job, setting.trainer, node.gpu).peak());

  std::string remedy = "no number of these GPUs would do: free more of the plan, or shorten sequence_length";
  TrainingJob larger = setting.job;
  PlanRequest freed = request;
  freed.data = freed.shard_group = {};
  for (larger.gpus *= 2; larger.gpus <= 1 << 17; larger.gpus *= 2) {
    // The batch must not be what rules a size out.
    larger.global_batch *= 2;
    const auto fits = [&](const Plan& plan) { return memory_of(plan, larger, setting.trainer, node.gpu).fits; };
    if (std::ranges::any_of(plan_space(freed, larger, node), fits)) {
      remedy = fmt::format("{} GPUs would do", larger.gpus);
      break;
    }
  }
  refuse(
      "workload.plan", "\"auto\"",
      fmt::format("no plan fits on {} {}: the leanest needs {:.1f} GiB a GPU, and {:.1f} are usable", setting.job.gpus,
                  node.gpu.name, least / gibibytes(1), usable_memory(node.gpu.memory) / gibibytes(1)),
      remedy);
}

std::vector<Candidate> bounded_candidates(const Setting& setting, const std::vector<Plan>& plans) {
  const double fastest_gpu = setting.speeds.empty() ? 1 : std::max(1.0, *std::ranges::max_element(setting.speeds));
  std::vector<Candidate> candidates;
  for (std::size_t order = 0; order < plans.size(); ++order) {
    const Plan& plan = plans[order];
    if (!memory_of(plan, setting.job, setting.trainer, setting.operators.gpu()).fits) continue;
    candidates.push_back(
        {plan, PlannedStep(setting, plan).model.least_step_time() * bound_tolerance / fastest_gpu, order});
  }
  std::ranges::sort(candidates, quicker);
  return candidates;
}

}  // namespace

PlanSearch search_plans(const TrainingJob& job, const PlanRequest& request, const Cluster& cluster,
                        const Profile& profile, const SimulationOptions& options, const SearchOptions& search) {
  Setting setting(job, cluster, profile, {.seed = options.seed});
  const std::vector<Plan> plans = plan_space(request, job, cluster.node);
  const std::vector<Candidate> candidates = bounded_candidates(setting, plans);
  if (candidates.empty()) refuse_for_memory(setting, request, plans);

  PlanSearch result{.candidates = static_cast<int>(plans.size()), .fitting = static_cast<int>(candidates.size())};
  const auto keep = static_cast<std::size_t>(search.keep);
  std::vector<Candidate> best;
  for (Candidate candidate : candidates) {
    const auto rival =
        std::ranges::find_if(best, [&](const Candidate& kept) { return same_layout(kept.plan, candidate.plan); });
    Seconds to_beat{std::numeric_limits<double>::infinity()};
    if (best.size() == keep) to_beat = best.back().time;
    if (!search.exhaustive && candidate.time > to_beat) break;
    if (rival != best.end()) to_beat = rival->time;
    if (!search.exhaustive && candidate.time > to_beat) continue;

    ++result.simulated;
    const PlannedStep planned(setting, candidate.plan);
    candidate.time = typical_step_time(planned.model, to_beat);
    if (rival == best.end()) {
      best.push_back(candidate);
    } else if (quicker(candidate, *rival)) {
      *rival = candidate;
    }
    std::ranges::sort(best, quicker);
    if (best.size() > keep) best.pop_back();
  }

  setting.options = options;
  for (const Candidate& kept : best) result.best.push_back(simulate_plan(setting, kept.plan));
  std::ranges::stable_sort(result.best, {}, &TrainingResult::step_time);
  return result;
}

}  // namespace rackcast
