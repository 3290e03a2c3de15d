// Multi-head latent attention, as in DeepSeek-V3: every head's keys and values come from one small cached vector. In
// its sparse form, as in DeepSeek-V3.2, an indexer chooses the earlier tokens that a query sees, and later layers may
// reuse its choice.

#include "models/layers/kinds/kinds.hpp"

namespace rackcast::layers {
namespace {

enum class LatentReach { all, window, chosen, chosen_before };

template <LatentReach reach>
void describe_latent_attention(const Transformer& model, const Split& split, LayerSteps& layer) {
  const LatentAttention& latent = *model.latent_attention;
  const double hidden = model.hidden;
  const double heads = 1.0 * model.heads / split.tensor;
  const double rank = latent.kv_lora_rank;
  const double rotary_dim = latent.qk_rope_head_dim;
  const double cached = rank + rotary_dim;
  const double plain_dim = latent.qk_nope_head_dim;
  const double qk_dim = plain_dim + rotary_dim;
  const double v_dim = latent.v_head_dim;
  const double query_inputs = latent.q_lora_rank > 0 ? latent.q_lora_rank : hidden;

  std::vector<Matrix> up{{query_inputs, heads * qk_dim}};
  if (split.decoding) {
    // Servers fold the keys' matrix into the query and the values' into the output, and so attend to the cache itself.
    up.insert(up.end(), {{plain_dim, rank, heads}, {rank, v_dim, heads}});
  } else {
    up.push_back({rank, heads * (plain_dim + v_dim)});
  }

  open_sublayer(model, layer);
  layer.steps.emplace_back(
      Projection{Projection::Parallel::whole, Role::latent_down, {{hidden, latent.q_lora_rank + cached}}});
  if (latent.q_lora_rank > 0) add_latent_norm(latent.q_lora_rank, layer);
  add_latent_norm(rank, layer);
  layer.steps.emplace_back(Projection{Projection::Parallel::column, Role::latent_up, up});
  // All heads share one rotary key.
  if (rotary_dim > 0) layer.steps.emplace_back(Rotary{(heads + 1) * rotary_dim});
  if (!split.decoding) {
    // A trainer copies the values apart, and each head's key together with the rotary one. A copy keeps nothing for
    // backward, so what it reads counts among its values.
    layer.steps.emplace_back(Elementwise{.values = 2 * heads * (qk_dim + v_dim), .operands = 0});
  }
  Attend attend{heads, heads, qk_dim, v_dim, cached, cached, rank};
  if (reach == LatentReach::chosen) {
    const double key = model.indexer->head_dim;
    layer.steps.emplace_back(Projection{Projection::Parallel::whole, Role::mixer_input, {{hidden, key}}});
    layer.vectors.dense += 2 * key;  // a LayerNorm
    add_indexer(model, query_inputs, 1, layer);
  }
  if (reach == LatentReach::chosen || reach == LatentReach::chosen_before) {
    // Each query has keys of its own, so a server's prompts attend to the cache itself too.
    if (split.decoding) attend = {heads, 1, cached, rank, cached, cached, rank};
    attend.selected = model.indexer->selected;
  }
  layer.steps.emplace_back(reach == LatentReach::window ? within_window(model, attend) : attend);
  layer.steps.emplace_back(Projection{Projection::Parallel::row, Role::mixer_output, {{heads * v_dim, hidden}}});
  // Those of plain attention, two more norms, a split and a join.
  layer.serving_kernels += 9;
}

}  // namespace

extern const Kind latent_attention{"latent", "latent attention", describe_latent_attention<LatentReach::all>,
                                   divided_heads, "latent_attention"};
extern const Kind windowed_latent_attention{"latent_window", "windowed latent attention",
                                            describe_latent_attention<LatentReach::window>, divided_heads,
                                            "latent_attention window"};
extern const Kind sparse_attention{"sparse", "sparse attention", describe_latent_attention<LatentReach::chosen>,
                                   divided_heads, "latent_attention indexer"};
extern const Kind reusing_sparse_attention{"sparse_reuse", "index-reusing sparse attention",
                                           describe_latent_attention<LatentReach::chosen_before>, divided_heads,
                                           "latent_attention indexer"};

}  // namespace rackcast::layers
