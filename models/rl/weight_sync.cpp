#include "models/rl/weight_sync.hpp"

#include <algorithm>
#include <numeric>

#include "models/collectives/transfers.hpp"
#include "models/neighbours/shared_runs.hpp"
#include "models/rl/site.hpp"
#include "models/training/rank_share.hpp"
#include "sim/median.hpp"
#include "topologies/routing/tier_loads.hpp"

namespace rackcast {
namespace {

// Tensors travel in buffers of about this size.
constexpr Bytes sync_bucket = gibibytes(1);

// As Hugging Face's checkpoints name them: each expert's matrices apart.
double checkpoint_tensors(const Transformer& model) {
  const layers::LayerStack stack(model);
  const std::vector<layers::LayerSteps> types = stack.describe({});
  double tensors = 0;
  for (int type = 0; type < stack.types(); ++type) {
    double own = 0;
    for (const layers::Step& step : types[type].steps) {
      if (const auto* projection = std::get_if<layers::Projection>(&step)) {
        own += static_cast<double>(projection->matrices.size());
      } else if (const auto* routed = std::get_if<layers::Routed>(&step)) {
        own += 1 + routed->count * static_cast<double>(routed->up.matrices.size() + routed->down.matrices.size());
      } else if (std::holds_alternative<layers::Norm>(step)) {
        own += 1;
      }
    }
    tensors += own * stack.count(type);
  }
  return tensors;
}

// The sets of GPUs that each hold one whole copy of the model between them.
std::vector<Group> copies_of_the_model(const Plan& plan) {
  const int stage_ranks = plan.tensor * plan.context * plan.data;
  const int sharded = plan.zero == 3 ? plan.shard_group : 1;
  int width = std::lcm(plan.tensor * sharded, plan.expert * plan.expert_tensor);
  if (stage_ranks % width != 0) width = stage_ranks;
  std::vector<Group> copies(stage_ranks / width);
  for (int rank = 0; rank < stage_ranks * plan.pipeline; ++rank) {
    copies[rank % stage_ranks / width].push_back(training::gpu_of(plan, rank));
  }
  for (Group& copy : copies) std::ranges::sort(copy);
  return copies;
}

WeightSync sync_under_hash(const RlSite& site, const Plan& plan, const Tuner& tuner, std::uint64_t hash,
                           WeightSync sync) {
  Transfers transfers(*site.nodes, tuner, hash);
  std::vector<Bytes> moved;
  const double buckets = std::ceil(sync.size / sync_bucket);
  const auto time_of = [&](std::vector<Group> groups, Operation operation) {
    if (groups.front().size() == 1) return Seconds{};
    const Transfer transfer = transfers.make(transfers.open(std::move(groups)), {operation, sync.size / buckets});
    moved.resize(transfers.demands().size());
    if (transfer.task.demand != absent) moved[transfer.task.demand] += transfer.task.bytes_per_flow * buckets;
    const Neighbourhood* around = neighbours_met(site.options, transfers.demands());
    if (around == nullptr) return transfer.alone * buckets;
    return SharedRuns(around, transfers.demands()).mean_time(transfer.task, moments_of_a_transfer({})) * buckets;
  };
  sync.gather = time_of(copies_of_the_model(plan), Operation::all_gather);
  if (site.job.rollout.split()) {
    Group everyone(site.job.gpus);
    std::iota(everyone.begin(), everyone.end(), 0);
    sync.broadcast = time_of({everyone}, Operation::broadcast);
  }
  if (moved.empty()) return sync;
  sync.tiers = tier_loads(site.nodes->links(), transfers.demands(), moved, sync.gather + sync.broadcast);
  if (site.options.neighbours) site.options.neighbours->add_loads(sync.tiers, transfers.demands(), moved);
  return sync;
}

}  // namespace

WeightSync simulate_weight_sync(const RlSite& site, const Plan& plan) {
  const RlJob& job = site.job;
  // A server that runs in a narrower format quantizes what it is sent.
  const WeightSync sized{.size = {total_parameters(job.model) * bytes_per_activation(job.precision)},
                         .tensors = checkpoint_tensors(job.model)};
  const Tuner tuner(site.cluster(), site.profile);
  std::vector<WeightSync> draws;
  for (const std::uint64_t hash : hash_seeds(*site.nodes, site.options.seed, job.gpus)) {
    draws.push_back(sync_under_hash(site, plan, tuner, hash, sized));
  }
  return middle_of(std::move(draws), [](const WeightSync& draw) { return draw.gather + draw.broadcast; });
}

}  // namespace rackcast
