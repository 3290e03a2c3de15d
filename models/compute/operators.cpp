#include "models/compute/operators.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "sim/arithmetic.hpp"

namespace rackcast {
namespace {

struct Tile {
  double rows, columns;
  double rate;  // of the largest tile's: smaller ones reuse their operands less
};
constexpr std::array<Tile, 5> product_tiles{
    {{256, 128, 1}, {128, 256, 1}, {192, 128, 0.98}, {128, 192, 0.98}, {128, 128, 0.95}}};
constexpr double smallest_tile_side = 16;
constexpr double attention_block = 128;
// The fast products load rows in pieces of this size.
constexpr double aligned_row_bytes = 16;

// PyTorch's rotary embedding, all slices and broadcasts, moved 1.45 TB/s on the 132 multiprocessors of an H200.
constexpr DataRate strided_rate_per_multiprocessor = gigabytes_per_second(11);

// Bytes a score, outside the products: softmax (4) and dropout with its mask (5); backward, 6 and 5.
constexpr double unfused_forward_bytes = 9;
constexpr double unfused_backward_bytes = 11;

// A chunked scan reads its inputs in three kernels. It writes each chunk's state in fp32, reads it to hand it on, and
// writes and reads the result in 16 bits.
constexpr double scan_input_passes = 3;
constexpr double scan_state_bytes = 12;

Watts sustaining_power(const Gpu& gpu) {
  return gpu.sustaining_power.value > 0 ? gpu.sustaining_power : gpu.rated_power;
}

double padded(double length, double tile) { return std::ceil(length / tile) * tile; }

}  // namespace

double causal_keys(double length, double reach) {
  const double seen = std::min(length, reach);
  return seen * (1 - seen / (2 * length));
}

Operators::Operators(const Gpu& gpu, const Profile& profile)
    : gpu_(gpu),
      shares_(gpu_parameters(profile, gpu)),
      kernels_(kernel_parameters(profile)),
      power_scale_(std::min(1 / shares_.sustained_share,
                            std::pow(gpu.power / sustaining_power(gpu), kernels_.power_exponent))) {}

FlopRate Operators::burst_rate(const Product& product) const {
  const FlopRate rate = peak_rate(gpu_, product.precision) * shares_.burst_share;
  if (product.precision == Precision::fp4) return rate * shares_.narrow_share * shares_.fp4_share;
  if (product.precision != Precision::fp8) return rate;
  return rate * shares_.narrow_share * (product.block_scaled ? shares_.block_scaled_share : 1);
}

// Output values that the GPU pays for, idle multiprocessors in the last wave included, under the best tiling.
double Operators::tiled_work(const Product& product) const {
  double least = product.count * padded(product.m, smallest_tile_side) * padded(product.n, smallest_tile_side) /
                 kernels_.split_share;
  for (const Tile& tile : product_tiles) {
    const double tiles = product.count * std::ceil(product.m / tile.rows) * std::ceil(product.n / tile.columns);
    least = std::min(least, padded(tiles, gpu_.multiprocessors) * tile.rows * tile.columns / tile.rate);
  }
  return least;
}

ProductTime Operators::arithmetic(const Product& product) const {
  const double width = bytes_per_value(product.precision);
  const double outputs = product.count * product.m * product.n;
  const Flops per_output{2 * (product.k + kernels_.tile_depth * 2 / width)};
  const FlopRate burst = burst_rate(product);
  const Seconds tiled = per_output * tiled_work(product) / burst;
  // Idle multiprocessors draw little, so only real work counts against the power cap.
  FlopRate sustained = burst * shares_.sustained_share * power_scale_;
  if (product.precision == Precision::fp4 && gpu_.fp4 > gpu_.fp8 * 2 && gpu_.fp8.value > 0) {
    // Further fp4 units share the same power, and so run at a lower clock.
    sustained *= std::pow(gpu_.fp8 * 2 / gpu_.fp4, kernels_.power_exponent);
  }
  return {std::max(tiled, per_output * outputs / sustained), tiled};
}

ProductTime Operators::product(const Product& product) const {
  if (product.m * product.n * product.k * product.count <= 0) return {};
  const double width = bytes_per_value(product.precision);
  const double outputs = product.count * product.m * product.n;
  const double output_bytes = product.output_bytes > 0 ? product.output_bytes : bytes_per_activation(product.precision);
  const Bytes traffic{product.count * (product.m + product.n) * product.k * width + outputs * output_bytes};
  const Seconds memory = traffic / (memory_rate() * kernels_.product_memory_share);
  const auto overall = [&](Seconds multiplying) {
    return kernels_.product_floor + Seconds{smooth_max(multiplying.value, memory.value, kernels_.roofline_sharpness)};
  };
  const ProductTime alone = arithmetic(product);
  const Seconds fastest = overall(alone.burst);
  return {alone.sustained > alone.burst ? overall(alone.sustained) : fastest, fastest};
}

AttentionTime Operators::attention(const Attention& attention) const {
  if (attention.kernel == AttentionKernel::unfused) return unfused_attention(attention);
  const bool tuned = attention.kernel == AttentionKernel::tuned;
  const Precision format = bytes_per_value(attention.precision) < 2 ? Precision::bf16 : attention.precision;
  const FlopRate rate = peak_rate(gpu_, format) * power_scale_ *
                        (tuned ? shares_.tuned_attention_share : shares_.portable_attention_share);
  const double softmax = (tuned ? kernels_.tuned_softmax : kernels_.portable_softmax) *
                         std::lerp(1, 1 / gpu_.exponential_speed, kernels_.exponential_share);
  const double speed = attention.in_fp8 ? shares_.fp8_attention_speed : 1;

  const double rows = attention.sequences * attention.heads * attention.queries;
  // Blocks on the edge of the mask are computed whole, and so are those at a sequence's end.
  const double paid_rows =
      attention.masked ? rows : rows / attention.queries * padded(attention.queries, attention_block);
  const double paid_keys =
      attention.masked ? attention.keys + attention_block / 2 : padded(attention.keys, attention_block);
  const double tail_rows = std::min(paid_rows, kernels_.attention_tail * gpu_.multiprocessors * attention_block);
  const double scores = (paid_rows + tail_rows) * paid_keys;
  const Bytes operands{rows * 2 * (attention.qk_dim + attention.v_dim) * bytes_per_activation(format)};
  // Backward has five products to forward's two, since it computes the scores again.
  const Flops forward{scores * (2 * (attention.qk_dim + attention.v_dim) / speed + softmax)};
  const Flops backward{scores * ((6 * attention.qk_dim + 4 * attention.v_dim) / speed + 2.5 * softmax)};
  return {forward / rate + stream(operands * kernels_.attention_forward_passes, 2),
          backward / rate + stream(operands * kernels_.attention_backward_passes, 4)};
}

AttentionTime Operators::unfused_attention(const Attention& attention) const {
  const Precision format = bytes_per_value(attention.precision) < 2 ? Precision::bf16 : attention.precision;
  const double count = attention.sequences * attention.heads;
  const bool aligned = std::fmod(attention.qk_dim * bytes_per_activation(format), aligned_row_bytes) == 0;
  const auto batched = [&](double m, double n, double k) {
    return product({m, n, k, format, count}).burst * (aligned ? 1 : kernels_.misaligned_slowdown);
  };
  const double queries = attention.queries;
  const double keys = attention.keys;
  const Bytes scores{count * queries * keys * bytes_per_activation(format) / 2};
  return {batched(queries, keys, attention.qk_dim) + batched(queries, attention.v_dim, keys) +
              stream(scores * unfused_forward_bytes, 2),
          batched(queries, keys, attention.v_dim) + batched(keys, attention.v_dim, queries) +
              batched(queries, attention.qk_dim, keys) + batched(keys, attention.qk_dim, queries) +
              stream(scores * unfused_backward_bytes, 2)};
}

Seconds Operators::recurrence(const Recurrence& recurrence) const {
  const double bytes = bytes_per_activation(recurrence.precision);
  const Flops work{2 * recurrence.tokens * recurrence.multiplications / std::min(1.0, power_scale_)};
  const FlopRate matrix = std::max(gpu_.fp32, std::max(gpu_.bf16, gpu_.fp16) * shares_.portable_attention_share);
  if (recurrence.chunk == 0) {
    return stream({recurrence.tokens * (recurrence.inputs + recurrence.outputs) * bytes}) +
           work / (gpu_.fp32.value > 0 ? gpu_.fp32 : matrix);
  }
  const double traffic = (scan_input_passes * recurrence.inputs + recurrence.outputs) * bytes +
                         scan_state_bytes * recurrence.state / recurrence.chunk;
  // Its five kernels work on small tiles, so multiprocessors set their pace, and not the memory.
  return strided({recurrence.tokens * traffic * kernels_.scan_traffic}, 5) + work / matrix;
}

Seconds Operators::stream(Bytes bytes, double kernels) const {
  return bytes.value > 0 ? kernels_.stream_floor * kernels + bytes / memory_rate() : Seconds{};
}

Seconds Operators::strided(Bytes bytes, double kernels) const {
  const DataRate rate = std::min(memory_rate(), strided_rate_per_multiprocessor * gpu_.multiprocessors);
  return bytes.value > 0 ? kernels_.stream_floor * kernels + bytes / rate : Seconds{};
}

Seconds Operators::in_mix(ProductTime products, Seconds streaming, Seconds waiting) const {
  const auto unspent = [&](double draw) { return std::max(0.0, 1 - draw * (sustaining_power(gpu_) / gpu_.power)); };
  const Seconds credit = streaming * unspent(kernels_.streaming_power) + waiting * unspent(kernels_.waiting_power);
  return std::max(products.burst, products.sustained - credit);
}

}  // namespace rackcast
