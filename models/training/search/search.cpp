// Finds the fastest plans: prunes by memory, then always looks closer at the plan whose lower bound on time is least.

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>
#include <queue>

#include "models/training/folding/typical_step.hpp"
#include "models/training/memory/memory.hpp"
#include "models/training/schedule/busiest_stage.hpp"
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

TrainingMemory memory_of(const Plan& plan, const Blueprint& blueprint, const Gpu& gpu) {
  return peak_memory(RankShare(blueprint, plan), blueprint.layout(plan), gpu.memory);
}

[[noreturn]] void refuse_for_memory(const JobSetup& setup, const Profile& profile, const PlanRequest& request,
                                    const std::vector<Plan>& plans) {
  const Node& node = setup.network.cluster().node;
  Bytes least{std::numeric_limits<double>::infinity()};
  for (const Plan& plan : plans) {
    least = std::min(least, memory_of(plan, setup.blueprint, node.gpu).peak());
  }

  std::string remedy = "no number of these GPUs would do: free more of the plan, or shorten sequence_length";
  TrainingJob larger = setup.job;
  PlanRequest freed = request;
  freed.data = freed.shard_group = {};
  for (larger.gpus *= 2; larger.gpus <= 1 << 17; larger.gpus *= 2) {
    // The batch must not be what rules a size out.
    larger.global_batch *= 2;
    const Blueprint blueprint(larger, profile, node);
    const auto fits = [&](const Plan& plan) { return memory_of(plan, blueprint, node.gpu).fits; };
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
    const PipelineLayout& layout = setup_.blueprint.layout(plan);
    const auto [place, fresh] = layer_times_.try_emplace(alike);
    BlockTimes& times = place->second;
    if (fresh) {
      RankShare share(setup_.blueprint, alike);
      share.micro_batches = 1;
      const Blocks blocks(setup_, share, AxisShapes(setup_, plan), layout.whole);
      layout.whole.each([&](Block block, int /*count*/) {
        if (block == Block::embedding()) return;
        BlockCounts one;
        one.add(block);
        const Blocks::Least least = blocks.least(one);
        times[block.index] = {least.forward, least.input_gradient, least.forward + least.backward};
      });
    }
    const auto cost_of = [&](int chunk) {
      ChunkCost sum;
      layout.chunks[chunk].counts.each([&](Block block, int count) {
        const ChunkCost& one = times[block.index];
        sum = {sum.there + one.there * count, sum.back + one.back * count, sum.busy + one.busy * count};
      });
      return sum;
    };
    return busiest_stage_time(plan, layout.schedule, static_cast<double>(setup_.blueprint.micro_batches(plan)),
                              cost_of);
  }

  using BlockTimes = std::array<ChunkCost, Block::most>;

  const JobSetup& setup_;
  double fastest_gpu_;
  std::map<Plan, BlockTimes> layer_times_;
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
    if (!memory_of(plans[order], setup.blueprint, cluster.node.gpu).fits) continue;
    open.push(search.exhaustive ? Candidate{plans[order], {}, order, Known::sketched}
                                : refiner.first_bound(plans[order], order));
  }
  if (open.empty()) refuse_for_memory(setup, profile, request, plans);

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
