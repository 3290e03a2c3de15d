#pragma once

#include <vector>

#include "models/serving/cache_shape.hpp"
#include "models/serving/serving.hpp"
#include "models/serving/weight_formats.hpp"

namespace rackcast {

// One GPU's share of a weight matrix, in each of `layers` layers.
struct WeightMatrix {
  double outputs = 0, inputs = 0;
  double layers = 0;
  MatrixFormat format;
  double count = 1;  // heads that each have one
};

struct RequestLengths {
  double input = 0, output = 0;  // means
  double longest = 0, longest_input = 0;
};

RequestLengths lengths_of(const ServingJob& job);

enum class PoolRole { decoding, prefill };

// One pool's complete plan, laid out on the GPUs of one replica.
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
  layers::Routed routed;     // where there are expert layers
  double sublayers = 0;      // of the whole model
  double small_kernels = 0;  // of one pass, beside the products and the routing
  double small_values = 0;   // that they move for a token, beside the products' inputs and outputs
  double inner_sums = 0;     // all-reduces inside sublayers, beside the one that ends each
  double inner_sum_width = 0;
  WeightMatrix head;

  RequestLengths lengths;
  double drafting_share = 0;  // a drafting head's weights and cache, of all the layers'
  CacheShape cache;
  double cache_slots = 0;  // of the whole replica
  ServingMemory memory;
  bool squeezed = false;  // it fits only in more than the server's share of the memory
  int max_batch = 0;      // of the whole replica
  int full_batch = 0;     // requests of mean length that run at once under a heavy load

  // Batches that a replica has in flight side by side.
  int lanes() const { return attention_ranks * plan.pipeline; }
};

// Throws InputError where the job cannot be served on any plan.
void check_serving_job(const ServingJob& job, const Cluster& cluster);
// Throws InputError where the pool's plan cannot split the model, or needs more GPUs than the job has.
Deployment deploy(const ServingJob& job, const ServingPlan& plan, const Cluster& cluster,
                  PoolRole role = PoolRole::decoding);
// Why the server would refuse to start a replica of that shape, though it can be timed. Empty where it would start.
std::string start_fault(const ServingJob& job, const ServingPlan& shape);

}  // namespace rackcast
