#include <doctest/doctest.h>

#include "models/layers/layer_stack.hpp"

using namespace rackcast;
using layers::LayerStack;

namespace {

Transformer small_dense_model() {
  return {.layers = 4, .hidden = 64, .heads = 8, .kv_heads = 2, .head_dim = 8, .ffn_hidden = 256, .vocab = 100};
}

}  // namespace

TEST_CASE("a dense layer's weights are its seven matrices and two norms") {
  const Transformer model = small_dense_model();
  const LayerStack stack(model);
  REQUIRE(stack.types() == 1);
  // Queries and output 64 x 64 each, keys and values 64 x 16 each, three of 64 x 256, and 2 x 64.
  CHECK(stack.describe({}).front().weights().dense == 8192 + 2048 + 49152 + 128);
  CHECK(total_parameters(model) == 4 * 59520 + 2 * 6400 + 64);
  CHECK(kv_values_per_token(model) == 4 * 32);
}

TEST_CASE("tensor ranks split every matrix, but copy a key-value head rather than split it") {
  const Transformer model = small_dense_model();
  const layers::LayerSteps layer = LayerStack(model).describe({.tensor = 4}).front();
  // Each of 4 ranks has one whole key-value head of the 2: 64 x 8 twice.
  CHECK(layer.weights().dense == 2048 + 1024 + 12288 + 128);
  CHECK(layer.find<layers::Attend>()->cached_values == 16);
}

TEST_CASE("leading dense layers and expert layers are two types, in that order") {
  Transformer model = small_dense_model();
  model.experts = {.count = 8, .active = 2, .ffn_hidden = 32, .shared = 1, .dense_layers = 1};
  const LayerStack stack(model);
  REQUIRE(stack.types() == 2);
  CHECK(std::vector{stack.type_of(0), stack.type_of(1), stack.type_of(3)} == std::vector{0, 1, 1});
  // An expert has 3 x 64 x 32 = 6144 weights, and one of 4 ranks holds two. The router has 64 x 8.
  const layers::Weights weights = stack.describe({.expert = 4})[1].weights();
  CHECK(weights.expert == 2 * 6144);
  CHECK(weights.dense == 10240 + 128 + 512 + 6144);
  CHECK(total_parameters(model) - active_parameters(model) == 3 * 6 * 6144);
}

TEST_CASE("a server's latent attention has the trainer's weights in another arrangement") {
  Transformer model = small_dense_model();
  model.latent_attention = {
      .q_lora_rank = 32, .kv_lora_rank = 16, .qk_nope_head_dim = 8, .qk_rope_head_dim = 4, .v_head_dim = 8};
  const LayerStack stack(model);
  // Down 64 x 52, queries 32 x 96, keys and values 16 x 128, output 64 x 64, and norms of 32, 16 and 2 x 64.
  const double expected = 3328 + 3072 + 2048 + 4096 + 176 + 49152;
  CHECK(stack.describe({}).front().weights().dense == expected);
  CHECK(stack.describe({.decoding = true}).front().weights().dense == expected);
  CHECK(kv_values_per_token(model) == 4 * 20);
}
