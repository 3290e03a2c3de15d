#pragma once

#include <functional>
#include <vector>

#include "models/serving/search/pace.hpp"

namespace rackcast {

// A prefill pool beside a decoding pool.
struct PoolSplit {
  const Pace* prefill;
  const Pace* decoding;
  int readers, decoders;  // replicas

  ServingPlan plan() const;
  // Requests a second, with that batch on each decoding replica.
  double request_rate(double batch) const;
};

// The ways to divide a job's GPUs into two pools.
class PoolSplits {
 public:
  // `decoding` must outlive it. There are none unless the job's plan has or allows a prefill pool.
  PoolSplits(const ServingJob& job, const std::vector<Pace>& decoding, const ServingHardware& hardware,
             const SimulationOptions& options);

  // For each pair of shapes and count of decoding replicas, with prefill replicas on all the GPUs that are left.
  void for_each(const std::function<void(const PoolSplit&)>& visit) const;
  // Those that promise the most under the job's load and target, best first.
  std::vector<PoolSplit> promising(std::size_t count) const;
  // The same shapes with that many decoding replicas; empty where the job's plan or GPUs do not allow it.
  std::optional<PoolSplit> with_decoders(PoolSplit split, int decoders) const;

 private:
  struct Promise {
    bool falls_short;
    double cost;

    friend auto operator<=>(const Promise&, const Promise&) = default;
  };
  Promise promise(PoolSplit& split, double batch_limit) const;

  const ServingJob& job_;
  const Cluster& cluster_;
  const std::vector<Pace>& decoding_;
  std::vector<Pace> prefill_;
  double given_rate_;  // requests a second; 0 unless the load fixes it
};

}  // namespace rackcast
