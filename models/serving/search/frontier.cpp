#include <cmath>

#include "models/neighbours/neighbourhood.hpp"
#include "models/serving/search/shapes.hpp"
#include "models/serving/search/splits.hpp"
#include "models/serving/service.hpp"

namespace rackcast {
namespace {

constexpr double longest_charted_request = 1 << 18;
constexpr double most_charted_requests = 1e6;
// Between the speeds for which a deployment is chosen.
constexpr double speed_step = 1.25;
constexpr int most_speeds = 16;

// The job's mean requests, from clients that each send the next as one ends.
ServingJob as_closed_loop(ServingJob job) {
  const RequestLengths lengths = lengths_of(job);
  job.input_tokens = static_cast<int>(std::lround(lengths.input));
  job.output_tokens = static_cast<int>(std::lround(lengths.output));
  job.length_spread = std::max(job.length_spread, 0.1);
  job.load = {LoadKind::closed_loop};
  job.target.reset();
  return job;
}

class FrontierFinder {
 public:
  FrontierFinder(const ServingJob& job, const ServingHardware& hardware, const SimulationOptions& options)
      : job_(job), hardware_(hardware), options_(options) {}

  std::vector<FrontierPoint> run() {
    job_.plan.open() ? add_best_plans() : add_stated_plan();
    // From the fastest down, a point stays only if it serves more than all before it.
    std::ranges::stable_sort(points_, std::greater{}, &FrontierPoint::user_tokens_per_s);
    std::vector<FrontierPoint> frontier;
    for (const FrontierPoint& point : points_) {
      const auto yield = [&](const FrontierPoint& of) { return of.output_tokens_per_s / paid_gpus(of.plan); };
      if (frontier.empty() || yield(point) > yield(frontier.back()) * 1.01) frontier.push_back(point);
    }
    std::ranges::reverse(frontier);
    return frontier;
  }

 private:
  struct Choice {
    ServingPlan plan;
    double clients = 0;
    double yield = 0;
  };

  double paid_gpus(const ServingPlan& plan) const { return job_.pays_for_own_gpus ? plan.gpus() : job_.gpus; }

  void add_point(Service& service, const ServingPlan& plan, double clients) {
    const int decoders = service.deployment().plan.replicas;
    const double each = std::max(1.0, std::floor(clients / decoders));
    const double simulated = plan.split() ? each * decoders : each;
    if (simulated * 10 > most_charted_requests || each * decoders > 1e8) return;
    const ServingResult served =
        service.serve({.kind = LoadKind::closed_loop, .concurrency = static_cast<int>(each) * decoders});
    if (!served.memory.fits || served.tpot.mean.value <= 0) return;
    points_.push_back({served.plan, served.load.concurrency, 1 / served.tpot.mean.value, served.output_tokens_per_s,
                       served.ttft.mean});
  }

  void add_stated_plan() {
    Service service(job_, job_.plan, hardware_, options_);
    const Deployment& decoding = service.deployment();
    for (int batch = 1; batch < 2 * decoding.full_batch; batch *= 2) {
      add_point(service, job_.plan, 1.0 * std::min(batch, decoding.full_batch) * decoding.plan.replicas);
    }
  }

  Choice best_within(Seconds token, const std::vector<Pace>& paces, const PoolSplits& splits) const {
    Choice best;
    const auto consider = [&](const ServingPlan& plan, double clients, double rate) {
      if (rate / paid_gpus(plan) > best.yield) best = {plan, clients, rate / paid_gpus(plan)};
    };
    std::vector<double> batches;
    for (const Pace& pace : paces) {
      batches.push_back(pace.batch_within(token, false));
      ServingPlan plan = pace.shape();
      if (job_.plan.replicas == 0) plan.replicas = replicas_within(job_.gpus, plan, hardware_.allocation.cluster());
      const int decoders = plan.decoding_pool().replicas;
      if (job_.plan.prefill || decoders < 1) continue;
      const double batch = std::floor(pace.batch_within(token, !plan.split()));
      consider(plan, batch * decoders, pace.request_rate(batch, !plan.split()) * decoders);
    }
    splits.for_each([&](const PoolSplit& split) {
      const double batch = std::floor(batches[split.decoding - paces.data()]);
      const double rate = split.request_rate(batch);
      const Seconds stay =
          split.decoding->token_time(batch, false) * split.decoding->output() + split.prefill->lone_prompt();
      consider(split.plan(), rate * stay.value, rate);
    });
    return best;
  }

  void add_best_plans() {
    const std::vector<Pace> paces = paces_of(job_, job_.plan, hardware_, options_);
    if (paces.empty()) return;
    const PoolSplits splits(job_, paces, hardware_, options_);
    Seconds token = paces.front().token_time(1, false);
    for (const Pace& pace : paces) token = std::min(token, pace.token_time(1, false));
    double yield = 0;
    for (int speed = 0; speed < most_speeds; ++speed, token *= speed_step) {
      const Choice choice = best_within(token, paces, splits);
      if (choice.yield <= yield * 1.02) continue;
      yield = choice.yield;
      Service service(job_, choice.plan, hardware_, options_);
      add_point(service, choice.plan, choice.clients);
    }
  }

  const ServingJob& job_;
  const ServingHardware& hardware_;
  const SimulationOptions& options_;
  std::vector<FrontierPoint> points_;
};

}  // namespace

std::vector<FrontierPoint> serving_frontier(const ServingJob& job, const Cluster& cluster, const Profile& profile,
                                            const SimulationOptions& options) {
  const ServingJob closed = as_closed_loop(job);
  if (closed.output_tokens < 2 || closed.input_tokens + closed.output_tokens > longest_charted_request) return {};
  const std::shared_ptr<const Allocation> nodes = nodes_for(cluster, profile, options);
  const Surroundings alone;
  const ServingHardware hardware(closed, *nodes, profile, alone);
  return FrontierFinder(closed, hardware, options).run();
}

}  // namespace rackcast
