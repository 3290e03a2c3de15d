#include "models/serving/iteration.hpp"

#include <bit>
#include <cmath>
#include <numeric>

#include "sim/arithmetic.hpp"
#include "sim/random.hpp"

namespace rackcast {
namespace {

using Part = IterationTime::Part;

constexpr double routing_kernels = 6;  // top-k, sort, gather, activation, scatter and sum
// Values moved for each logit: the cast to fp32, the softmax and the draw.
constexpr double sampling_passes = 6;
// Up to about so many rows, a product streams its weights without tiles.
constexpr double vector_rows = 4;

// A kernel that only reads may outrun a copy, but never the datasheet.
double datasheet_over_streaming(const Operators& operators) {
  return operators.gpu().memory_rate / operators.memory_rate();
}

}  // namespace

Seconds IterationTime::total() const { return std::accumulate(parts.begin(), parts.end(), Seconds{}); }

void IterationTime::add(const IterationTime& other, double times) {
  for (std::size_t part = 0; part < parts.size(); ++part) parts[part] += other.parts[part] * times;
}

void IterationModel::Kernels::add(const Kernels& other, double times) {
  time.add(other.time, times);
  burst_saving += other.burst_saving * times;
}

IterationModel::IterationModel(const ServingJob& job, const Deployment& deployment, const Operators& operators,
                               const ServerParameters& server, const DecodingParameters& decoding, ReplicaLinks& links,
                               bool exact)
    : job_(job),
      deployment_(deployment),
      operators_(operators),
      server_(server),
      decoding_(decoding),
      links_(links),
      exact_(exact),
      reach_seconds_(reach_seconds()),
      state_time_(state_time()),
      kernel_count_(deployment.small_kernels + deployment.expert_layers * routing_kernels) {
  for (const WeightMatrix& matrix : deployment.matrices) kernel_count_ += matrix.layers;
  for (const WeightMatrix& matrix : deployment.expert_matrices) kernel_count_ += matrix.layers;
}

Bytes IterationModel::value_bytes(double values) const { return {values * bytes_per_activation(job_.precision)}; }

// A token goes once to each rank that has any of its experts.
double IterationModel::copies_sent() const {
  const double ranks = deployment_.plan.expert;
  return ranks * (1 - std::pow(1 - 1 / ranks, job_.model.experts->active));
}

Seconds IterationModel::read_cache(Bytes bytes) const {
  return operators_.stream(bytes, 0) / std::min(server_.cache_read_share, datasheet_over_streaming(operators_));
}

// Attention for a new token reads each entry once, and multiplies it with every head that shares it.
ByReach IterationModel::reach_seconds() const {
  constexpr double many = 1 << 20;
  ByReach seconds;
  for (const CacheReader& reader : deployment_.cache.readers) {
    const CacheReader::Kernel& kernel = reader.kernel;
    const Seconds reading = read_cache({(kernel.entry_bytes + kernel.score_bytes) * many});
    const Attention shape{
        many,          kernel.heads, 1, many, kernel.decoding_qk_dim, kernel.decoding_v_dim, AttentionKernel::tuned,
        job_.precision};
    const Seconds arithmetic = operators_.attention(shape).forward / many;
    seconds +=
        reader.entries * (smooth_max(reading.value, arithmetic.value, operators_.kernels().roofline_sharpness) / many);
  }
  return seconds;
}

// A new token reads its request's recurrent state, and writes it back.
Seconds IterationModel::state_time() const {
  Bytes state;
  for (const auto& [scan, count] : deployment_.cache.scans) state += Bytes{scan.served_bytes() * count};
  return state.value > 0 ? read_cache(state * 2) : Seconds{};
}

Seconds IterationModel::prompt_attention(double tokens, const ByReach& pairs, double share) const {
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
    sum += operators_.attention(shape).forward * reader.layers;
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

void IterationModel::add_product(Kernels& sum, const WeightMatrix& matrix, double rows, double speed) const {
  const bool narrow = bytes_per_value(matrix.precision) < 2;
  const double rate =
      speed * (narrow ? server_.product_speed : 1) * (matrix.precision == Precision::fp4 ? decoding_.fp4_speed : 1);
  const double weights = matrix.outputs * matrix.inputs * matrix.count;
  const double scales = bytes_per_weight(matrix.precision) / bytes_per_value(matrix.precision);
  const double vector_speed = 1 + decoding_.vector_gain * vector_rows / (vector_rows + rows - 1);
  const ProductTime product = operators_.product({rows, matrix.outputs, matrix.inputs, matrix.precision, matrix.count});

  // How far the reading of the weights, rather than the arithmetic, sets its time: 0 to 1.
  const Seconds reading = Bytes{weights * bytes_per_weight(matrix.precision)} / operators_.memory_rate();
  const Seconds arithmetic = Flops{2 * rows * weights} / peak_rate(operators_.gpu(), matrix.precision);
  const double read_share = 1 / (1 + std::pow(arithmetic / reading, operators_.kernels().roofline_sharpness));
  const double read_speed = std::min(server_.weight_read_share * vector_speed,
                                     datasheet_over_streaming(operators_) / operators_.kernels().product_memory_share);
  const double read_scale = read_share * scales / read_speed * matrix.layers;
  const double matrix_scale = (1 - read_share) / rate * matrix.layers;
  sum.time.parts[Part::weight_reads] += product.sustained * read_scale;
  sum.time.parts[Part::matrix] += product.sustained * matrix_scale;
  sum.time.parts[Part::host] += server_.kernel_gap * matrix.layers;
  sum.burst_saving += (product.sustained - product.burst) * (read_scale + matrix_scale);
}

void IterationModel::add_streams(Kernels& sum, double values, double kernels, double layer_count) const {
  const Bytes traffic{values * bytes_per_activation(job_.precision) * server_.elementwise_traffic};
  sum.time.parts[Part::elementwise] += operators_.stream(traffic, kernels) * layer_count;
  sum.time.parts[Part::host] += server_.kernel_gap * kernels * layer_count;
}

IterationModel::Kernels IterationModel::time_layers(double tokens) {
  const Transformer& model = job_.model;
  Kernels sum;
  // Each product's output is read once more and each input written once; the residual stream adds two passes a
  // sublayer.
  double values = 2.0 * model.hidden * deployment_.sublayers + deployment_.small_values;
  for (const WeightMatrix& matrix : deployment_.matrices) {
    add_product(sum, matrix, tokens);
    values += (matrix.outputs + matrix.inputs) * matrix.count * matrix.layers;
  }
  add_streams(sum, values * tokens, deployment_.small_kernels, 1);
  const Bytes buffer = token_bytes() * tokens;
  if (deployment_.attention_tensor > 1) {
    sum.time.parts[Part::tensor_parallel] = deployment_.sublayers * links_.time(ReplicaLinks::reduce, buffer);
    if (deployment_.inner_sums > 0) {
      sum.time.parts[Part::tensor_parallel] +=
          deployment_.inner_sums * links_.time(ReplicaLinks::reduce, value_bytes(deployment_.inner_sum_width * tokens));
    }
  }
  // Ranks that hold the same activations send a slice each, and the next stage gathers them.
  if (const int sends = deployment_.plan.pipeline - 1; sends > 0) {
    const Bytes streams = buffer * model.residual_streams;
    const Seconds gather = deployment_.attention_tensor > 1 ? links_.time(ReplicaLinks::gather, streams) : Seconds{};
    const Seconds send = links_.time(ReplicaLinks::stage_send, streams / deployment_.attention_tensor);
    sum.time.parts[Part::pipeline_sends] = sends * (send + gather);
  }
  return sum;
}

// The routed experts of the busiest rank, for `tokens` of the whole tensor group.
IterationModel::Kernels IterationModel::time_experts(double tokens) {
  const Transformer& model = job_.model;
  const double local = deployment_.local_experts;
  const double chance = 1.0 * model.experts->active / model.experts->count;
  const double evenness = decoding_.routing_evenness;
  const double unlucky = expected_largest(deployment_.plan.expert);

  // An expert's popularity is a gamma draw, so the count of its tokens is negative binomial.
  const double missed =
      chance >= 1 ? 0 : (1 - chance) * std::pow(1 - (tokens - 1) * std::log1p(-chance) / evenness, -evenness);
  const double touched = std::min(local, local * (1 - missed) + unlucky * std::sqrt(local * missed * (1 - missed)));
  const double mean_visits = tokens * chance * local;
  const double spread = std::sqrt(mean_visits * (1 - chance) * (1 + tokens * chance * (1 - chance) / evenness));
  const double visits = std::clamp(mean_visits + unlucky * spread, touched, std::max(touched, tokens * local));

  Kernels sum;
  double values = 0;
  for (WeightMatrix matrix : deployment_.expert_matrices) {
    matrix.count = touched;
    add_product(sum, matrix, visits / touched + decoding_.expert_padding, server_.grouped_speed);
    values += matrix.outputs + matrix.inputs;
  }
  add_streams(sum, (values + deployment_.expert_width) * visits, routing_kernels, deployment_.expert_layers);
  if (deployment_.attention_ranks > 1) {
    const Bytes buffer =
        value_bytes(deployment_.expert_width) * std::ceil(tokens / deployment_.attention_ranks) * copies_sent();
    sum.time.parts[Part::expert_parallel] =
        2.0 * deployment_.expert_layers * links_.time(ReplicaLinks::exchange, buffer);
  }
  return sum;
}

IterationModel::Kernels IterationModel::time_head(double tokens) {
  Kernels sum;
  add_product(sum, deployment_.head, tokens);
  add_streams(sum, tokens * job_.model.vocab * sampling_passes, sampling_passes, 1);
  if (deployment_.attention_tensor > 1) {
    sum.time.parts[Part::tensor_parallel] = links_.time(ReplicaLinks::gather, {2 * tokens * job_.model.vocab});
  }
  return sum;
}

IterationModel::Kernels IterationModel::time_piece(Piece piece, double tokens) {
  if (piece == dense_parts) return time_layers(tokens);
  return piece == experts ? time_experts(tokens) : time_head(tokens);
}

void IterationModel::add_piece(Kernels& sum, Piece piece, double tokens) {
  if (tokens <= 0) return;
  const auto count = static_cast<std::uint64_t>(std::ceil(tokens - 1e-9));
  if (exact_) return sum.add(time_piece(piece, static_cast<double>(count)), 1);
  // The sizes are the numbers with four significant bits.
  const auto shift = static_cast<unsigned>(std::max<int>(0, static_cast<int>(std::bit_width(count)) - 4));
  const std::uint64_t lower = count >> shift;
  const double above = static_cast<double>(count - (lower << shift)) / static_cast<double>(1ULL << shift);
  auto& table = tables_[piece];
  const auto add_size = [&](std::uint64_t leading, double weight) {
    const std::size_t index = 8ULL * shift + leading;
    if (table.size() <= index) table.resize(index + 1);
    if (!table[index]) table[index] = time_piece(piece, static_cast<double>(leading << shift));
    sum.add(*table[index], weight);
  };
  add_size(lower, 1 - above);
  if (above > 0) add_size(lower + 1, above);
}

// Requests are dealt to the pipeline's micro-batches and to the attention ranks. A prompt's chunk is never split.
IterationModel::Pass IterationModel::time_pass(const IterationWork& work, double batches) {
  const double lanes = batches * deployment_.attention_ranks;
  const double decoding = std::ceil(work.decoding / lanes);
  const double prompt_share = work.prompts > 0 ? 1 / std::min(lanes, work.prompts) : 0;
  const double prompt_tokens = work.prompt_tokens * prompt_share;

  Kernels sum;
  add_piece(sum, dense_parts, decoding + prompt_tokens);
  if (!deployment_.expert_matrices.empty()) {
    add_piece(sum, experts, work.decoding / batches + work.prompt_tokens / std::clamp(work.prompts, 1.0, batches));
  }
  const Seconds before_head = sum.time.total();
  add_piece(sum, head, work.sampled() / lanes);
  const Seconds head_time = sum.time.total() - before_head;
  auto& parts = sum.time.parts;
  if (decoding > 0)
    parts[Part::cache_reads] = (Seconds{reach_seconds_.dot(work.cached) / work.decoding} + state_time_) * decoding;
  if (work.prompts > 0) {
    parts[Part::attention] =
        prompt_attention(prompt_tokens, work.prompt_pairs, prompt_share) + prompt_scans(prompt_tokens);
    parts[Part::host] += std::max(Seconds{}, server_.launch_time * kernel_count_ - sum.time.total());
  }
  // A static batch is stepped by its caller, so the host and the GPU take turns.
  const double exposed = job_.load.kind == LoadKind::static_batch ? 1 : decoding_.exposed_host_share;
  parts[Part::host] += exposed * (server_.iteration_time + server_.request_time * work.sampled() / lanes);

  if (const Seconds products = parts[Part::matrix] + parts[Part::weight_reads]; sum.burst_saving.value > 0) {
    const Seconds streaming = parts[Part::cache_reads] + parts[Part::elementwise];
    const Seconds waiting = parts[Part::host] + parts[Part::tensor_parallel] + parts[Part::expert_parallel];
    const double scale = operators_.in_mix({products, products - sum.burst_saving}, streaming, waiting) / products;
    parts[Part::matrix] *= scale;
    parts[Part::weight_reads] *= scale;
  }
  return {sum.time, (sum.time.total() - head_time) * deployment_.stage_share + head_time};
}

IterationTime IterationModel::time(const IterationWork& work) {
  const double stages = deployment_.plan.pipeline;
  const double batches = std::min(stages, work.decoding + work.prompts);
  const Pass longest = time_pass(work, batches);
  if (stages == 1) return longest.time;

  // A round ends when its longest micro-batch has passed every stage, and every micro-batch the slowest stage. So those
  // without a prompt wait behind those with one.
  const double light = work.prompts > 0 ? std::max(0.0, batches - work.prompts) : 0;
  IterationTime round;
  round.add(longest.time, (batches - light) / stages);
  Seconds slowest_stage = (batches - light) * longest.slowest_stage;
  if (light > 0) {
    const Pass decoding = time_pass({work.decoding, work.cached}, batches);
    round.add(decoding.time, light / stages);
    slowest_stage += light * decoding.slowest_stage;
  }
  round.parts[Part::pipeline_bubble] =
      std::max(Seconds{}, std::max(longest.time.total(), slowest_stage) - round.total());
  return round;
}

ReplicaLinks::Moved IterationModel::moved(double tokens, double sampled) const {
  const Transformer& model = job_.model;
  const double stages = deployment_.plan.pipeline;
  ReplicaLinks::Moved moved{};
  if (deployment_.attention_tensor > 1) {
    moved[ReplicaLinks::reduce] =
        value_bytes(model.hidden * deployment_.sublayers + deployment_.inner_sum_width * deployment_.inner_sums) *
        tokens / stages;
    moved[ReplicaLinks::gather] = {2 * sampled * model.vocab};
  }
  if (deployment_.attention_ranks > 1) {
    moved[ReplicaLinks::exchange] = value_bytes(deployment_.expert_width) * tokens / deployment_.attention_ranks *
                                    copies_sent() * 2 * deployment_.expert_layers / stages;
  }
  if (stages > 1)
    moved[ReplicaLinks::stage_send] = token_bytes() * model.residual_streams * tokens / deployment_.plan.tensor;
  return moved;
}

}  // namespace rackcast
