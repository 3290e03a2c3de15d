#include "scenarios/verdict/ratios.hpp"

#include <algorithm>
#include <cmath>

#include "scenarios/study/uncertainty.hpp"

namespace rackcast {
namespace {

double healthy_speed(const Result& result) { return result.summary.amount / result.summary.time.value; }

// Two figures that are both zero, as the costs of clusters that are free, are even.
double ratio_of(double one, double other) { return one == other ? 1 : one / other; }

// Each job's share of the result's time, or of its cost.
std::vector<double> job_weights(const Result& result, bool by_cost) {
  std::vector<double> weights;
  double sum = 0;
  for (const JobResult& job : kind_of(result.scenario).jobs(result)) {
    sum += weights.emplace_back(by_cost ? job.usd : job.healthy_time.value);
  }
  for (double& weight : weights) weight = sum > 0 ? weight / sum : 0;
  return weights;
}

}  // namespace

bool cost_follows_speed(const Result& result) {
  const double output = result.summary.output.per_second;
  if (result.summary.paid_time) return false;
  return output <= 0 || std::abs(output / healthy_speed(result) - 1) < 1e-6;
}

Ratios::Ratios(std::span<const Result> results) {
  runs_.reserve(results.size());
  for (const Result& result : results) runs_.push_back(run_of(&result));
}

Ratios::Run Ratios::run_of(const Result* result) {
  if (result == nullptr) return {};
  const std::shared_ptr<const Profile> profile = profile_of(result->scenario);
  Run run{result, traits_of(result->scenario, result->summary)};
  run.spreads = spreads_for(run.traits.workload, *profile);
  run.measured_architecture = is_architecture_measured(run.traits.workload, run.traits.architecture, profile->errors);
  for (const JobResult& job : kind_of(result->scenario).jobs(*result)) run.jobs.push_back(run_of(job.result.get()));
  return run;
}

Ratios::Doubt Ratios::doubt(const Run& a, const Run& b, Of figure) {
  if (a.result == nullptr || b.result == nullptr) return {};
  if (!a.jobs.empty()) {
    Doubt all;
    for (const Doubt& one : weighed_doubts(a, b, figure))
      all = {all.hardware + one.hardware, std::hypot(all.job, one.job)};
    return all;
  }
  if (figure == Of::cost && !cost_follows_speed(*a.result) && !cost_follows_speed(*b.result)) return {};
  ByDifference spreads{};
  std::ranges::transform(a.spreads, b.spreads, spreads.begin(), [](double x, double y) { return std::max(x, y); });
  if (const std::optional<double> own = kind_of(a.result->scenario).unshared_error(*a.result, *b.result)) {
    return {spreads.front(), std::log1p(*own)};
  }
  ByDifference of_job = differences_between(a.traits, b.traits);
  ByDifference of_hardware{};
  for (const Difference difference : {Difference::site, Difference::gpu, Difference::architecture}) {
    std::swap(of_job.at(static_cast<std::size_t>(difference)), of_hardware.at(static_cast<std::size_t>(difference)));
  }
  const bool unmeasured =
      a.traits.architecture != b.traits.architecture && !(a.measured_architecture && b.measured_architecture);
  return {std::hypot(combined_spread(of_hardware, spreads), unmeasured ? novelty_error : 0),
          combined_spread(of_job, spreads)};
}

std::vector<Ratios::Doubt> Ratios::weighed_doubts(const Run& a, const Run& b, Of figure) {
  const std::span<const JobResult> in_a = kind_of(a.result->scenario).jobs(*a.result);
  const std::span<const JobResult> in_b = kind_of(b.result->scenario).jobs(*b.result);
  const std::vector<double> weights_a = job_weights(*a.result, figure == Of::cost);
  const std::vector<double> weights_b = job_weights(*b.result, figure == Of::cost);
  std::vector<Doubt> doubts(in_a.size());
  for (std::size_t job = 0; job < in_a.size(); ++job) {
    const auto same =
        static_cast<std::size_t>(std::ranges::find(in_b, in_a[job].name, &JobResult::name) - in_b.begin());
    if (same == in_b.size()) continue;
    const Doubt own = doubt(a.jobs[job], b.jobs[same], figure);
    const double weight = (weights_a[job] + weights_b[same]) / 2;
    doubts[job] = {own.hardware * weight, own.job * weight};
  }
  return doubts;
}

double Ratios::shortfall(std::size_t one, std::size_t other, Of figure) const {
  if (one == other) return 0;
  const Doubt model = doubt(runs_[one], runs_[other], figure);
  if (model.hardware == 0) return 0;
  // An unlucky hash for the one and a lucky one for the other.
  const Summary& unlucky = runs_[one].result->summary;
  const Summary& lucky = runs_[other].result->summary;
  const double hashes = std::max(0.0, unlucky.slowest / unlucky.time - 1) +
                        (lucky.fastest.value > 0 ? std::max(0.0, 1 - lucky.fastest / lucky.time) : 0);
  return std::hypot(model.hardware, model.job, hashes);
}

Ratio Ratios::speed(std::size_t one, std::size_t against) const {
  const double value = ratio_of(healthy_speed(*runs_[one].result), healthy_speed(*runs_[against].result));
  return {value, value * std::exp(-shortfall(one, against, Of::speed)),
          value * std::exp(shortfall(against, one, Of::speed))};  // NOLINT(readability-suspicious-call-argument)
}

Ratio Ratios::cost(std::size_t one, std::size_t against) const {
  const double value = ratio_of(usd_for_work(*runs_[one].result), usd_for_work(*runs_[against].result));
  return {value, value * std::exp(-shortfall(against, one, Of::cost)),  // NOLINT(readability-suspicious-call-argument)
          value * std::exp(shortfall(one, against, Of::cost))};
}

double Ratios::margin(std::size_t fast, std::size_t slow) const { return std::expm1(shortfall(fast, slow, Of::speed)); }

double Ratios::site_spread() const { return runs_.front().spreads.front(); }

std::vector<double> Ratios::doubts_by_job(std::size_t one, std::size_t against) const {
  std::vector<double> sizes;
  for (const Doubt& job : weighed_doubts(runs_[one], runs_[against], Of::cost)) {
    sizes.push_back(std::hypot(job.hardware, job.job));
  }
  return sizes;
}

}  // namespace rackcast
