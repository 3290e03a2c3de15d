#pragma once

#include <vector>

#include "models/serving/cache_shape.hpp"
#include "models/serving/serving.hpp"

namespace rackcast {

// One GPU's share of a weight matrix, in each of `layers` layers.
struct WeightMatrix {
  double outputs = 0, inputs = 0;
  double layers = 0;
  Precision precision = Precision::bf16;
  double count = 1;  // heads that each have one
};

// A complete plan, laid out on the GPUs of one replica.
struct Deployment {
  ServingPlan plan;
  ServingSoftware software;  // with its usual limits filled in
  int attention_ranks = 1;   // GPUs of a tensor group that each have requests of their own
  int attention_tensor = 1;  // GPUs that split one request's heads
  double stage_share = 1;    // of the layers, on the fullest stage

  std::vector<WeightMatrix> matrices;         // that every token passes
  std::vector<WeightMatrix> expert_matrices;  // of one routed expert
  int local_experts = 0;
  double expert_layers = 0;
  double expert_width = 0;   // of a token on its way to an expert
  double sublayers = 0;      // of the whole model
  double small_kernels = 0;  // of one pass, beside the products and the routing
  double small_values = 0;   // that they move for a token, beside the products' inputs and outputs
  double inner_sums = 0;     // all-reduces inside sublayers, beside the one that ends each
  double inner_sum_width = 0;
  WeightMatrix head;

  CacheShape cache;
  double cache_slots = 0;  // of the whole replica
  ServingMemory memory;
  bool squeezed = false;  // it fits only in more than the server's share of the memory
  int max_batch = 0;      // of the whole replica
  int full_batch = 0;     // requests of mean length that run at once under a heavy load

  // Batches that a replica has in flight side by side.
  int lanes() const { return attention_ranks * plan.pipeline; }
};

// With the scale factors that narrow formats keep for each block of values.
double bytes_per_weight(Precision precision);

// Throws InputError where the job cannot be served on any plan.
void check_serving_job(const ServingJob& job, const Cluster& cluster);
// Throws InputError where the plan cannot split the model, or needs more GPUs than the job has.
Deployment deploy(const ServingJob& job, const ServingPlan& plan, const Cluster& cluster);

}  // namespace rackcast
