#pragma once

#include <vector>

#include "models/serving/pools.hpp"

// Estimates for a steady flow of mean requests. They choose what is worth simulating, and are never reported.
namespace rackcast {

// One replica of one shape.
class Pace {
 public:
  Pace(const ServingJob& job, const ServingPlan& shape, const ServingHardware& hardware,
       const SimulationOptions& options);

  const ServingPlan& shape() const { return shape_; }
  double output() const { return output_; }
  double full_batch() const { return batches_.back(); }
  Seconds lone_prompt() const { return lone_prompt_; }
  // Prompts a second, in full iterations.
  double prompt_rate() const { return prompt_rate_; }

  // For each token of a request. A replica that `reads_prompts` spends time on those of the others too.
  Seconds token_time(double batch, bool reads_prompts) const;
  // Requests a second that such a batch completes.
  double request_rate(double batch, bool reads_prompts) const;
  // The largest batch within that time, up to a full one; 0 where one request alone is slower.
  double batch_within(Seconds token, bool reads_prompts) const;
  // The smallest batch that completes that many requests a second, or else a full one.
  double batch_for(double rate) const;

 private:
  ServingPlan shape_;
  double output_ = 0;
  Seconds lone_prompt_;
  double prompt_rate_ = 0;
  std::vector<double> batches_;
  std::vector<Seconds> token_times_;
};

// Of each shape that `asked` allows, and that fits in memory.
std::vector<Pace> paces_of(const ServingJob& job, const ServingPlan& asked, const ServingHardware& hardware,
                           const SimulationOptions& options, PoolRole role = PoolRole::decoding);

}  // namespace rackcast
