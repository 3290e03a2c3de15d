#pragma once

#include "models/compute/parameters.hpp"
#include "models/compute/precision.hpp"

namespace rackcast {

// `count` products of an m x k and a k x n matrix, in one kernel.
struct Product {
  double m = 0, n = 0, k = 0;
  Precision precision = Precision::bf16;
  double count = 1;
  double output_bytes = 0;  // moved for each output value; 0 for an ordinary write
  bool block_scaled = false;
};

// A power-capped GPU runs products at its burst rate only while other work leaves power unspent.
struct ProductTime {
  Seconds sustained;
  Seconds burst;

  friend ProductTime operator+(ProductTime a, ProductTime b) { return {a.sustained + b.sustained, a.burst + b.burst}; }
  friend ProductTime operator*(ProductTime a, double count) { return {a.sustained * count, a.burst * count}; }
};

enum class AttentionKernel {
  tuned,     // the vendor's: cuDNN, FlashAttention-3, AITER
  portable,  // FlashAttention-2
  unfused,   // scores written to memory, with softmax and dropout as kernels of their own
};

struct Attention {
  double sequences = 1;
  double heads = 0;
  double queries = 0;  // of each sequence
  double keys = 0;     // that a mean query attends to, after masking
  double qk_dim = 0, v_dim = 0;
  AttentionKernel kernel = AttentionKernel::tuned;
  Precision precision = Precision::bf16;
  bool in_fp8 = false;  // otherwise it stays in 16 bits when the products around it are narrower
  bool masked = true;
};

struct AttentionTime {
  Seconds forward, backward;
};

// The forward pass of a linear recurrence, such as Mamba's, over that many tokens.
struct Recurrence {
  double tokens = 0;
  double multiplications = 0, inputs = 0, outputs = 0;  // for each token
  double state = 0;
  int chunk = 0;  // tokens between two states in memory; 0 where it runs token by token, and keeps them on the chip
  Precision precision = Precision::bf16;
};

// Keys that a mean query of a causal sequence sees within `reach` of itself.
double causal_keys(double length, double reach);

// Times single kernels from their shapes. Training, serving and calibration all use these.
class Operators {
 public:
  Operators(const Gpu& gpu, const Profile& profile);

  ProductTime product(const Product& product) const;
  // Its multiplications alone, as if the memory took no time.
  ProductTime arithmetic(const Product& product) const;
  AttentionTime attention(const Attention& attention) const;
  Seconds recurrence(const Recurrence& recurrence) const;

  // Element-wise kernels that move `bytes` between them.
  Seconds stream(Bytes bytes, double kernels = 1) const;
  // The same with broadcast or sliced operands, where index arithmetic sets the pace.
  Seconds strided(Bytes bytes, double kernels = 1) const;
  // Products that alternate with memory-bound kernels and with waiting, and run on the power that those leave.
  Seconds in_mix(ProductTime products, Seconds streaming, Seconds waiting) const;

  const Gpu& gpu() const { return gpu_; }
  DataRate memory_rate() const { return gpu_.memory_rate * shares_.memory_share; }
  double power_scale() const { return power_scale_; }
  const KernelParameters& kernels() const { return kernels_; }

 private:
  FlopRate burst_rate(const Product& product) const;
  double tiled_work(const Product& product) const;
  AttentionTime unfused_attention(const Attention& attention) const;

  Gpu gpu_;
  GpuParameters shares_;
  KernelParameters kernels_;
  double power_scale_;  // of matrix rates, for a cap other than the rated power
};

}  // namespace rackcast
