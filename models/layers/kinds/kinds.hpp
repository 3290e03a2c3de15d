#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "models/layers/steps.hpp"
#include "models/layers/transformer.hpp"

namespace rackcast::layers {

// Heads or groups that tensor parallelism deals out whole.
struct Divided {
  int count = 0;
  std::string_view what;
  bool may_be_copied = false;  // where there are fewer than ranks
};

// A kind of sublayer: one residual branch, such as attention or a feed-forward. A layer is one or more of them.
struct Kind {
  std::string_view name;   // in `layer_kinds`
  std::string_view title;  // before "layers", in a sentence
  void (*describe)(const Transformer& model, const Split& split, LayerSteps& layer);
  std::vector<Divided> (*divided)(const Transformer& model) = nullptr;
  std::string_view needs{};    // the model's keys that must be given, between spaces
  std::string_view honours{};  // and its other optional keys
};

// Every kind that `layer_kinds` may name. Each stands in a file of its own, and in the list in kinds.cpp.
std::span<const Kind* const> all_kinds();
// Starts a multi-token prediction layer.
extern const Kind mtp_merge;

// What the kinds share.

// Opens a sublayer with the norm of its input.
void open_sublayer(const Transformer& model, LayerSteps& layer);

struct FeedForward {
  Projection up;
  Activation activation;
  Projection down;
  double biases = 0;
};

// One rank's part of a feed-forward from `outer` values through `width` and back, split `ways`.
FeedForward feed_forward(const Transformer& model, Role role, double outer, double width, int ways);
void append(const FeedForward& network, LayerSteps& layer);

// Limits `attend` to the model's window.
Attend within_window(const Transformer& model, Attend attend);
std::vector<Divided> divided_heads(const Transformer& model);

// The norm of a low-rank projection, which stands whole on every rank.
void add_latent_norm(double width, LayerSteps& layer);
// The indexer's queries, from `query_inputs` values, and its scoring of an entry for every `compression` tokens.
void add_indexer(const Transformer& model, double query_inputs, int compression, LayerSteps& layer);
// A causal convolution of `taps` tokens over each of `channels`.
void add_convolution(double channels, int taps, LayerSteps& layer);

}  // namespace rackcast::layers
