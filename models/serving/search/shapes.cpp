#include "models/serving/search/shapes.hpp"

#include "models/layers/layer_stack.hpp"
#include "models/serving/deployment.hpp"
#include "sim/arithmetic.hpp"

namespace rackcast {
namespace {

// Wider tensor groups and deeper pipelines than this are not searched.
constexpr int widest_searched_tensor = 64;
constexpr int deepest_searched_pipeline = 16;

std::vector<int> stated_or(int stated, const std::vector<int>& all) { return stated > 0 ? std::vector{stated} : all; }

// Ranks that attend for requests of their own need only divide the experts.
std::vector<int> tensor_sizes(const Transformer& model) {
  std::vector<int> sizes;
  for (int size = 1; size <= widest_searched_tensor; ++size) {
    if (model.heads % size == 0 || (model.experts && model.experts->count % size == 0)) sizes.push_back(size);
  }
  return sizes;
}

}  // namespace

std::vector<ServingPlan> replica_shapes(const ServingJob& job, const ServingPlan& asked) {
  const Transformer& model = job.model;
  const int replicas = std::max(asked.replicas, asked.prefill_replicas + 1);
  const layers::LayerStack stack(model);
  std::vector<ServingPlan> shapes;
  for (const int tensor : stated_or(asked.tensor, tensor_sizes(model))) {
    if (asked.tensor == 0 && tensor % std::max(1, asked.expert) != 0) continue;
    const bool splits = (asked.tensor > 0 && !model.experts) || !stack.split_fault({.tensor = tensor});
    const bool spans = model.experts && tensor > 1 && tensor <= model.experts->count;
    for (const int pipeline : stated_or(asked.pipeline, {1, 2, 3, 4, 8, deepest_searched_pipeline})) {
      if (1.0 * tensor * pipeline * replicas > job.gpus || (asked.pipeline == 0 && pipeline > model.layers)) continue;
      for (const int expert : stated_or(asked.expert, spans ? std::vector{1, tensor} : std::vector{1})) {
        for (const bool own_requests : {false, true}) {
          if (asked.data_parallel_attention.value_or(own_requests) != own_requests) continue;
          if (!(own_requests ? model.experts && tensor > 1 : splits)) continue;
          shapes.push_back({tensor, pipeline, expert, replicas, asked.prefill_replicas, own_requests});
        }
      }
    }
  }
  // Where what was stated cannot start in any way, it is timed all the same, with a warning.
  const auto refused = [&](const ServingPlan& shape) { return !start_fault(job, shape).empty(); };
  if (!std::ranges::all_of(shapes, refused)) std::erase_if(shapes, refused);
  std::ranges::stable_sort(shapes, {}, &ServingPlan::replica_gpus);
  return shapes;
}

bool links_allow(const ServingPlan& shape, const Cluster& cluster) {
  return shape.replica_gpus() <= cluster.node.local_gpus() || cluster.has_fabric();
}

int replicas_within(int gpus, const ServingPlan& shape, const Cluster& cluster) {
  const int size = shape.replica_gpus();
  const int domain = cluster.node.local_gpus();
  // Stages hand on so little that they may straddle.
  if (size > domain || (shape.pipeline > 1 && cluster.has_fabric())) return gpus / size;
  return gpus / domain * (domain / size) + gpus % domain / size;
}

}  // namespace rackcast
