#include <doctest/doctest.h>

#include <string>
#include <utility>
#include <vector>

#include "models/layers/layer_stack.hpp"
#include "tests/reading.hpp"

using namespace rackcast;

namespace {

// Its tables and last norm hold 2 x 6,400 + 64 parameters.
Transformer model_of_kinds(std::vector<std::string> kinds, int layers = 1) {
  Transformer model{
      .layers = layers, .hidden = 64, .heads = 8, .kv_heads = 2, .head_dim = 8, .ffn_hidden = 256, .vocab = 100};
  model.layer_kinds = std::move(kinds);
  return model;
}

layers::LayerSteps first_layer(const Transformer& model, const layers::Split& split = {}) {
  check_model(model);
  return layers::LayerStack(model).describe(split).front();
}

// Without the head, and with each parameter outside the matrices taken off: MFU counts it as one multiplication.
double forward_flops(const Transformer& model, int length) {
  return training_flops_per_token(model, length).value / 3 - 2 * (6400 + first_layer(model).vectors.dense);
}

std::string split_problem(const Transformer& model, int tensor) {
  return layers::LayerStack(model).split_fault({.tensor = tensor}).value_or(Fault{}).problem;
}

}  // namespace

TEST_CASE("a Mamba-2 layer has Megatron-LM's operations and a state of fixed size") {
  Transformer model = model_of_kinds({"mamba"});
  model.mamba = {.heads = 8, .head_dim = 16, .state = 32, .groups = 2};
  // d = 128. In: 64 x (2d + 2 x 2 x 32 + 8) = 64 x 392. The convolution has 256 channels of 4 taps and a bias. Out:
  // 128 x 64. Norms of 64 and 128, and three values a head.
  CHECK(first_layer(model).weights().dense == 25'088 + 1280 + 8192 + 192 + 24);
  CHECK(forward_flops(model, 512) == 2 * 64 * 392 + 7 * 128 * 32 + 2 * 128 * 64);
  CHECK(kv_values_per_token(model) == 0);
  CHECK(state_bytes_per_sequence(model).value == 4 * 128 * 32 + 2 * 4 * 256);
  // One of 4 ranks has 32 channels, and a whole group of the two.
  CHECK(first_layer(model, {.tensor = 4}).find<layers::Scan>()->recent_inputs == 4 * (32 + 64));
  CHECK(split_problem(model, 4).empty());
  CHECK(split_problem(model, 16) == "it does not divide the 8 Mamba heads");
  model.mamba = {.heads = 12, .groups = 3};
  CHECK(split_problem(model, 2) == "it does not divide the 3 Mamba groups");
}

TEST_CASE("a Mamba-1 layer has a decay for each value of its state") {
  Transformer model = model_of_kinds({"mamba1"});
  model.mamba1 = {.inner = 128, .state = 16, .step_rank = 4};
  // In 64 x 256, selection 128 x 36, step 4 x 128, out 128 x 64; convolution 128 x 5, decays 128 x 16, step bias and
  // skip 2 x 128, and norms of 36 and 64.
  CHECK(first_layer(model).weights().dense == 16'384 + 4608 + 512 + 8192 + 640 + 2048 + 256 + 100);
}

TEST_CASE("a gated delta-net layer has Megatron-LM's operations") {
  Transformer model = model_of_kinds({"delta_net"});
  model.delta_net = {.key_heads = 2, .value_heads = 4, .key_head_dim = 16, .value_head_dim = 16};
  // K = 32, V = 64, H = 4: 2[h(2K + 2V + 2H) + 4Hv^2 + hV], and a convolution of 4(2K + V) among the vectors.
  CHECK(forward_flops(model, 512) == 2 * (64 * 200 + 4 * 4 * 256 + 64 * 64));
  CHECK(first_layer(model).vectors.dense == 512 + 64 + 8 + 16);
  CHECK(first_layer(model).find<layers::Scan>()->state == 4 * 16 * 16);
  CHECK(split_problem(model, 4) == "it does not divide the 2 delta-net key heads");
}

TEST_CASE("a query sees its window, its chunk, or the entries that were chosen") {
  // Of 1,000 queries, the first 100 see 50 keys on average and the others 100.
  CHECK(layers::Attend{}.keys_seen(1000, true) == 500);
  CHECK(layers::Attend{}.keys_seen(1000, false) == 1000);
  CHECK(layers::Attend{.window = 100, .compression = 0}.keys_seen(1000, true) == reading::near(95));
  CHECK(layers::Attend{.selected = 100}.keys_seen(1000, true) == reading::near(95));
  // Two chunks of 400 and one of 200: (800 x 200 + 200 x 100) / 1,000.
  CHECK(layers::Attend{.window = 400, .chunked = true, .compression = 0}.keys_seen(1000, true) == 180);
  CHECK(layers::Attend{.window = 100, .compression = 4}.keys_seen(1000, true) == reading::near(95 + 125));
  // The first 200 queries have 25 entries on average, and the others choose 50.
  CHECK(layers::Attend{.window = 100, .compression = 4, .selected = 50}.keys_seen(1000, true) ==
        reading::near(95 + 45));
}

TEST_CASE("an indexer scores every pair, and attention only the chosen ones") {
  Transformer model = model_of_kinds({"latent"});
  model.latent_attention = {
      .q_lora_rank = 32, .kv_lora_rank = 16, .qk_nope_head_dim = 8, .qk_rope_head_dim = 4, .v_head_dim = 8};
  const double dense = forward_flops(model, 1000);
  model.layer_kinds = {"sparse"};
  model.indexer = {.heads = 4, .head_dim = 16, .selected = 100};
  // Its matrices are 32 x 64, 64 x 16 and 64 x 4. It scores 500 keys with 4 x 16, and 8 heads of 12 + 8 see 95.
  CHECK(forward_flops(model, 1000) - dense == reading::near(2 * (3328 + 500 * 64 - (500 - 95) * 160)));
  CHECK(kv_bytes_per_token(model, 2).value == 2 * 20 + 16 + 4);
}

TEST_CASE("every tensor rank holds latent attention's projections down whole") {
  Transformer model = model_of_kinds({"latent"});
  model.latent_attention = {
      .q_lora_rank = 32, .kv_lora_rank = 16, .qk_nope_head_dim = 8, .qk_rope_head_dim = 4, .v_head_dim = 8};
  const layers::LayerSteps layer = first_layer(model, {.tensor = 4});
  // Down 64 x 52 and norms of 32, 16 and 64; a quarter of 32 x 96, 16 x 128 and 64 x 64.
  CHECK(layer.weights().dense == 3328 + 112 + 9216 / 4);
  CHECK(layer.find<layers::Rotary>()->values == (2 + 1) * 4);
}

TEST_CASE("compressed attention caches a window and an entry for each run of tokens") {
  Transformer model = model_of_kinds({"compressed_window", "compressed", "compressed_sparse"}, 3);
  model.kv_heads = 1;
  model.head_dim = 32;
  model.window = {.tokens = 16};
  model.indexer = {.heads = 4, .head_dim = 16, .selected = 10};
  model.compressed_attention = {
      .q_lora_rank = 24, .rope_head_dim = 8, .output_groups = 2, .output_rank = 20, .ratio = 8};
  const auto types = layers::LayerStack(model).describe({});
  // Down 64 x 56, queries 24 x 256, two groups of 128 x 20, out 40 x 64; norms of 64, 24 and 32, and 8 sinks.
  const double plain = 3584 + 6144 + 5120 + 2560 + 128;
  CHECK(types[0].weights().dense == plain);
  // A compressor has two matrices, a bias for each place and a norm.
  CHECK(types[1].weights().dense == plain + 2 * 64 * 32 + 8 * 32 + 32);
  // Overlapping ones are twice as wide: one for attention and one for the indexer, which also has 24 x 64 and 64 x 4.
  CHECK(types[2].weights().dense == plain + (8192 + 256 + 32) + (4096 + 128 + 16) + 1792);
  CHECK(kv_bytes_per_token(model, 1).value == 3 * 32 + 32 / 8 + (32 + 20) / 4);
  CHECK(split_problem(model, 4) == "it does not divide the 2 output groups");

  // Each sublayer gains a matrix of 256 x 24, 24 biases and 3 scales, and the head 256 x 4 + 4 + 1.
  const double one_stream = total_parameters(model);
  model.residual_streams = 4;
  CHECK(total_parameters(model) - one_stream == 3 * 6171 + 1029);
}

TEST_CASE("latent experts take and send narrow tokens, beside a shared expert of its own width") {
  Transformer model = model_of_kinds({"experts"});
  model.gated_mlp = false;
  model.experts = {.count = 8, .active = 2, .ffn_hidden = 32, .shared = 1, .shared_ffn_hidden = 50, .latent = 16};
  model.experts->groups = {4, 2};
  const layers::LayerSteps layer = first_layer(model);
  CHECK(layer.weights().expert == 8 * 2 * 16 * 32);
  // Down and up, the router, the shared expert and the norm.
  CHECK(layer.weights().dense == 2 * 64 * 16 + 64 * 8 + 2 * 64 * 50 + 64);
  CHECK(layer.find<layers::Routed>()->width() == 16);
  CHECK(layer.find<layers::Routed>()->groups == 4);
  CHECK(layer.find<layers::Routed>()->visited_groups == 2);
}

TEST_CASE("attention's options change its steps") {
  // Plain, it has 10,240 weights in matrices and a norm of 64.
  Transformer model = model_of_kinds({"attention"});
  model.qk_norm = true;
  CHECK(first_layer(model).weights().dense == 10'304 + 16);
  CHECK(first_layer(model).find<layers::Elementwise>()->values == 64 + 16);
  model.gated_attention = true;
  CHECK(first_layer(model).weights().dense == 10'320 + 4096);
  model.keys_as_values = true;
  CHECK(first_layer(model).weights().dense == 14'416 - 1024);
  CHECK(first_layer(model).find<layers::Rotary>() != nullptr);
  model.rotary = false;
  CHECK(first_layer(model).find<layers::Rotary>() == nullptr);
}

TEST_CASE("windowed layers are spread evenly, and may have heads of their own") {
  Transformer model = model_of_kinds({}, 6);
  model.window = {.tokens = 16, .layers = 4, .kv_heads = 4, .v_head_dim = 4};
  const layers::LayerStack stack(model);
  std::string order;
  for (int layer = 0; layer < 6; ++layer) order += stack.kinds(stack.type_of(layer)).front()->name.front();
  CHECK(order == "wwawwa");
  CHECK(kv_values_per_token(model) == 4 * 4 * (8 + 4) + 2 * 2 * (8 + 8));
  CHECK(word_layers(model) == "4 windowed attention and 2 attention layers, with 6 feed-forward blocks");
}

TEST_CASE("a list of kinds repeats, and a prediction layer has kinds of its own") {
  Transformer model = model_of_kinds({"mamba", "mlp", "mamba", "attention"}, 7);
  model.mamba = {.heads = 8};
  CHECK(word_layers(model) == "4 Mamba-2, 2 feed-forward and 1 attention layers");
  model.mtp_kinds = "attention+mlp";
  // A dense layer of 59,520, a matrix of 128 x 64, and three norms.
  const double added = 59'520 + 8192 + 192;
  CHECK(total_parameters(model, 2) - total_parameters(model) == 2 * added);
  // It also passes the head again, and 8 heads of 8 + 8 see 50 keys.
  CHECK((training_flops_per_token(model, 100, 1) - training_flops_per_token(model, 100)).value ==
        6 * (added + 6400 + 6400));
}

TEST_CASE("kinds and keys must match") {
  CHECK_REFUSED(check_model(model_of_kinds({"attention+moe"})), "\"moe\" is not a kind of layer");
  CHECK_REFUSED(check_model(model_of_kinds({"attention+"})), "\"\" is not a kind of layer");
  CHECK_REFUSED(check_model(model_of_kinds({"mlp+mlp"})), "has mlp twice");
  CHECK_REFUSED(check_model(model_of_kinds({"mamba"})), "workload.model.mamba: it is missing");
  Transformer model = model_of_kinds({});
  model.mamba = {.heads = 8};
  CHECK_REFUSED(check_model(model), "name mamba in layer_kinds");
  model.layer_kinds = {"mamba"};
  model.qk_norm = true;
  CHECK_REFUSED(check_model(model), "qk_norm: no layer of the model uses it");
  model.layer_kinds = {"mamba", "mlp", "attention", "mamba+mlp", "attention+mlp", "mlp+mamba", "mlp+attention"};
  check_model(model);
  model.layer_kinds.emplace_back("mamba+attention");
  CHECK_REFUSED(check_model(model), "it has 8 different layers");

  model = model_of_kinds({});
  model.experts = {.count = 8, .active = 4, .ffn_hidden = 32, .groups = ExpertGroups{3, 1}};
  CHECK_REFUSED(check_model(model), "it does not divide the 8 experts");
  model.experts->groups = {4, 1};
  CHECK_REFUSED(check_model(model), "they hold 2 experts, and a token visits 4");
}
