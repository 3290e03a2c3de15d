#include "models/training/step/layer.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace rackcast::training {
namespace {

double of_pass(PassBytes bytes, bool forward) { return forward ? bytes.forward : bytes.backward; }

}  // namespace

Layer::Layer(const JobSetup& setup, const RankShare& share, const AxisShapes& shapes, bool with_experts)
    : setup_(setup), share_(share), model_(setup.job.model), fusion_(setup.trainer.fusion), linears_(setup, share) {
  lay_out_attention();
  const double width = with_experts ? model_.experts->shared * model_.experts->ffn_hidden : model_.ffn_hidden;
  if (width > 0) dense_ = feed_forward(share.tokens, width / share.plan.tensor, 1);
  if (with_experts) lay_out_experts(shapes);
}

Layer::FeedForward Layer::feed_forward(double rows, double width, double count) const {
  const double hidden = model_.hidden;
  const bool adapted = count == 1;
  const bool apart = model_.gated_mlp && !setup_.trainer.joins_projections;
  const Linear up{rows, hidden, model_.gated_mlp && !apart ? 2 * width : width, count, false, adapted};
  return {std::vector<Linear>(apart ? 2 : 1, up), {rows, width, hidden, count, false, adapted}};
}

void Layer::lay_out_attention() {
  const double hidden = model_.hidden;
  const double tokens = share_.tokens;
  const double queries = share_.heads * model_.qk_head_dim();
  const double keys = share_.kv_heads * model_.qk_head_dim();
  if (const auto& latent = model_.latent_attention) {
    latent_ = {
        {share_.norm_tokens, hidden, 1.0 * latent->q_lora_rank + latent->kv_lora_rank + latent->qk_rope_head_dim}};
    projections_ = {
        {tokens, latent->q_lora_rank > 0 ? latent->q_lora_rank : hidden, queries},
        {tokens, 1.0 * latent->kv_lora_rank, share_.heads * (latent->qk_nope_head_dim + latent->v_head_dim)}};
  } else if (setup_.trainer.joins_projections) {
    projections_ = {{tokens, hidden, queries + 2 * keys}};
  } else {
    projections_ = {{tokens, hidden, queries}, {tokens, hidden, keys}, {tokens, hidden, keys}};
  }
  attention_output_ = {tokens, share_.heads * model_.v_head_dim(), hidden};

  // Windowed and full layers alternate, so every layer is given their mean. Unfused kernels mask after multiplying.
  const auto length = static_cast<double>(setup_.job.sequence_length);
  const AttentionKernel kernel = setup_.trainer.attention;
  const auto seen = [&](double reach) {
    if (kernel == AttentionKernel::unfused) return length;
    return model_.patches ? std::min(length, reach) : causal_keys(length, reach);
  };
  const AttentionWindow window = model_.window.value_or(AttentionWindow{});
  const double mean_keys = std::lerp(seen(length), seen(window.tokens), 1.0 * window.layers / model_.layers);
  // Under context parallelism each rank's block of keys is a kernel of its own.
  const double blocks = share_.plan.context;
  const AttentionTime time =
      setup_.operators.attention({1.0 * share_.plan.micro_batch, share_.heads, length / blocks, mean_keys / blocks,
                                  1.0 * model_.qk_head_dim(), 1.0 * model_.v_head_dim(), kernel, setup_.job.precision});
  const double count = blocks / setup_.trainer.fitted.attention_speed;
  attention_ = {time.forward * count, time.backward * count};
}

void Layer::lay_out_experts(const AxisShapes& shapes) {
  const Experts& experts = *model_.experts;
  const Plan& plan = share_.plan;
  const double local = 1.0 * experts.count / plan.expert;
  routed_ = feed_forward(share_.routed_rows / local, 1.0 * experts.ffn_hidden / plan.expert_tensor, local);
  router_ = {share_.tokens / plan.tensor, 1.0 * model_.hidden, 1.0 * experts.count, 1, true, false};
  dispatch_ = {Operation::all_to_all, {share_.routed_rows / plan.expert_tensor * model_.hidden * share_.value_bytes}};
  if (shapes[Axis::expert].domains > 1) dispatch_wait_ = setup_.trainer.fitted.dispatch_wait;
  if (setup_.trainer.dispatches_once) {
    // The chance that a token visits a given domain at all, over the visits that it pays there on average.
    const double domains = shapes[Axis::expert].domains;
    dispatch_.remote_share = (1 - std::pow(1 - 1 / domains, experts.active)) / (experts.active / domains);
  }
}

// One of the layer's two norms, with its residual addition.
void Layer::normalise(WorkWriter& out, bool forward) const {
  out.stream(share_.norm_tokens * model_.hidden, of_pass(fusion_.hidden, forward) * model_.norms_per_layer / 4, 2);
}

void Layer::rotate(WorkWriter& out, bool forward) const {
  if (model_.learned_positions > 0) return;
  const double values = share_.tokens * (share_.heads + share_.kv_heads) * model_.qk_head_dim();
  const double bytes = of_pass(fusion_.rotary, forward);
  if (fusion_.strided_rotary) {
    out.run(Part::elementwise, setup_.operators.strided({values * bytes * share_.value_bytes / 2}, 10));
  } else {
    out.stream(values, bytes, 2);
  }
}

void Layer::activate(WorkWriter& out, const FeedForward& network, bool forward) const {
  const PassBytes bytes = model_.gated_mlp ? fusion_.gated_activation : fusion_.plain_activation;
  out.stream(network.down.rows * network.down.inputs * network.down.count, of_pass(bytes, forward), 1);
}

void Layer::attend(WorkWriter& out, bool forward) const {
  const Trainer& trainer = setup_.trainer;
  const double context = share_.plan.context;
  const Seconds kernels = forward ? attention_.forward : attention_.backward;
  const double heads = trainer.gathers_context ? share_.heads : share_.kv_heads;
  const Bytes keys_and_values{share_.tokens * context * heads * (model_.qk_head_dim() + model_.v_head_dim()) *
                              share_.value_bytes};
  const auto run_beside = [&](Bytes travelling, Seconds time) {
    if (travelling.value > 0) out.fork(Axis::context, {Operation::all_gather, travelling, {Algorithm::ring}}, 0);
    out.run(Part::attention, time);
    out.join();
  };
  if (trainer.gathers_context) {
    // Only the rank's own block hides the gather. Backward, fp32 gradients then go round the ring.
    run_beside(keys_and_values, kernels / context);
    run_beside(forward ? Bytes{} : keys_and_values * (4 / share_.value_bytes), kernels - kernels / context);
  } else {
    // Backward, their gradients travel with them.
    run_beside(keys_and_values * (forward ? 1 : 2), kernels);
  }
  if (context == 1) return;
  out.stream(share_.tokens * share_.heads * model_.v_head_dim() * context, of_pass(trainer.context_merge, forward),
             3 * context);
}

// Backward runs the same collectives in the same order, on gradients.
void Layer::run_experts(WorkWriter& out, bool forward) const {
  const auto multiply = [&](const Linear& linear) {
    forward ? linears_.forward(out, linear) : linears_.backward(out, linear);
  };
  const auto sort = [&] {
    const double values = share_.routed_rows * model_.hidden;
    out.run(Part::elementwise, setup_.operators.stream({values * setup_.trainer.fitted.routing_bytes / 2}, 6));
  };
  const auto dispatch = [&] {
    out.run(Part::expert_parallel, dispatch_wait_);
    out.exchange(Axis::expert, dispatch_);
  };
  const Bytes gathered = dispatch_.size * share_.plan.expert_tensor;
  multiply(router_);
  sort();
  dispatch();
  out.exchange(Axis::expert_tensor, {Operation::all_gather, gathered});
  for (const Linear& up : routed_->up) multiply(up);
  activate(out, *routed_, forward);
  multiply(routed_->down);
  out.exchange(Axis::expert_tensor, {Operation::reduce_scatter, gathered});
  dispatch();
  sort();
}

void Layer::forward(WorkWriter& out) const { forward(out, true); }

void Layer::forward(WorkWriter& out, bool to_the_end) const {
  normalise(out, true);
  for (const Linear& linear : latent_) linears_.forward(out, linear);
  linears_.column_forward(out, projections_);
  rotate(out, true);
  attend(out, true);
  linears_.row_forward(out, attention_output_);
  normalise(out, true);
  if (routed_) run_experts(out, true);
  if (!dense_) return;
  linears_.column_forward(out, dense_->up);
  activate(out, *dense_, true);
  if (to_the_end) linears_.row_forward(out, dense_->down);
}

void Layer::recompute(WorkWriter& out) const {
  const Trainer& trainer = setup_.trainer;
  if (share_.plan.recompute == Recompute::full) forward(out, !trainer.recomputes_only_needed);
  if (share_.plan.recompute != Recompute::selective) return;
  if (!trainer.recomputes_products) {
    attend(out, true);
    return;
  }
  // Of queries, keys, values, output, gate, up and down, every second is redone, with all element-wise work.
  normalise(out, true);
  linears_.column_forward(out, std::span(projections_).last(1));
  rotate(out, true);
  linears_.forward(out, attention_output_);
  normalise(out, true);
  for (const auto& network : {std::cref(dense_), std::cref(routed_)}) {
    if (!network.get()) continue;
    linears_.column_forward(out, std::span(network.get()->up).last(1));
    activate(out, *network.get(), true);
  }
}

void Layer::backward(WorkWriter& out) const {
  if (dense_) {
    linears_.row_backward(out, dense_->down);
    activate(out, *dense_, false);
    linears_.column_backward(out, dense_->up);
  }
  if (routed_) run_experts(out, false);
  normalise(out, false);
  linears_.row_backward(out, attention_output_);
  attend(out, false);
  rotate(out, false);
  linears_.column_backward(out, projections_);
  for (const Linear& linear : latent_) linears_.backward(out, linear);
  normalise(out, false);
}

}  // namespace rackcast::training
