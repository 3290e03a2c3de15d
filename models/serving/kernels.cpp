// The kernels and collectives of an iteration, timed from their shapes.

#include <cmath>

#include "models/serving/iteration.hpp"
#include "sim/arithmetic.hpp"
#include "sim/random.hpp"

namespace rackcast {
namespace {

// Values moved for each logit: the cast to fp32, the softmax and the draw.
constexpr double sampling_passes = 6;
// Up to about so many rows, a product streams its weights without tiles.
constexpr double vector_rows = 4;
// Servers balance their experts over groups wider than this.
constexpr int widest_unbalanced_group = 8;

// The experts of the rank that has the most to do.
struct ExpertLoad {
  double touched;    // whose weights are read
  double visits;     // of a token to an expert
  double imbalance;  // its visits, of a mean rank's
};

ExpertLoad busiest_experts(const Deployment& deployment, const DecodingParameters& decoding, double tokens) {
  const int ranks = deployment.plan.expert;
  const double local = 1.0 * deployment.routed.count / ranks;
  const double chance = 1.0 * deployment.routed.active / deployment.routed.count;
  const double evenness = decoding.routing_evenness;
  const double unlucky = expected_largest(ranks);

  // An expert's popularity is a gamma draw, so the count of its tokens is negative binomial.
  const double missed =
      chance >= 1 ? 0 : (1 - chance) * std::pow(1 - (tokens - 1) * std::log1p(-chance) / evenness, -evenness);
  const double touched = std::min<double>(deployment.local_experts,
                                          local * (1 - missed) + unlucky * std::sqrt(local * missed * (1 - missed)));
  const double mean = tokens * chance * local;
  const double skew = ranks > widest_unbalanced_group ? decoding.balanced_skew : decoding.load_skew;
  const double spread = std::sqrt(mean * (1 - chance) * (1 + tokens * chance * (1 - chance) * skew * skew));
  const double visits = std::clamp(mean + unlucky * spread, touched, std::max(touched, tokens * local));
  return {touched, visits, visits / mean};
}

}  // namespace

Bytes IterationModel::value_bytes(double values) const { return {values * bytes_per_activation(job_.precision)}; }

// A token travels to its experts in the format of their products, and comes back in 16 bits.
Bytes IterationModel::dispatched_bytes() const {
  return {deployment_.expert_width * bytes_per_weight(deployment_.expert_matrices.front().format.precision)};
}

// A kernel that only reads may outrun a copy, but never the datasheet.
Seconds IterationModel::read_cache(Bytes bytes, double share) const {
  return bytes / std::min(operators_.memory_rate() * share, operators_.gpu().memory_rate);
}

// Attention for a new token reads each entry once, and multiplies it with every head and draft that shares it.
ByReach IterationModel::reach_seconds(int drafts) const {
  constexpr double many = 1 << 20;
  ByReach seconds;
  for (const CacheReader& reader : deployment_.cache.readers) {
    const CacheReader::Kernel& kernel = reader.kernel;
    const bool latent = job_.model.latent_attention && kernel.decoding_v_dim > 0;
    const Seconds reading = read_cache({(kernel.entry_bytes + kernel.score_bytes * (1 + drafts)) * many},
                                       latent ? server_.latent_read_share : server_.cache_read_share);
    const Attention shape{many,
                          kernel.heads * (1 + drafts),
                          1,
                          many,
                          kernel.decoding_qk_dim,
                          kernel.decoding_v_dim,
                          AttentionKernel::tuned,
                          job_.precision,
                          bytes_per_value(job_.kv_precision) < 2};
    const Seconds arithmetic = operators_.attention(shape).forward / (many * (latent ? server_.latent_speed : 1));
    seconds +=
        reader.entries * (smooth_max(reading.value, arithmetic.value, operators_.kernels().roofline_sharpness) / many);
  }
  return seconds;
}

// A new token reads its request's recurrent state, and writes it back.
Seconds IterationModel::state_time() const {
  Bytes state;
  for (const auto& [scan, count] : deployment_.cache.scans) state += Bytes{scan.served_bytes() * count};
  return read_cache(state * 2, server_.cache_read_share);
}

Seconds IterationModel::prompt_attention(double tokens, const ByReach& pairs, double share) const {
  const double speed = bytes_per_value(job_.kv_precision) < 2 ? server_.prompt_attention_speed : 1;
  Seconds sum;
  for (const CacheReader& reader : deployment_.cache.readers) {
    const CacheReader::Kernel& kernel = reader.kernel;
    const double scores = reader.entries.dot(pairs) * share;
    const Attention shape{1,
                          kernel.heads,
                          tokens,
                          scores / (tokens * reader.layers),
                          kernel.qk_dim,
                          kernel.v_dim,
                          AttentionKernel::tuned,
                          job_.precision};
    sum += operators_.attention(shape).forward * (reader.layers / speed);
    if (kernel.score_bytes > 0) sum += operators_.stream({scores * kernel.score_bytes}, 0);
  }
  return sum;
}

// A scan without chunks keeps its state on the chip, and works on single values in 32 bits.
Seconds IterationModel::prompt_scans(double tokens) const {
  Seconds sum;
  for (const auto& [scan, count] : deployment_.cache.scans) {
    sum += operators_.recurrence(
               {tokens, scan.multiplications, scan.inputs, scan.outputs, scan.state, scan.chunk, job_.precision}) *
           count;
  }
  return sum;
}

// Reading and multiplying each have their own speed, and the slower sets the time. So neither a faster memory nor
// faster arithmetic can lengthen it.
void IterationModel::add_product(Kernels& sum, const WeightMatrix& matrix, const Product& product,
                                 double read_speed) const {
  const MatrixFormat& format = matrix.format;
  const KernelParameters& kernels = operators_.kernels();
  const double speed = (format.bytes < 2 ? server_.product_speed : 1) *
                       (format.precision == Precision::fp4 ? decoding_.fp4_speed : 1) *
                       (format.block_scaled ? server_.block_scaled_speed : 1);
  const ProductTime arithmetic = operators_.arithmetic(product) * (1 / speed);

  const Bytes weights{matrix.outputs * matrix.inputs * matrix.count * format.bytes};
  const Bytes rows{
      product.count * product.m *
      (product.k * bytes_per_value(format.precision) + product.n * bytes_per_activation(format.precision))};
  const Seconds reading =
      read_cache(weights, kernels.product_memory_share * read_speed) + read_cache(rows, kernels.product_memory_share);
  const double sharpness = kernels.roofline_sharpness;
  const Seconds sustained{smooth_max(arithmetic.sustained.value, reading.value, sharpness)};
  const Seconds burst{smooth_max(arithmetic.burst.value, reading.value, sharpness)};

  const double read_share = std::pow(reading / sustained, sharpness);
  const Seconds time = (kernels.product_floor + sustained) * matrix.layers;
  sum.time.parts[IterationTime::weight_reads] += time * read_share;
  sum.time.parts[IterationTime::matrix] += time * (1 - read_share);
  sum.time.parts[IterationTime::host] += server_.kernel_gap * matrix.layers;
  if (format.block_scaled) sum.time.parts[IterationTime::elementwise] += server_.scaling_time * matrix.layers;
  sum.burst_saving += (sustained - burst) * matrix.layers;
}

void IterationModel::add_dense_product(Kernels& sum, const WeightMatrix& matrix, double rows) const {
  const double vector_speed = 1 + decoding_.vector_gain * vector_rows / (vector_rows + rows - 1);
  add_product(sum, matrix, {rows, matrix.outputs, matrix.inputs, matrix.format.precision, matrix.count},
              server_.weight_read_share * vector_speed);
}

void IterationModel::add_streams(Kernels& sum, double values, double kernels, double layer_count) const {
  const Bytes traffic{values * bytes_per_activation(job_.precision) * server_.elementwise_traffic};
  sum.time.parts[IterationTime::elementwise] += operators_.stream(traffic, kernels) * layer_count;
  sum.time.parts[IterationTime::host] += server_.kernel_gap * kernels * layer_count;
}

IterationModel::Kernels IterationModel::time_layers(double tokens) {
  const Transformer& model = job_.model;
  Kernels sum;
  // Each product's output is read once more and each input written once; the residual stream adds two passes a
  // sublayer.
  double values = 2.0 * model.hidden * deployment_.sublayers + deployment_.small_values;
  for (const WeightMatrix& matrix : deployment_.matrices) {
    add_dense_product(sum, matrix, tokens);
    values += (matrix.outputs + matrix.inputs) * matrix.count * matrix.layers;
  }
  add_streams(sum, values * tokens, deployment_.small_kernels, 1);
  const Bytes buffer = token_bytes() * tokens;
  if (deployment_.attention_tensor > 1) {
    sum.time.parts[IterationTime::tensor_parallel] = deployment_.sublayers * links_.time(ReplicaLinks::reduce, buffer);
    if (deployment_.inner_sums > 0) {
      sum.time.parts[IterationTime::tensor_parallel] +=
          deployment_.inner_sums * links_.time(ReplicaLinks::reduce, value_bytes(deployment_.inner_sum_width * tokens));
    }
  }
  // Ranks that hold the same activations send a slice each, and the next stage gathers them.
  if (const int sends = deployment_.plan.pipeline - 1; sends > 0) {
    const Bytes streams = buffer * model.residual_streams;
    const Seconds gather = deployment_.attention_tensor > 1 ? links_.time(ReplicaLinks::gather, streams) : Seconds{};
    const Seconds send = links_.time(ReplicaLinks::stage_send, streams / deployment_.attention_tensor);
    sum.time.parts[IterationTime::pipeline_sends] = sends * (send + gather);
  }
  return sum;
}

// The routed experts of the busiest rank, for `tokens` of the whole tensor group.
IterationModel::Kernels IterationModel::time_experts(double tokens) {
  const ExpertLoad load = busiest_experts(deployment_, decoding_, tokens);
  // Each expert's rows are padded to whole tiles, and kernels take smaller tiles for fewer rows.
  const double padding = -decoding_.expert_padding * std::expm1(-load.visits / load.touched / decoding_.expert_padding);
  const double rows = load.visits + load.touched * padding;

  Kernels sum;
  double values = deployment_.expert_width;
  for (WeightMatrix matrix : deployment_.expert_matrices) {
    matrix.count = load.touched;
    add_product(sum, matrix, {rows, matrix.outputs, matrix.inputs, matrix.format.precision}, server_.expert_read_share);
    values += matrix.outputs + matrix.inputs;
  }
  auto& parts = sum.time.parts;
  const double layer_count = deployment_.expert_layers;
  parts[IterationTime::elementwise] =
      (server_.routing_time + operators_.stream(value_bytes(values * load.visits * server_.expert_traffic), 0)) *
      layer_count;
  if (deployment_.attention_ranks > 1) {
    const bool gathered = deployment_.plan.expert < deployment_.plan.tensor;
    const double sent = tokens / deployment_.attention_ranks * (gathered ? 1 : load.imbalance);
    parts[IterationTime::expert_parallel] = (links_.dispatch_time(dispatched_bytes() * sent) +
                                             links_.dispatch_time(value_bytes(deployment_.expert_width) * sent)) *
                                            layer_count;
  }
  return sum;
}

IterationModel::Kernels IterationModel::time_head(double tokens) {
  Kernels sum;
  add_dense_product(sum, deployment_.head, tokens);
  add_streams(sum, tokens * job_.model.vocab * sampling_passes, sampling_passes, 1);
  if (deployment_.attention_tensor > 1) {
    sum.time.parts[IterationTime::tensor_parallel] = links_.time(ReplicaLinks::gather, {2 * tokens * job_.model.vocab});
  }
  return sum;
}

}  // namespace rackcast
