#pragma once

namespace rackcast {

// Bytes that element-wise kernels move for each value of an activation in 16 bits.
struct PassBytes {
  double forward = 0, backward = 0;
  // The share of those, as timed on an H200, that is really the index arithmetic of sliced or broadcast operands.
  double strided = 0;
};

// What a trainer's kernels fuse, counted kernel by kernel.
struct Fusion {
  PassBytes hidden;      // a layer's two norms, residual additions and dropout
  PassBytes layer_norm;  // the same with LayerNorm, where only that one has a fused kernel
  PassBytes inner_norm{4, 8};
  PassBytes rotary;                              // over queries and keys
  PassBytes gated_activation, plain_activation;  // over the feed-forward's width
  PassBytes expert_activation;                   // further, over an expert's
  PassBytes loss;                                // over the logits
  // Around one of LoRA's adapters, over its matrix's inputs and outputs: casts, scaling and adding.
  PassBytes adapter_input{0, 6}, adapter_output{6, 0};
  double bias_gradient_bytes = 0;  // over a product's outputs, where that is a kernel of its own
  double kept_gated = 3;           // tensors of the feed-forward's width kept for backward
  double kept_norm_bytes = 2;      // of a norm's input
  double kept_logit_bytes = 4;
  double split_logit_bytes = 0;  // further, where tensor ranks split the vocabulary
};

// PyTorch's and Transformers' follow the profiler's kernel tables, from an H200 under PyTorch 2.11. The Megatron ones
// are counted from the kernels that Transformer Engine and Apex run.
inline constexpr Fusion eager_kernels{.hidden = {23, 63},
                                      .inner_norm = {6, 16},
                                      .rotary = {60.6, 60.6, 1},
                                      .gated_activation = {10, 18},
                                      .plain_activation = {5.5, 8},
                                      .loss = {22, 28},
                                      .adapter_output = {10, 4},
                                      .kept_gated = 4,
                                      .kept_logit_bytes = 12,
                                      .split_logit_bytes = 4};
inline constexpr Fusion compiled_kernels{.hidden = {18, 38},
                                         .rotary = {4.5, 4.5},
                                         .gated_activation = {6, 12},
                                         .plain_activation = {5.5, 8},
                                         .loss = {4, 6},
                                         .kept_gated = 3,
                                         .kept_logit_bytes = 4,
                                         .split_logit_bytes = 6};
// Transformers' model classes write RMSNorm and the rotary embedding as chains of fp32 and strided kernels, and PEFT
// casts each adapter's input to fp32 and back.
inline constexpr Fusion transformers_kernels{.hidden = {133, 285, 0.4},
                                             .layer_norm = {32, 72},
                                             .inner_norm = {64, 175, 0.53},
                                             .rotary = {68, 92, 0.9},
                                             .gated_activation = {10.4, 18.2},
                                             .plain_activation = {5.6, 7.5},
                                             .expert_activation = {48, 58, 0.7},
                                             .loss = {30, 27.5, 0.2},
                                             .adapter_input = {19.5, 25.5, 0.55},
                                             .adapter_output = {10, 4},
                                             .bias_gradient_bytes = 5,
                                             .kept_gated = 4,
                                             .kept_norm_bytes = 6,
                                             .kept_logit_bytes = 12,
                                             .split_logit_bytes = 4};
inline constexpr Fusion transformer_engine_kernels{.hidden = {20, 28},
                                                   .rotary = {4.5, 4.5},
                                                   .gated_activation = {6, 10},
                                                   .plain_activation = {4, 6},
                                                   .loss = {8, 6},
                                                   .kept_gated = 3,
                                                   .kept_logit_bytes = 4};
inline constexpr Fusion apex_kernels{.hidden = {22, 46},
                                     .rotary = {4, 8},
                                     .gated_activation = {10, 18},
                                     .plain_activation = {4, 8},
                                     .loss = {38, 14},
                                     .adapter_output = {10, 4},
                                     .kept_gated = 4,
                                     .kept_logit_bytes = 8};
// Eager PyTorch with the FlashAttention package's rotary and loss kernels.
inline constexpr Fusion flash_package_kernels{.hidden = {23, 45},
                                              .rotary = {4.5, 4.5},
                                              .gated_activation = {10, 18},
                                              .plain_activation = {5.5, 8},
                                              .loss = {8, 8},
                                              .adapter_output = {10, 4},
                                              .kept_gated = 4,
                                              .kept_logit_bytes = 6};

}  // namespace rackcast
