#pragma once

#include <span>
#include <string_view>

#include "models/layers/steps.hpp"
#include "models/layers/transformer.hpp"

namespace rackcast::layers {

// A kind of sublayer: one residual branch, such as attention or a feed-forward. A layer is one or more of them.
struct Kind {
  std::string_view name;
  void (*describe)(const Transformer& model, const Split& split, LayerSteps& layer);
};

// Each stands in a file of its own.
extern const Kind attention, latent_attention, mlp, experts, mtp_merge;

// What the kinds share.

// Opens a sublayer with the norm of its input.
void open_sublayer(const Transformer& model, LayerSteps& layer);

struct FeedForward {
  Projection up;
  Activation activation;
  Projection down;
  double biases = 0;
};

// One rank's part of a feed-forward of that inner `width`, split `ways`.
FeedForward feed_forward(const Transformer& model, Role role, double width, int ways);
void append(const FeedForward& network, LayerSteps& layer);

// Gives `attend` the model's window.
Attend within_window(const Transformer& model, Attend attend);

}  // namespace rackcast::layers
