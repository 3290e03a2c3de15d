#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <ranges>
#include <tuple>

#include "models/neighbours/neighbourhood.hpp"
#include "models/rl/site.hpp"
#include "models/rl/step.hpp"

namespace rackcast {
namespace {

// A search of the trainer's plan is the costly part, so beside one there are fewer splits.
constexpr int most_splits_of_a_searched_trainer = 16;
constexpr int most_splits_of_a_stated_trainer = 64;
// A trainer on other GPUs is taken to need at least this share of the fewest GPU-seconds seen so far.
constexpr double best_scaling_hoped_for = 0.8;
// Staler weights learn worse, so a search takes them only for this much of a step.
constexpr double least_gain_of_staleness = 0.03;

// The rollout's GPUs, nearest to a half first: whole nodes, or single GPUs of a small job.
std::vector<int> splits_of(const RlJob& job, const Cluster& cluster) {
  if (job.rollout.gpus != RolloutSide::searched) return {job.rollout.gpus};
  const int most = job.plan.needs_search() ? most_splits_of_a_searched_trainer : most_splits_of_a_stated_trainer;
  int unit = job.gpus >= 4 * cluster.node.gpus ? cluster.node.gpus : 1;
  while (job.gpus / unit > most) unit *= 2;
  std::vector<int> splits;
  for (int trainer = unit; trainer < job.gpus; trainer += unit) splits.push_back(job.gpus - trainer);
  std::ranges::stable_sort(splits, {}, [&](int gpus) { return std::abs(2 * gpus - job.gpus); });
  return splits;
}

// The trainers' search ranks by the update alone, and their other phases can reverse its order.
constexpr int trainers_weighed = 10;

class RlSearcher {
 public:
  RlSearcher(const RlSite& site, int keep)
      : site_(site), fitted_(rl_parameters(site.profile)), keep_(std::max(1, keep)) {}

  RlSearch run() {
    const std::vector<int> splits = splits_of(site_.job, site_.cluster());
    std::optional<Fault> first_fault;
    for (const int rollout_gpus : splits) {
      if (site_.options.checkpoint) site_.options.checkpoint();
      try {
        if (splits.size() > 1) {
          try_split(rollout_gpus, 1, 0, 1);
        } else {
          try_split(rollout_gpus, keep_, 0, std::max(keep_, trainers_weighed));
        }
      } catch (const InputError& error) {
        if (!first_fault) first_fault = error.fault();
      }
    }
    if (kept_.empty() && first_fault) throw InputError(*first_fault);
    ensure(!kept_.empty(), "a job was given no split of its GPUs");
    if (splits.size() > 1 && site_.job.plan.needs_search()) {
      try_split(kept_.front().work.job.rollout.gpus, 1, 1, trainers_weighed);
    }
    RlSearch search{.splits = static_cast<int>(splits.size()), .simulated = simulated_};
    for (Kept& kept : kept_) search.best.push_back(describe_rl_step(site_, std::move(kept.work)));
    return search;
  }

 private:
  struct Kept {
    std::tuple<bool, Seconds, Seconds> rank;  // whether it exceeds memory, its step, and all of its phases
    RlWork work;
  };

  bool can_win(Seconds least) const {
    return std::ssize(kept_) < keep_ || std::get<0>(kept_.back().rank) || least < std::get<1>(kept_.back().rank);
  }

  // The quickest `count`, for each staleness that is tried.
  std::vector<std::vector<RolloutRun>> rollouts_on(int gpus, int count) const {
    const int staleness = site_.job.rollout.staleness;
    std::vector<std::vector<RolloutRun>> all;
    for (const int steps : staleness == RolloutSide::searched ? std::vector{1, 2, 4, 8} : std::vector{staleness}) {
      std::vector<RolloutRun> runs = simulate_rollouts(site_, gpus, std::max(1, steps));
      if (runs.empty()) {
        refuse("workload.rollout.plan", "\"auto\"",
               fmt::format("no plan fits the model in the memory of {} GPUs", gpus),
               "give the rollout more GPUs, or a narrower rollout.precision");
      }
      std::ranges::stable_sort(runs, {}, [&](const RolloutRun& run) { return rollout_pace(run, fitted_); });
      runs.resize(std::min<std::size_t>(runs.size(), count));
      all.push_back(std::move(runs));
    }
    return all;
  }

  // Pairs that many rollouts with the trainers of those places in the trainers' own ranking.
  void try_split(int rollout_gpus, int count, int first_trainer, int trainers) {
    const RlJob& job = site_.job;
    const int trainer_gpus = job.gpus - rollout_gpus;
    if (!can_win(least_gpu_time_ * best_scaling_hoped_for / trainer_gpus)) return;
    const std::vector<std::vector<RolloutRun>> rollouts =
        rollouts_on(rollout_gpus > 0 ? rollout_gpus : job.gpus, count);
    const auto may_win = [&](const std::vector<RolloutRun>& runs) {
      return can_win(rollout_pace(runs.front(), fitted_));
    };
    if (std::ranges::none_of(rollouts, may_win)) return;

    std::vector<LearnerRun> learners = simulate_learners(site_, trainer_gpus, trainers);
    for (LearnerRun& learner : learners | std::views::drop(first_trainer)) {
      RlWork work{.job = job, .learner = std::move(learner)};
      work.job.rollout.gpus = rollout_gpus;
      work.job.plan = PlanRequest::exactly(work.learner.update.plan);
      work.job.software = work.learner.job.software;
      work.sync = simulate_weight_sync(site_, work.learner.update.plan);
      for (std::size_t place = 0; place < rollouts.front().size(); ++place) {
        std::optional<Kept> best;
        for (const std::vector<RolloutRun>& runs : rollouts) {
          Kept trial = weigh(work, runs[std::min(place, runs.size() - 1)]);
          if (!best || std::get<1>(trial.rank) < std::get<1>(best->rank) * (1 - least_gain_of_staleness)) {
            best = std::move(trial);
          }
        }
        if (best) keep(std::move(*best));
      }
    }
  }

  Kept weigh(RlWork work, const RolloutRun& rollout) {
    work.rollout = rollout;
    work.job.rollout.plan = rollout.plan;
    if (work.job.rollout.staleness == RolloutSide::searched) work.job.rollout.staleness = rollout.steps;
    const RlStep step = time_rl_step(work, site_.cluster().node.gpu, site_.profile);
    const Seconds gpu_time = step.phases.trainer_side() * work.learner.job.gpus;
    least_gpu_time_ = simulated_++ == 0 ? gpu_time : std::min(least_gpu_time_, gpu_time);
    const bool fits = work.learner.update.memory.fits && rollout.memory.fits;
    return {{!fits, step.time(), step.phases.total()}, std::move(work)};
  }

  void keep(Kept kept) {
    const auto place = std::ranges::upper_bound(kept_, kept.rank, {}, &Kept::rank);
    kept_.insert(place, std::move(kept));
    if (std::ssize(kept_) > keep_) kept_.pop_back();
  }

  const RlSite& site_;
  RlParameters fitted_;
  int keep_;
  int simulated_ = 0;
  Seconds least_gpu_time_;
  std::vector<Kept> kept_;
};

}  // namespace

RlSearch search_rl(const RlJob& job, const Cluster& cluster, const Profile& profile, const SimulationOptions& options,
                   int keep) {
  const RlSite site{job, nodes_for(cluster, profile, options), profile, options};
  return RlSearcher(site, keep).run();
}

RlResult simulate_rl(const RlJob& job, const Cluster& cluster, const Profile& profile,
                     const SimulationOptions& options) {
  if (!job.needs_search() || !options.differs_from_search()) {
    return std::move(search_rl(job, cluster, profile, options).best.front());
  }
  const RlJob found = search_rl(job, cluster, profile, options.for_search()).best.front().work.job;
  return std::move(search_rl(found, cluster, profile, options).best.front());
}

}  // namespace rackcast
