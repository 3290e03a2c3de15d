// Finds the fastest plans: prunes by memory, then always looks closer at the plan whose lower bound on time is least.

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>
#include <queue>

#include "models/training/folding/typical_step.hpp"
#include "models/training/memory/memory.hpp"
#include "models/training/search/plan_space.hpp"

namespace rackcast {

using namespace training;

namespace {

// The bound holds for exact arithmetic and no jitter.
constexpr double bound_tolerance = 0.998;

constexpr Seconds never{std::numeric_limits<double>::infinity()};

// What a candidate's time rests on. Each is dearer to work out than the last, and all but the last are lower bounds.
enum class Known { layers, chains, sketched, simulated };

struct Candidate {
  Plan plan;
  Seconds time;
  std::size_t order;  // in the plan space; it breaks ties
  Known known = Known::layers;
};

bool quicker(const Candidate& a, const Candidate& b) { return std::pair(a.time, a.order) < std::pair(b.time, b.order); }

// Plans that differ only in settings make a dull list, so each layout of the GPUs is listed once.
bool same_layout(const Plan& a, const Plan& b) {
  return a.tensor == b.tensor && a.context == b.context && a.pipeline == b.pipeline && a.expert == b.expert;
}

TrainingMemory memory_of(const Plan& plan, const TrainingJob& job, const Trainer& trainer, const Gpu& gpu) {
  return peak_memory(RankShare(job, trainer, plan), split_into_chunks(job.model, plan), gpu.memory);
}

[[noreturn]] void refuse_for_memory(const JobSetup& setup, const PlanRequest& request, const std::vector<Plan>& plans) {
  const Node& node = setup.network.cluster().node;
  Bytes least{std::numeric_limits<double>::infinity()};
  for (const Plan& plan : plans) {
    least = std::min(least, memory_of(plan, setup.job, setup.trainer, node.gpu).peak());
  }

  std::string remedy = "no number of these GPUs would do: free more of the plan, or shorten sequence_length";
  TrainingJob larger = setup.job;
  PlanRequest freed = request;
  freed.data = freed.shard_group = {};
  for (larger.gpus *= 2; larger.gpus <= 1 << 17; larger.gpus *= 2) {
    // The batch must not be what rules a size out.
    larger.global_batch *= 2;
    const auto fits = [&](const Plan& plan) { return memory_of(plan, larger, setup.trainer, node.gpu).fits; };
    if (std::ranges::any_of(plan_space(freed, larger, node), fits)) {
      remedy = fmt::format("{} GPUs would do", larger.gpus);
      break;
    }
  }
  refuse("workload.plan", "\"auto\"",
         fmt::format("no plan fits on {} {}: the leanest needs {:.1f} GiB a GPU, and {:.1f} are usable", setup.job.gpus,
                     node.gpu.name, least / gibibytes(1), usable_memory(node.gpu.memory) / gibibytes(1)),
         remedy);
}

// Raises each candidate's time toward its true one, a step at a time.
class Refiner {
 public:
  explicit Refiner(const JobSetup& setup)
      : setup_(setup),
        fastest_gpu_(setup.speeds.empty() ? 1 : std::max(1.0, *std::ranges::max_element(setup.speeds))) {}

  Candidate first_bound(const Plan& plan, std::size_t order) {
    return {plan, layers_alone(plan) * bound_tolerance / fastest_gpu_, order};
  }

  void refine(Candidate& candidate, Seconds to_beat) const {
    const PlannedStep planned(setup_, candidate.plan);
    candidate.known = static_cast<Known>(static_cast<int>(candidate.known) + 1);
    if (candidate.known == Known::simulated) {
      candidate.time = searched_step_time(planned.model);
      return;
    }
    const Seconds bound = candidate.known == Known::chains
                              ? planned.model.least_step_time() / fastest_gpu_
                              : sketched_step_time(planned.model, to_beat / bound_tolerance);
    candidate.time = std::max(candidate.time, bound * bound_tolerance);
  }

 private:
  // The layers' passes dealt evenly among the stages, after the pipeline has filled. Plans that split a layer alike
  // share its time, taken with no weights to move and one micro-batch, where it is least.
  Seconds layers_alone(const Plan& plan) {
    Plan alike = plan;
    // A deeper pipeline has fewer GPUs in a stage to wait for.
    alike.pipeline = std::min(plan.pipeline <= 2 ? 2 : (plan.pipeline <= 16 ? 16 : setup_.job.gpus), setup_.job.gpus);
    alike.data = std::max(1, plan.expert * plan.expert_tensor);
    alike.virtual_stages = alike.shard_group = 1;
    alike.zero = 0;
    alike.overlap_data = false;
    const auto [place, fresh] = layer_times_.try_emplace(alike);
    const Transformer& model = setup_.job.model;
    if (fresh) {
      RankShare share(setup_.job, setup_.trainer, alike);
      share.micro_batches = 1;
      const Blocks blocks(setup_, share, AxisShapes(setup_, plan));
      const auto both = [&](BlockKind kind) { return blocks.least_time(kind, true) + blocks.least_time(kind, false); };
      place->second = {both(BlockKind::dense_layer), both(BlockKind::expert_layer), both(BlockKind::head)};
    }
    const LayerTimes& times = place->second;
    const std::vector<Chunk> chunks = split_into_chunks(model, plan);
    const auto time_of = [&](const Chunk& chunk) {
      return times.dense * chunk.dense_layers + times.expert * chunk.expert_layers +
             (chunk.head ? times.head : Seconds{});
    };
    const std::int64_t micro_batches = setup_.job.global_batch / plan.data / plan.micro_batch;
    Seconds lead;
    Seconds longest;
    for (int stage = 0; stage < plan.pipeline; ++stage) {
      Seconds busy;
      for (std::size_t at = stage; at < chunks.size(); at += plan.pipeline) busy += time_of(chunks[at]);
      longest = std::max(longest, lead + busy * static_cast<double>(micro_batches));
      lead += time_of(chunks[stage]);
    }
    return longest;
  }

  struct LayerTimes {
    Seconds dense, expert, head;
  };
  const JobSetup& setup_;
  double fastest_gpu_;
  std::map<Plan, LayerTimes> layer_times_;
};

// The quickest plans so far, one for each layout.
class Leaders {
 public:
  explicit Leaders(int keep) : keep_(keep) {}

  Seconds last_time() const { return std::ssize(best_) == keep_ ? best_.back().time : never; }
  Seconds to_beat(const Plan& plan) const {
    const auto rival = std::ranges::find_if(best_, [&](const Candidate& kept) { return same_layout(kept.plan, plan); });
    return rival == best_.end() ? last_time() : rival->time;
  }
  void offer(const Candidate& candidate) {
    const auto rival =
        std::ranges::find_if(best_, [&](const Candidate& kept) { return same_layout(kept.plan, candidate.plan); });
    if (rival == best_.end()) {
      best_.push_back(candidate);
    } else if (quicker(candidate, *rival)) {
      *rival = candidate;
    }
    std::ranges::sort(best_, quicker);
    if (std::ssize(best_) > keep_) best_.pop_back();
  }
  const std::vector<Candidate>& best() const { return best_; }

 private:
  int keep_;
  std::vector<Candidate> best_;
};

}  // namespace

PlanSearch search_plans(const TrainingJob& job, const PlanRequest& request, const Cluster& cluster,
                        const Profile& profile, const SimulationOptions& options, const SearchOptions& search) {
  JobSetup setup(job, cluster, profile, {.seed = options.seed});
  const std::vector<Plan> plans = plan_space(request, job, cluster.node);
  Refiner refiner(setup);
  const auto later = [](const Candidate& a, const Candidate& b) { return quicker(b, a); };
  std::priority_queue<Candidate, std::vector<Candidate>, decltype(later)> open(later);
  for (std::size_t order = 0; order < plans.size(); ++order) {
    if (!memory_of(plans[order], job, setup.trainer, cluster.node.gpu).fits) continue;
    open.push(search.exhaustive ? Candidate{plans[order], {}, order, Known::sketched}
                                : refiner.first_bound(plans[order], order));
  }
  if (open.empty()) refuse_for_memory(setup, request, plans);

  PlanSearch result{.candidates = static_cast<int>(plans.size()), .fitting = static_cast<int>(open.size())};
  Leaders leaders(search.keep);
  while (!open.empty() && open.top().time <= leaders.last_time()) {
    if (options.checkpoint) options.checkpoint();
    Candidate candidate = open.top();
    open.pop();
    const Seconds to_beat = search.exhaustive ? never : leaders.to_beat(candidate.plan);
    if (candidate.time > to_beat) continue;
    refiner.refine(candidate, to_beat);
    if (candidate.known == Known::simulated) {
      ++result.simulated;
      leaders.offer(candidate);
    } else {
      open.push(candidate);
    }
  }
  setup.options = options;
  for (const Candidate& kept : leaders.best()) result.best.push_back(simulate_plan(setup, kept.plan));
  std::ranges::stable_sort(result.best, {}, &TrainingResult::step_time);
  return result;
}

}  // namespace rackcast
