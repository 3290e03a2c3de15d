#include "models/serving/deployment.hpp"

#include <fmt/core.h>

#include <cmath>
#include <tuple>

#include "models/layers/layer_stack.hpp"
#include "models/serving/server.hpp"
#include "sim/arithmetic.hpp"
#include "sim/error.hpp"

namespace rackcast {
namespace {

// An estimate for the CUDA context, NCCL's buffers and the captured graphs.
constexpr Bytes server_runtime_memory = gibibytes(1);
// A plan that does not fit is timed as if this share of the memory were free for the cache.
constexpr double imagined_cache_share = 0.25;

void check_serving_plan(const ServingJob& job, const layers::LayerStack& stack, const ServingPlan& plan,
                        PoolRole role) {
  const Transformer& model = job.model;
  const std::string path = role == PoolRole::prefill && job.plan.prefill ? "workload.plan.prefill" : "workload.plan";
  const auto reject = [&](const char* key, int value, std::string problem, std::string remedy) {
    refuse(fmt::format("{}.{}", path, key), std::to_string(value), std::move(problem), std::move(remedy));
  };
  const bool own_requests = plan.data_parallel_attention.value_or(false);
  if (own_requests && !model.experts) {
    refuse(path + ".data_parallel_attention", "true", "the model has no experts", "use replicas for a dense model");
  }
  if (auto fault = stack.split_fault({.tensor = own_requests ? 1 : plan.tensor})) {
    fault->key = path + ".tensor";
    throw InputError(*fault);
  }
  if (plan.pipeline > model.layers) {
    reject("pipeline", plan.pipeline, "the model has fewer layers", fmt::format("use at most {}", model.layers));
  }
  if (plan.expert > 1 && !model.experts) reject("expert", plan.expert, "the model has no experts", "use 1");
  if (plan.tensor % plan.expert != 0) {
    reject("expert", plan.expert, fmt::format("experts share the {} GPUs of the tensor group", plan.tensor),
           "use a divisor of tensor");
  }
  if (model.experts && plan.expert > model.experts->count) {
    reject("expert", plan.expert, "the model has fewer experts", fmt::format("use at most {}", model.experts->count));
  }
  if (const double gpus = 1.0 * plan.tensor * plan.pipeline * plan.replicas; gpus > job.gpus) {
    refuse(path, "", fmt::format("tensor x pipeline x replicas is {:.0f} GPUs, and the job has {}", gpus, job.gpus),
           "use a smaller plan or more GPUs");
  }
}

// Layers of different types mostly share their matrices' shapes, which are then timed once.
void add_matrix(std::vector<WeightMatrix>& matrices, const WeightMatrix& added) {
  const auto alike = std::ranges::find_if(matrices, [&](const WeightMatrix& matrix) {
    return std::tie(matrix.outputs, matrix.inputs, matrix.format, matrix.count) ==
           std::tie(added.outputs, added.inputs, added.format, added.count);
  });
  if (alike == matrices.end()) {
    matrices.push_back(added);
  } else {
    alike->layers += added.layers;
  }
}

void add_layers(const ServingJob& job, const Gpu& gpu, const layers::LayerSteps& layer, double count,
                Deployment& deployment) {
  const auto add_projection = [&](std::vector<WeightMatrix>& matrices, const layers::Projection& projection) {
    const MatrixFormat format = matrix_format(job, projection.role, gpu);
    for (const layers::Matrix& matrix : projection.products(true)) {
      add_matrix(matrices, {matrix.outputs, matrix.inputs, count, format, matrix.count});
    }
  };
  for (const layers::Step& step : layer.steps) {
    if (const auto* projection = std::get_if<layers::Projection>(&step)) {
      add_projection(deployment.matrices, *projection);
      if (projection->parallel == layers::Projection::Parallel::row && projection->role == layers::Role::mixer_input) {
        deployment.inner_sums += count;
        deployment.inner_sum_width = projection->matrices.front().outputs;
      }
    } else if (const auto* elementwise = std::get_if<layers::Elementwise>(&step)) {
      if (!elementwise->between_products)
        deployment.small_values += elementwise->values * (1 + elementwise->operands) * count;
    } else if (const auto* routed = std::get_if<layers::Routed>(&step)) {
      add_matrix(deployment.matrices, {routed->router.outputs, routed->router.inputs, count, wide_format(job)});
      add_projection(deployment.expert_matrices, routed->up);
      add_projection(deployment.expert_matrices, routed->down);
      deployment.local_experts = routed->local;
      deployment.expert_layers += count;
      deployment.expert_width = routed->width();
      deployment.routed = *routed;
    }
  }
  deployment.sublayers += layer.sublayers * count;
  deployment.small_kernels += layer.serving_kernels * count;
  deployment.cache.add_layers(layer, count, bytes_per_weight(job.kv_precision));
}

void add_model(const ServingJob& job, const Gpu& gpu, const layers::LayerStack& stack, Deployment& deployment) {
  const ServingPlan& plan = deployment.plan;
  const std::vector<layers::LayerSteps> types =
      stack.describe({deployment.attention_tensor, plan.expert, plan.tensor / plan.expert, true});
  for (int type = 0; type < stack.types(); ++type) add_layers(job, gpu, types[type], stack.count(type), deployment);
  // Of a sublayer's two inputs to products, the norm quantizes one, and the other takes a kernel of its own.
  if (bytes_per_value(job.precision) < 2) deployment.small_kernels += deployment.sublayers;
  deployment.head = {std::ceil(1.0 * job.model.vocab / deployment.attention_tensor), 1.0 * job.model.hidden, 1,
                     wide_format(job)};
}

Bytes matrix_bytes(const WeightMatrix& matrix) {
  return {matrix.outputs * matrix.inputs * matrix.count * matrix.layers * matrix.format.bytes};
}

Bytes weights_of(const ServingJob& job, const Deployment& deployment) {
  Bytes layers;
  for (const WeightMatrix& matrix : deployment.matrices) layers += matrix_bytes(matrix);
  for (const WeightMatrix& matrix : deployment.expert_matrices) {
    layers += matrix_bytes(matrix) * deployment.local_experts;
  }
  const double tables = job.model.tied_embeddings || deployment.plan.pipeline > 1 ? 1 : 2;
  return layers * (deployment.stage_share + deployment.drafting_share) + matrix_bytes(deployment.head) * tables +
         Bytes{job.model.other_parameters * 2 / deployment.attention_tensor};
}

// One layer's tensors at the token limit, and a full batch's logits in fp32.
Bytes activations_of(const ServingJob& job, const Deployment& deployment) {
  double widest = 0;
  for (const WeightMatrix& matrix : deployment.matrices) widest = std::max(widest, matrix.outputs * matrix.count);
  for (const WeightMatrix& matrix : deployment.expert_matrices) {
    // The experts' buffers take their share of every attention rank's tokens, and half as much again for an uneven one.
    const double ranks = deployment.attention_ranks;
    const double share = std::min(1.0, 1.5 / deployment.plan.expert);
    widest = std::max(widest, matrix.outputs * job.model.experts->active * ranks * share);
  }
  // The residual streams before and after a sublayer, and its input and output.
  const double narrow = 2.0 * (job.model.residual_streams + 1) * job.model.hidden;
  const double values = deployment.software.max_batch_tokens * (narrow + 1.5 * widest);
  return {values * bytes_per_activation(job.precision) + 4.0 * deployment.software.max_batch * job.model.vocab};
}

void size_cache(const Gpu& gpu, const ServingJob& job, PoolRole role, Deployment& deployment) {
  const CacheShape& cache = deployment.cache;
  const RequestLengths& lengths = deployment.lengths;
  const Bytes slot = CacheShape::slot * (deployment.stage_share + deployment.drafting_share);
  const double longest = role == PoolRole::prefill ? lengths.longest_input : lengths.longest;
  const Bytes least = slot * (cache.slots(longest + 1) + cache.page_waste());

  ServingMemory& memory = deployment.memory;
  memory = {.weights = weights_of(job, deployment), .activations = activations_of(job, deployment)};
  memory.capacity = gpu.memory;
  const Bytes taken = memory.weights + memory.activations + server_runtime_memory;
  memory.cache = gpu.memory * deployment.software.memory_utilization - taken;
  memory.fits = gpu.memory - taken >= least;
  deployment.squeezed = memory.fits && memory.cache < least;
  if (deployment.squeezed) memory.cache = gpu.memory - taken;
  if (!memory.fits) memory.cache = std::max(least, gpu.memory * imagined_cache_share);
  deployment.cache_slots = memory.cache / slot * deployment.attention_ranks;

  const double held = lengths.input + lengths.output * (deployment.software.reserves_output ? 1 : 0.5);
  const double room = deployment.cache_slots / (cache.slots(held) + cache.page_waste());
  deployment.full_batch = static_cast<int>(std::clamp<double>(room, 1, deployment.max_batch));
}

ServingSoftware usual_limits(ServingSoftware software, const Gpu& gpu) {
  const ServingSoftware usual = usual_server(software.base, gpu);
  if (software.max_batch == 0) software.max_batch = usual.max_batch;
  if (software.max_batch_tokens == 0) software.max_batch_tokens = usual.max_batch_tokens;
  if (software.memory_utilization == 0) software.memory_utilization = usual.memory_utilization;
  return software;
}

}  // namespace

RequestLengths lengths_of(const ServingJob& job) {
  if (job.load.kind != LoadKind::arrivals) {
    const double input = std::ceil(job.input_tokens * (1 + job.length_spread));
    return {1.0 * job.input_tokens, 1.0 * job.output_tokens,
            input + std::ceil(job.output_tokens * (1 + job.length_spread)), input};
  }
  RequestLengths lengths;
  const auto count = static_cast<double>(job.load.arrivals.size());
  for (const Arrival& arrival : job.load.arrivals) {
    lengths.input += arrival.input_tokens / count;
    lengths.output += arrival.output_tokens / count;
    lengths.longest = std::max(lengths.longest, 1.0 * arrival.input_tokens + arrival.output_tokens);
    lengths.longest_input = std::max(lengths.longest_input, 1.0 * arrival.input_tokens);
  }
  return lengths;
}

void check_serving_job(const ServingJob& job, const Cluster& cluster) {
  check_model(job.model);
  require_precision(cluster.node.gpu, job.precision, "workload.precision");
  if (job.model.patches) {
    refuse("workload.model", job.model.name, "a vision model generates no tokens",
           "describe it as a stage of a pipeline workload");
  }
  if (job.load.kind == LoadKind::arrivals && job.load.arrivals.empty()) {
    refuse("workload.load.arrivals", "", "there are no requests", "give at least one");
  }
}

Deployment deploy(const ServingJob& job, const ServingPlan& plan, const Cluster& cluster, PoolRole role) {
  const Gpu& gpu = cluster.node.gpu;
  Deployment deployment{.plan = plan, .software = usual_limits(job.software, gpu), .lengths = lengths_of(job)};
  if (job.speculation) deployment.drafting_share = 1.0 / job.model.layers;
  // It pays only where every rank has a good batch of its own.
  const bool heavy = job.load.kind == LoadKind::offline || job.load.concurrency >= 32.0 * plan.tensor * plan.replicas;
  const bool usual = job.software.base == "tensorrt-llm" && plan.expert > 1 && plan.expert == plan.tensor && heavy;
  const bool own_requests = plan.data_parallel_attention.value_or(usual && job.model.experts);
  deployment.plan.data_parallel_attention = own_requests;
  const layers::LayerStack stack(job.model);
  check_serving_plan(job, stack, deployment.plan, role);

  deployment.attention_ranks = own_requests ? plan.tensor : 1;
  deployment.attention_tensor = own_requests ? 1 : plan.tensor;
  deployment.stage_share = 1.0 * divide_up(job.model.layers, plan.pipeline) / job.model.layers;
  double max_batch = 1.0 * deployment.software.max_batch * deployment.lanes();
  if (job.load.kind == LoadKind::static_batch) {
    // The server is set up for the batch, whose requests step together.
    max_batch = job.load.concurrency;
    deployment.software.mixes_prefill = false;
  }
  deployment.max_batch = static_cast<int>(std::clamp(max_batch, 1.0, 1e8));
  add_model(job, gpu, stack, deployment);
  size_cache(gpu, job, role, deployment);
  return deployment;
}

std::string start_fault(const ServingJob& job, const ServingPlan& shape) {
  const Transformer& model = job.model;
  const int tensor = shape.data_parallel_attention.value_or(false) ? 1 : shape.tensor;
  const auto uneven = [&](int width, int parts, layers::Role role) {
    return parts > 1 && width % (parts * scale_group(job, role)) != 0;
  };
  for (const int heads : {model.kv_heads, model.window ? model.window->kv_heads : 0}) {
    if (model.latent_attention || heads == 0 || heads % tensor == 0 || tensor % heads == 0) continue;
    return fmt::format("its {} key-value heads are neither a multiple nor a divisor of tensor {}", heads, tensor);
  }
  if ((!model.experts || model.experts->dense_layers > 0) && uneven(model.ffn_hidden, tensor, layers::Role::mlp)) {
    return fmt::format("tensor {} does not cut the feed-forward's {} columns into equal parts with whole scales",
                       tensor, model.ffn_hidden);
  }
  if (const int parts = shape.tensor / shape.expert;
      model.experts && uneven(model.experts->ffn_hidden, parts, layers::Role::expert)) {
    return fmt::format("an expert's {} columns do not make {} equal parts with whole scales", model.experts->ffn_hidden,
                       parts);
  }
  if (model.experts && model.experts->count % shape.expert != 0) {
    return fmt::format("expert {} does not divide the {} experts, unless some are given a second copy", shape.expert,
                       model.experts->count);
  }
  return job.speculation && shape.pipeline > 1 ? "speculation does not run across pipeline stages" : "";
}

}  // namespace rackcast
