#include "models/training/memory/activations.hpp"

namespace rackcast::training {

LayerActivations layer_activations(const RankShare& share, const layers::LayerSteps& layer) {
  const Trainer& trainer = share.trainer;
  const double hidden = share.job.model.hidden;
  // In values.
  double streams = 0, heads = 0, scores = 0, wide = 0, others = 0;
  const auto activate = [&](const layers::Activation& activation, double rows) {
    wide += rows * activation.width;
    others += rows * activation.width * ((activation.gated ? trainer.fusion.kept_gated : 2) - 1);
  };
  const layers::Overloaded keep{
      [&](const layers::Norm& norm) {
        streams += share.norm_tokens * norm.width;
        // Without gathering it again in backward, the next projection's input is kept whole.
        others += (trainer.overlaps_input_gradient ? share.norm_tokens : share.tokens) * norm.width;
        if (trainer.dropout) others += share.norm_tokens * norm.width / share.value_bytes;
      },
      [&](const layers::Attend& attend) {
        heads += share.tokens * (attend.heads + attend.kv_heads) * (attend.qk_dim + attend.v_dim);
        if (trainer.attention != AttentionKernel::unfused) return;
        scores += share.tokens * attend.heads * static_cast<double>(share.job.sequence_length);
      },
      [&](const layers::Activation& activation) { activate(activation, share.tokens); },
      [&](const layers::Routed& routed) {
        activate(routed.activation, share.routed_rows(routed));
        others += share.routed_rows(routed) * routed.width();
      },
      [](const auto& /*nothing*/) {}};
  for (const layers::Step& step : layer.steps) std::visit(keep, step);

  const auto bytes = [&](double values) { return Bytes{values * share.value_bytes}; };
  const Bytes kept_scores{scores * (trainer.dropout ? 2 * share.value_bytes + 1 : share.value_bytes)};
  const Bytes all = bytes(streams + heads + wide + others) + kept_scores;
  Bytes kept = all;
  if (share.plan.recompute == Recompute::full) kept = bytes(share.norm_tokens * hidden);
  if (share.plan.recompute == Recompute::selective) {
    kept = trainer.recomputes_products ? bytes(streams + heads + wide) : all - kept_scores;
  }
  return {all, kept, bytes(2 * (wide + share.tokens * hidden + scores))};
}

}  // namespace rackcast::training
