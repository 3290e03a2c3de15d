#include "models/training/search/plan_finder.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "models/threads.hpp"
#include "models/training/search/best_first.hpp"
#include "models/training/search/no_plan.hpp"

namespace rackcast {

using namespace training;

class PlanFinder::Searches {
 public:
  Searches(const TrainingJob& job, const PlanRequest& request, const Cluster& cluster, const Profile& profile,
           const SimulationOptions& options)
      : request_(request),
        cluster_(cluster),
        profile_(profile),
        options_(options),
        trials_(job, cluster, profile, options) {}

  // It may find none.
  PlanSearch below(Seconds ceiling, std::int64_t most_batch, const SearchOptions& search) {
    TrainingJob job = trials_.job();
    job.global_batch = most_batch;
    JobRange range = search.range;
    range.two_sites = cluster_.fabric.sites.has_value();
    // Between sites, the order of the ranks decides whether activations or gradients cross.
    PlanRequest freed = request_;
    if (range.two_sites && freed.rank_order.kind == freed.rank_order.usual)
      freed.rank_order.kind = freed.rank_order.searched;
    const PlanSpace space(freed, job, cluster_.node, range);
    Fitter fitter(space, trials_);
    const bool any_fits = fitter.find_allowances();
    least_memory_ = fitter.least_memory();
    if (!any_fits) return {};
    if (!bounds_) bounds_.emplace(trials_.set_up(), space.may_split_backward());
    PlanSearch result;
    with_threads(options_.threads,
                 [&] { result = search_best_first({space, trials_, fitter, *bounds_, routes_}, search, ceiling); });
    return result;
  }

  PlanSearch best(const SearchOptions& search) {
    const TrainingJob& job = trials_.job();
    PlanSearch result = below({std::numeric_limits<double>::infinity()}, job.global_batch, search);
    if (result.best.empty()) refuse_search(job, request_, cluster_, profile_, search.range, least_memory_);
    if (!options_.differs_from_search()) return result;
    // The search is always folded and on rates; only its winners are worth a timeline or a slow reference.
    for (FoundPlan& found : result.best)
      found = {simulate_training(found.job, found.plan, cluster_, profile_, options_), found.job};
    std::ranges::stable_sort(result.best, {}, time_a_sequence);
    return result;
  }

 private:
  PlanRequest request_;
  const Cluster& cluster_;
  const Profile& profile_;
  SimulationOptions options_;
  Trials trials_;
  std::optional<LayerBounds> bounds_;
  RouteBook routes_;
  Bytes least_memory_;  // that any plan of the last search needed, where none fitted
};

PlanFinder::PlanFinder(const TrainingJob& job, const PlanRequest& request, const Cluster& cluster,
                       const Profile& profile, const SimulationOptions& options) {
  require_precision(cluster.node.gpu, job.precision, "workload.precision");
  searches_ = std::make_unique<Searches>(job, request, cluster, profile, options);
}

PlanFinder::~PlanFinder() = default;

PlanSearch PlanFinder::search(const SearchOptions& options) { return searches_->best(options); }

std::optional<FoundPlan> PlanFinder::quicker(std::int64_t most_batch, const JobRange& range, Seconds to_beat) {
  PlanSearch result = searches_->below(to_beat, most_batch, {.range = range});
  if (result.best.empty()) return std::nullopt;
  return std::move(result.best.front());
}

Seconds time_a_sequence(const FoundPlan& found) {
  return found.step_time / static_cast<double>(found.job.global_batch);
}

PlanSearch search_plans(const TrainingJob& job, const PlanRequest& request, const Cluster& cluster,
                        const Profile& profile, const SimulationOptions& options, const SearchOptions& search) {
  return PlanFinder(job, request, cluster, profile, options).search(search);
}

}  // namespace rackcast
