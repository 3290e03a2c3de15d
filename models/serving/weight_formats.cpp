#include "models/serving/weight_formats.hpp"

namespace rackcast {
namespace {

// AWQ's and GPTQ's usual.
constexpr int usual_integer_group = 128;

struct Stored {
  WeightFormat format;
  int group;
};

std::optional<Stored> stored_as(const ServingJob& job, layers::Role role) {
  if (job.weights == WeightSource::int4) return Stored{WeightFormat::int4, usual_integer_group};
  if (job.weights != WeightSource::as_stored || !job.model.quantization) return std::nullopt;
  const Quantization& stored = *job.model.quantization;
  if (role == layers::Role::expert) return Stored{stored.experts, stored.group};
  return Stored{role == layers::Role::mlp ? stored.feed_forward : stored.attention, stored.group};
}

double stored_bytes(Stored stored) {
  const double scales = stored.group > 0 ? 1.0 / stored.group : 0;
  switch (stored.format) {
    case WeightFormat::bf16:
      return 2;
    case WeightFormat::fp8:
      return 1;
    case WeightFormat::int8:
      return 1 + 3 * scales;  // a 16-bit scale and a zero point
    case WeightFormat::int4:
      return 0.5 + 2.5 * scales;
    case WeightFormat::mxfp4:
      return 0.5 + 1.0 / 32;
    default:
      return bytes_per_weight(Precision::fp4);
  }
}

}  // namespace

double bytes_per_weight(Precision precision) {
  // NVFP4 keeps a one-byte scale for every 16 values.
  return bytes_per_value(precision) + (precision == Precision::fp4 ? 1.0 / 16 : 0);
}

WeightFormat main_format(const Transformer& model) {
  if (!model.quantization) return WeightFormat::bf16;
  return model.experts ? model.quantization->experts : model.quantization->feed_forward;
}

Precision arithmetic_for(WeightFormat format, const Gpu& gpu) {
  const bool has_fp4 = gpu.fp4.value > 0;
  if (format == WeightFormat::fp4 && has_fp4) return Precision::fp4;
  // Servers pair MXFP4 weights with 8-bit activations.
  if (format == WeightFormat::mxfp4 && has_fp4) return Precision::fp8;
  if (format == WeightFormat::fp8 && gpu.fp8.value > 0) return Precision::fp8;
  return gpu.bf16.value > 0 ? Precision::bf16 : Precision::fp16;
}

MatrixFormat wide_format(const ServingJob& job) {
  const Precision precision = bytes_per_value(job.precision) < 2 ? Precision::bf16 : job.precision;
  return {precision, bytes_per_weight(precision)};
}

MatrixFormat matrix_format(const ServingJob& job, layers::Role role, const Gpu& gpu) {
  if (role == layers::Role::router) return wide_format(job);
  if (const std::optional<Stored> stored = stored_as(job, role)) {
    const Precision precision = arithmetic_for(stored->format, gpu);
    const bool in_blocks = stored->format == WeightFormat::fp8 && precision == Precision::fp8 && stored->group > 0;
    return {precision, stored_bytes(*stored), in_blocks};
  }
  // The published 4-bit checkpoints leave latent attention's small projections as they were.
  const bool latent = role == layers::Role::latent_down || role == layers::Role::latent_up;
  if (latent && job.precision == Precision::fp4) return wide_format(job);
  return {job.precision, bytes_per_weight(job.precision)};
}

int scale_group(const ServingJob& job, layers::Role role) {
  const std::optional<Stored> stored = stored_as(job, role);
  if (!stored) return 1;
  const bool grouped = stored->format == WeightFormat::fp8 || stored->format == WeightFormat::int8 ||
                       stored->format == WeightFormat::int4;
  return grouped ? std::max(1, stored->group) : 1;
}

}  // namespace rackcast
