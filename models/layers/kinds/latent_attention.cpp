// Multi-head latent attention, as in DeepSeek-V3: every head's keys and values come from one small cached vector.

#include "models/layers/kinds/kinds.hpp"

namespace rackcast::layers {
namespace {

void describe_latent_attention(const Transformer& model, const Split& split, LayerSteps& layer) {
  const LatentAttention& latent = *model.latent_attention;
  const double hidden = model.hidden;
  const double heads = 1.0 * model.heads / split.tensor;
  const double rank = latent.kv_lora_rank;
  const double cached = rank + latent.qk_rope_head_dim;
  const double plain_dim = latent.qk_nope_head_dim;
  const double qk_dim = plain_dim + latent.qk_rope_head_dim;
  const double v_dim = latent.v_head_dim;

  std::vector<Matrix> up{{latent.q_lora_rank > 0 ? latent.q_lora_rank : hidden, heads * qk_dim}};
  if (split.decoding) {
    // Servers fold the keys' matrix into the query and the values' into the output, and so attend to the cache itself.
    up.insert(up.end(), {{plain_dim, rank, heads}, {rank, v_dim, heads}});
  } else {
    up.push_back({rank, heads * (plain_dim + v_dim)});
  }

  open_sublayer(model, layer);
  layer.steps.emplace_back(
      Projection{Projection::Parallel::whole, Role::latent_down, {{hidden, latent.q_lora_rank + cached}}});
  layer.steps.emplace_back(Projection{Projection::Parallel::column, Role::latent_up, up});
  layer.steps.emplace_back(Rotary{2 * heads * qk_dim});
  layer.steps.emplace_back(within_window(model, {heads, heads, qk_dim, v_dim, cached, cached, rank}));
  layer.steps.emplace_back(Projection{Projection::Parallel::row, Role::mixer_output, {{heads * v_dim, hidden}}});
  // The latents' norms. The projections down to them are stored split among the tensor ranks.
  const double down = hidden * (latent.q_lora_rank + cached);
  layer.vectors.dense += (latent.q_lora_rank + rank + down) / split.tensor - down;
  // Those of plain attention, two more norms, a split and a join.
  layer.serving_kernels += 9;
}

}  // namespace

const Kind latent_attention{"latent_attention", describe_latent_attention};

}  // namespace rackcast::layers
