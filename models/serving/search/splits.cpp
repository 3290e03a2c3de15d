#include "models/serving/search/splits.hpp"

#include <cmath>
#include <map>

#include "models/serving/search/shapes.hpp"

namespace rackcast {
namespace {

// Prefill shapes that are tried: the most efficient of each size of replica, and of those the best.
constexpr std::size_t prefill_shapes_tried = 3;
// Of a pool's capacity, what random arrivals can use before their queue grows long.
constexpr double usable_share = 0.85;

double rate_of(const ServingLoad& load) {
  if (load.kind == LoadKind::poisson) return load.requests_per_s;
  if (load.kind != LoadKind::arrivals) return 0;
  const Seconds span = load.arrivals.back().at - load.arrivals.front().at;
  return span.value > 0 ? static_cast<double>(load.arrivals.size()) / span.value : 0;
}

std::vector<Pace> best_readers(const ServingJob& job, std::vector<Pace> paces) {
  const auto order = [&](const Pace& pace) {
    // Half of the time to the first token is left for queueing and the cache's crossing.
    const bool late = job.target && job.target->ttft && pace.lone_prompt() * 2 > *job.target->ttft;
    return std::pair(late, late ? pace.lone_prompt().value : pace.shape().replica_gpus() / pace.prompt_rate());
  };
  std::ranges::stable_sort(paces, {}, order);
  std::vector<Pace> best;
  for (Pace& pace : paces) {
    const auto size = [](const Pace& kept) { return kept.shape().replica_gpus(); };
    if (best.size() < prefill_shapes_tried && std::ranges::count(best, size(pace), size) == 0) {
      best.push_back(std::move(pace));
    }
  }
  return best;
}

}  // namespace

ServingPlan PoolSplit::plan() const {
  ServingPlan whole = decoding->shape();
  const ServingPlan& shape = prefill->shape();
  whole.replicas = decoders;
  whole.prefill = {shape.tensor, shape.pipeline, shape.expert, readers, shape.data_parallel_attention};
  return whole;
}

double PoolSplit::request_rate(double batch) const {
  return std::min(decoders * decoding->request_rate(batch, false), readers * prefill->prompt_rate() * usable_share);
}

PoolSplits::PoolSplits(const ServingJob& job, const std::vector<Pace>& decoding, const ServingHardware& hardware,
                       const SimulationOptions& options)
    : job_(job), cluster_(hardware.allocation.cluster()), decoding_(decoding), given_rate_(rate_of(job.load)) {
  const ServingPlan& plan = job.plan;
  const bool linked = cluster_.has_fabric() || cluster_.gpus() <= cluster_.node.local_gpus();
  const bool offered = plan.may_split && linked && job.load.kind != LoadKind::static_batch;
  if (!plan.prefill && !offered) return;
  const bool same_shapes =
      !plan.prefill && plan.tensor + plan.pipeline + plan.expert == 0 && !plan.data_parallel_attention;
  const ServingPlan asked = plan.prefill ? plan.prefill_pool() : ServingPlan{};
  std::vector<Pace> paces = same_shapes ? decoding : paces_of(job, asked, hardware, options, PoolRole::prefill);
  // A pipeline's stages are full only under a deep queue of prompts, so it reads them only where it was asked to.
  const auto staged = [](const Pace& pace) { return pace.shape().pipeline > 1; };
  if (!std::ranges::all_of(paces, staged)) std::erase_if(paces, staged);
  prefill_ = best_readers(job, std::move(paces));
}

std::optional<PoolSplit> PoolSplits::with_decoders(PoolSplit split, int decoders) const {
  const ServingPlan& asked = job_.plan;
  const ServingPlan& shape = split.decoding->shape();
  if (decoders < 1 || (asked.replicas > 0 && decoders != asked.replicas)) return std::nullopt;
  if (asked.replicas == 0 && decoders > replicas_within(job_.gpus, shape, cluster_)) return std::nullopt;
  const int room = (job_.gpus - decoders * shape.replica_gpus()) / split.prefill->shape().replica_gpus();
  const int stated = asked.prefill ? asked.prefill->replicas : 0;
  split.decoders = decoders;
  split.readers = stated > 0 ? stated : room;
  return split.readers >= 1 && split.readers <= room ? std::optional(split) : std::nullopt;
}

void PoolSplits::for_each(const std::function<void(const PoolSplit&)>& visit) const {
  for (const Pace& decoding : decoding_) {
    for (const Pace& prefill : prefill_) {
      const int most = (job_.gpus - prefill.shape().replica_gpus()) / decoding.shape().replica_gpus();
      // In steps of 2% of the smaller pool.
      for (int decoders = std::max(1, job_.plan.replicas); decoders <= most;
           decoders += 1 + std::min(decoders, most - decoders) / 50) {
        if (const auto split = with_decoders({&prefill, &decoding, 0, 0}, decoders)) visit(*split);
      }
    }
  }
}

// Where the fewest GPUs are sought, it also cuts the prefill pool to what the load needs.
PoolSplits::Promise PoolSplits::promise(PoolSplit& split, double batch_limit) const {
  const Pace& decoding = *split.decoding;
  if (batch_limit == 0) return {true, 1e9 + decoding.token_time(1, false).value};
  const double clients = 1.0 * job_.load.concurrency / split.decoders;
  double batch = clients > 0 ? std::min(clients, decoding.full_batch()) : batch_limit;
  if (given_rate_ > 0) batch = decoding.batch_for(given_rate_ / usable_share / split.decoders);
  const double wanted = given_rate_ > 0 ? given_rate_ : split.decoders * decoding.request_rate(batch, false);
  const double each_reader = split.prefill->prompt_rate() * usable_share;
  if (job_.seeks_fewest_gpus() && (!job_.plan.prefill || job_.plan.prefill->replicas == 0)) {
    split.readers = static_cast<int>(std::min<double>(split.readers, std::ceil(wanted / each_reader)));
  }
  const double rate = split.request_rate(batch);
  if (batch > batch_limit || rate < given_rate_) return {true, 1 / split.request_rate(batch_limit)};
  if (job_.seeks_fewest_gpus()) return {false, split.plan().gpus() + 1 / (1 + split.request_rate(batch_limit))};
  if (given_rate_ == 0) return {false, 1 / rate};
  const double busy = given_rate_ / (split.readers * split.prefill->prompt_rate());
  return {false,
          (split.prefill->lone_prompt() / (1 - busy) + decoding.token_time(batch, false) * decoding.output()).value};
}

std::vector<PoolSplit> PoolSplits::promising(std::size_t count) const {
  std::map<const Pace*, double> limits;
  for (const Pace& pace : decoding_) {
    limits[&pace] = job_.target && job_.target->tpot ? pace.batch_within(*job_.target->tpot, false) : pace.full_batch();
  }
  // The best ratio of each pair of shapes, which come one after another.
  std::vector<std::pair<Promise, PoolSplit>> best;
  for_each([&](PoolSplit split) {
    const Promise promised = promise(split, limits[split.decoding]);
    if (best.empty() || best.back().second.prefill != split.prefill || best.back().second.decoding != split.decoding) {
      best.emplace_back(promised, split);
    } else if (promised < best.back().first) {
      best.back() = {promised, split};
    }
  });
  std::ranges::stable_sort(best, [](const auto& a, const auto& b) { return a.first < b.first; });
  std::vector<PoolSplit> splits;
  for (std::size_t index = 0; index < std::min(count, best.size()); ++index) splits.push_back(best[index].second);
  return splits;
}

}  // namespace rackcast
