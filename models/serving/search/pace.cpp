#include "models/serving/search/pace.hpp"

#include <cmath>

#include "models/serving/search/shapes.hpp"

namespace rackcast {
namespace {

// The largest batch from 1 to `most` of which `holds` is true, to within a thousandth; it is true of 1.
template <class Condition>
double largest_batch(double most, Condition holds) {
  if (holds(most)) return most;
  double low = 1;
  for (double high = most; high > low * 1.001;) {
    const double middle = std::sqrt(low * high);
    (holds(middle) ? low : high) = middle;
  }
  return low;
}

}  // namespace

Pace::Pace(const ServingJob& job, const ServingPlan& shape, const ServingHardware& hardware,
           const SimulationOptions& options)
    : shape_(shape) {
  if (options.checkpoint) options.checkpoint();
  ServingPlan one = shape.decoding_pool();
  one.replicas = 1;
  const std::unique_ptr<Pools> pools = open_pools(job, one, hardware, options);
  const Deployment& deployment = pools->decoding->deployment;
  IterationModel& model = pools->decoding->model;
  output_ = deployment.lengths.output;

  const IterationWork prompt = model.mean_prompts(1);
  lone_prompt_ = model.time(prompt).total();
  const double each_lane = std::max(1.0, std::floor(deployment.software.max_batch_tokens / prompt.prompt_tokens));
  const double together = each_lane * deployment.lanes();
  prompt_rate_ = together / model.time(model.mean_prompts(together)).total().value;

  for (double batch = 1; batches_.empty() || batches_.back() < deployment.full_batch; batch = std::ceil(batch * 1.5)) {
    IterationWork work = model.mean_decoding(std::min<double>(batch, deployment.full_batch));
    work.drafts = model.drafts_for(work.decoding);
    batches_.push_back(work.decoding);
    token_times_.push_back(model.time(work).total() / model.tokens_gained(work.drafts));
  }
}

Seconds Pace::token_time(double batch, bool reads_prompts) const {
  const double held = std::clamp(batch, 1.0, full_batch());
  const auto above = static_cast<std::size_t>(std::ranges::lower_bound(batches_, held) - batches_.begin());
  Seconds time = token_times_[above];
  if (above > 0) {
    time -= (time - token_times_[above - 1]) * ((batches_[above] - held) / (batches_[above] - batches_[above - 1]));
  }
  if (!reads_prompts) return time;
  // However few the prompts of an iteration, it lasts as long as one of them alone.
  const double prompts = (held - 1) / output_;
  return time + std::max(Seconds{prompts / prompt_rate_}, (lone_prompt_ - time) * std::min(1.0, prompts));
}

double Pace::request_rate(double batch, bool reads_prompts) const {
  return batch / (token_time(batch, reads_prompts) * output_ + (reads_prompts ? lone_prompt_ : Seconds{})).value;
}

double Pace::batch_within(Seconds token, bool reads_prompts) const {
  const auto within = [&](double batch) { return token_time(batch, reads_prompts) <= token; };
  return within(1) ? largest_batch(full_batch(), within) : 0;
}

double Pace::batch_for(double rate) const {
  return largest_batch(full_batch(), [&](double batch) { return request_rate(batch, false) < rate; });
}

std::vector<Pace> paces_of(const ServingJob& job, const ServingPlan& asked, const ServingHardware& hardware,
                           const SimulationOptions& options, PoolRole role) {
  const Cluster& cluster = hardware.allocation.cluster();
  std::vector<Pace> paces;
  for (const ServingPlan& shape : replica_shapes(job, asked)) {
    if (links_allow(shape, cluster) && deploy(job, shape, cluster, role).memory.fits) {
      paces.emplace_back(job, shape, hardware, options);
    }
  }
  return paces;
}

}  // namespace rackcast
