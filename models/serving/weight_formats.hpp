#pragma once

#include "models/layers/steps.hpp"
#include "models/serving/job.hpp"

namespace rackcast {

// How a matrix is kept, and multiplied.
struct MatrixFormat {
  Precision precision = Precision::bf16;  // of the arithmetic
  double bytes = 2;                       // of a weight, with its share of the scales
  bool block_scaled = false;              // fp8 with a scale for each block, which takes kernels of its own

  friend bool operator==(const MatrixFormat&, const MatrixFormat&) = default;
};

// With the scale factors that narrow formats keep for each block of values.
double bytes_per_weight(Precision precision);
// The format of most of the checkpoint's weights.
WeightFormat main_format(const Transformer& model);
// Weights in a format that the GPU cannot multiply are widened to 16 bits as they are read.
Precision arithmetic_for(WeightFormat format, const Gpu& gpu);

MatrixFormat matrix_format(const ServingJob& job, layers::Role role, const Gpu& gpu);
// Of the embedding, the head and the routers, which quantized models keep in 16 bits.
MatrixFormat wide_format(const ServingJob& job);
// Weights of a row that must stay on one GPU because they share a scale.
int scale_group(const ServingJob& job, layers::Role role);

}  // namespace rackcast
