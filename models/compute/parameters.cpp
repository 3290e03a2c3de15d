#include "models/compute/parameters.hpp"

#include "models/parameter_table.hpp"

namespace rackcast {
namespace {

const ParameterTable<GpuParameters>& gpu_table() {
  using P = GpuParameters;
  // The burst priors follow the best products in Stas Bekman's "Machine Learning Engineering"; the rest are estimates.
  static const ParameterTable<P> table{
      {{&P::burst_share,
        "burst_share",
        "share",
        {0.3, 1, 0.025},
        "matrix rate with power to spare, of the datasheet's"},
       {&P::sustained_share,
        "sustained_share",
        "share",
        {0.5, 1, 0.08},
        "matrix rate at the power cap, of the burst rate"},
       {&P::narrow_share,
        "narrow_share",
        "share",
        {0.5, 1.15, 0.08},
        "what fp8 and fp4 reach of their datasheet rate, relative to bf16"},
       {&P::memory_share, "memory_share", "share", {0.5, 1, 0.05}, "streaming rate, of the datasheet's memory rate"},
       {&P::tuned_attention_share,
        "tuned_attention_share",
        "share",
        {0.1, 1, 0.15},
        "matrix rate inside the vendor's attention kernel, of the bf16 rate"},
       {&P::portable_attention_share,
        "portable_attention_share",
        "share",
        {0.05, 1, 0.15},
        "matrix rate inside FlashAttention-2, of the bf16 rate"},
       {&P::scale_up_share, "scale_up_share", "share", {0.4, 1, 0.1}, "payload of a scale-up link, of its line rate"},
       {&P::switch_reduction_share,
        "switch_reduction_share",
        "share",
        {0.3, 1, 0.15},
        "rate of reduction in the NVSwitch, of the link's payload rate"},
       {&P::hop_latency, "hop_latency", {0.2, 8, 0.4}, "one low-latency step between two GPUs of a domain"}},
      {{"gpu.volta", {0.82, 0.92, 0, 0.90, 0.45, 0.40, 0.85, 0, microseconds(1.2)}},
       {"gpu.ampere", {0.88, 0.92, 0, 0.88, 0.78, 0.74, 0.78, 0, microseconds(1)}},
       {"gpu.ada", {0.80, 0.80, 0.9, 0.88, 0.62, 0.60, 0.80, 0, microseconds(1)}},
       {"gpu.hopper", {0.82, 0.86, 0.9, 0.90, 0.80, 0.38, 0.80, 0.85, microseconds(0.8)}},
       {"gpu.blackwell", {0.79, 0.86, 0.92, 0.86, 0.70, 0.20, 0.77, 0.75, microseconds(1.2)}},
       {"gpu.cdna3", {0.56, 0.90, 0.95, 0.78, 0.42, 0.25, 0.72, 0, microseconds(2)}},
       {"gpu.cdna4", {0.64, 0.88, 0.95, 0.78, 0.48, 0.25, 0.72, 0, microseconds(2)}},
       {"gpu.cpu", {0.70, 0.90, 0, 0.80, 0.45, 0.45, 0.70, 0, microseconds(1)}}}};
  return table;
}

const ParameterTable<KernelParameters>& kernel_table() {
  using P = KernelParameters;
  static const ParameterTable<P> table{
      {{&P::stream_floor, "stream_floor", {0.5, 10, 0.4}, "the shortest element-wise kernel"},
       {&P::product_floor, "product_floor", {0.5, 12, 0.4}, "the shortest matrix product"},
       {&P::roofline_sharpness,
        "roofline_sharpness",
        "exponent",
        {1.2, 12, 0.4},
        "how well a product hides its memory traffic behind its arithmetic"},
       {&P::tile_depth, "tile_depth", "values", {5, 600, 0.7}, "starting and storing a tile, as extra inner length"},
       {&P::split_share,
        "split_share",
        "share",
        {0.3, 1, 0.2},
        "rate of a product split along its inner dimension, of the tiled rate"},
       {&P::product_memory_share,
        "product_memory_share",
        "share",
        {0.6, 1.1, 0.08},
        "a product's memory rate, of the streaming rate"},
       {&P::tuned_softmax,
        "tuned_softmax",
        "FLOP",
        {10, 800, 0.6},
        "softmax's time for one score in the vendor's kernel, as matrix work"},
       {&P::portable_softmax, "portable_softmax", "FLOP", {5, 800, 0.6}, "the same in FlashAttention-2"},
       {&P::attention_forward_passes,
        "attention_forward_passes",
        "passes",
        {0.05, 4, 0.7},
        "traffic over queries, keys, values and output that forward attention does not hide"},
       {&P::attention_backward_passes, "attention_backward_passes", "passes", {0.3, 12, 0.7}, "the same backward"},
       {&P::attention_tail,
        "attention_tail",
        "waves",
        {0.05, 2, 0.3},
        "idle multiprocessors at the end of an attention kernel"},
       {&P::power_exponent,
        "power_exponent",
        "exponent",
        {0.2, 1.2, 0.1},
        "how the sustained rate follows a lower power cap"},
       {&P::streaming_power,
        "streaming_power",
        "share",
        {0.4, 1, 0.03},
        "draw of memory-bound kernels, of the rated power"},
       {&P::waiting_power,
        "waiting_power",
        "share",
        {0.15, 1, 0.3},
        "draw while waiting for a collective or the host, of the rated power"},
       {&P::speed_spread,
        "speed_spread",
        "share",
        {0.002, 0.1, 0.4},
        "standard deviation of the pace of healthy GPUs, from chips, cooling and jitter"},
       {&P::overlap_slowdown,
        "overlap_slowdown",
        "share",
        {0.03, 0.6, 0.3},
        "how much longer kernels take beside a collective"},
       {&P::misaligned_slowdown,
        "misaligned_slowdown",
        "multiple",
        {1, 8, 0.4},
        "time of unfused attention's products where a head is no multiple of 16 bytes"}},
      {{"kernels",
        {microseconds(1.6), microseconds(3), 3, 80, 0.75, 0.95, 200, 50, 0.6, 3.5, 0.5, 0.5, 0.7, 0.4, 0.03, 0.2,
         2.5}}}};
  return table;
}

}  // namespace

GpuParameters gpu_parameters(const Profile& profile, const Gpu& gpu) {
  return gpu_table().resolve(profile, "gpu." + gpu.architecture);
}

KernelParameters kernel_parameters(const Profile& profile) { return kernel_table().resolve(profile, "kernels"); }

void list_compute_parameters(std::vector<Parameter>& parameters) {
  kernel_table().list(parameters);
  gpu_table().list(parameters);
}

}  // namespace rackcast
