#include "models/training/work/layer_writer.hpp"

#include <algorithm>
#include <cmath>

namespace rackcast::training {
namespace {

using Parallel = layers::Projection::Parallel;

double of_phase(PassBytes bytes, Phase phase) { return phase == Phase::forward ? bytes.forward : bytes.backward; }

}  // namespace

LayerWriter::LayerWriter(const JobSetup& setup, const RankShare& share, const AxisShapes& shapes, WorkWriter& out)
    : setup_(setup), share_(share), shapes_(shapes), trainer_(share.trainer), out_(out), linears_(setup, share, out) {}

std::vector<Linear> LayerWriter::linears_of(const layers::Projection& projection) const {
  const double rows = projection.parallel == Parallel::whole ? share_.norm_tokens : share_.tokens;
  std::vector<Linear> linears;
  for (const layers::Matrix& matrix : projection.products(trainer_.joins_projections)) {
    linears.push_back(
        {rows, matrix.inputs, matrix.outputs, matrix.count, false, is_adapted(share_.job, projection.role)});
  }
  return linears;
}

std::vector<Linear> LayerWriter::linears_of(const layers::Routed& routed, const layers::Projection& projection) const {
  std::vector<Linear> linears = linears_of(projection);
  for (Linear& linear : linears) {
    linear.rows = share_.routed_rows(routed) / routed.local;
    linear.count = routed.local;
  }
  return linears;
}

void LayerWriter::run(const layers::Norm& norm, Phase phase) {
  out_.stream(share_.norm_tokens * norm.width, of_phase(trainer_.fusion.hidden, phase) * norm.count / 2, 2);
}

void LayerWriter::run(const layers::Projection& projection, Phase phase) {
  const std::vector<Linear> linears = linears_of(projection);
  if (projection.parallel == Parallel::column) return linears_.column(linears, phase);
  for (const Linear& linear : linears) {
    projection.parallel == Parallel::row ? linears_.row(linear, phase) : linears_.local(linear, phase);
  }
}

void LayerWriter::run(const layers::Rotary& rotary, Phase phase) {
  const double values = share_.tokens * rotary.values;
  const double bytes = of_phase(trainer_.fusion.rotary, phase);
  if (trainer_.fusion.strided_rotary) {
    out_.run(Part::elementwise, setup_.operators.strided({values * bytes * share_.value_bytes / 2}, 10));
  } else {
    out_.stream(values, bytes, 2);
  }
}

void LayerWriter::activate(const layers::Activation& activation, double rows, Phase phase) {
  const Fusion& fusion = trainer_.fusion;
  out_.stream(rows * activation.width,
              of_phase(activation.gated ? fusion.gated_activation : fusion.plain_activation, phase), 1);
}

AttentionTime LayerWriter::attention_time(const layers::Attend& attend) const {
  // Windowed and full layers alternate, so every layer is given their mean. Unfused kernels mask after multiplying.
  const auto length = static_cast<double>(share_.job.sequence_length);
  const double keys =
      trainer_.attention == AttentionKernel::unfused ? length : attend.keys_seen(length, !share_.job.model.patches);
  // Under context parallelism each rank's block of keys is a kernel of its own.
  const double blocks = share_.plan.context;
  const AttentionTime time =
      setup_.operators.attention({1.0 * share_.plan.micro_batch, attend.heads, length / blocks, keys / blocks,
                                  attend.qk_dim, attend.v_dim, trainer_.attention, share_.job.precision});
  const double count = blocks / trainer_.fitted.attention_speed;
  return {time.forward * count, time.backward * count};
}

void LayerWriter::run(const layers::Attend& attend, Phase phase) {
  const bool forward = phase == Phase::forward;
  const double context = share_.plan.context;
  const AttentionTime both = attention_time(attend);
  const Seconds kernels = forward ? both.forward : both.backward;
  const double heads = trainer_.gathers_context ? attend.heads : attend.kv_heads;
  const Bytes keys_and_values{share_.tokens * context * heads * (attend.qk_dim + attend.v_dim) * share_.value_bytes};
  const auto run_beside = [&](Bytes travelling, Seconds time) {
    if (travelling.value > 0) out_.fork(Axis::context, {Operation::all_gather, travelling, {Algorithm::ring}}, 0);
    out_.run(Part::attention, time);
    out_.join();
  };
  if (trainer_.gathers_context) {
    // Only the rank's own block hides the gather. Backward, fp32 gradients then go round the ring.
    run_beside(keys_and_values, kernels / context);
    run_beside(forward ? Bytes{} : keys_and_values * (4 / share_.value_bytes), kernels - kernels / context);
  } else {
    // Backward, their gradients travel with them.
    run_beside(keys_and_values * (forward ? 1 : 2), kernels);
  }
  if (context == 1) return;
  out_.stream(share_.tokens * attend.heads * attend.v_dim * context, of_phase(trainer_.context_merge, phase),
              3 * context);
}

void LayerWriter::run(const layers::Index& index, Phase phase) {
  const auto length = static_cast<double>(share_.job.sequence_length);
  const double entries = causal_keys(length, length) / index.compression;
  const double pairs =
      share_.tokens * (phase == Phase::forward ? entries : 2 * std::min<double>(entries, index.selected));
  out_.run(Part::attention, setup_.operators.product({pairs, index.heads, index.dim}).burst);
}

void LayerWriter::run(const layers::Scan& scan, Phase phase) {
  out_.stream(share_.tokens * (scan.inputs + scan.outputs), phase == Phase::forward ? 8 : 24, 5);
}

void LayerWriter::run(const layers::Elementwise& elementwise, Phase phase) {
  const double tokens = elementwise.on_own_tokens ? share_.norm_tokens : share_.tokens;
  out_.stream(tokens * elementwise.values, 2 * (1 + elementwise.operands * (phase == Phase::forward ? 1 : 2)), 1);
}

// Backward runs the same collectives in the same order, on gradients.
void LayerWriter::run(const layers::Routed& routed, Phase phase) {
  const Plan& plan = share_.plan;
  const double rows = share_.routed_rows(routed);
  const double domains = shapes_[Axis::expert].domains;
  Call call{Operation::all_to_all, {rows / plan.expert_tensor * routed.width() * share_.value_bytes}};
  if (trainer_.dispatches_once) {
    // The chance that a token visits a given domain at all, over the visits that it pays there on average.
    call.remote_share = (1 - std::pow(1 - 1 / domains, routed.active)) / (routed.active / domains);
  }
  const bool travels = phase != Phase::weight_gradient;
  const auto sort = [&] {
    out_.run(Part::elementwise,
             setup_.operators.stream({rows * routed.width() * trainer_.fitted.routing_bytes / 2}, 6));
  };
  const auto dispatch = [&] {
    if (domains > 1) out_.run(Part::expert_parallel, trainer_.fitted.dispatch_wait);
    out_.exchange(Axis::expert, call);
  };
  const Bytes gathered = call.size * plan.expert_tensor;
  linears_.local({share_.tokens / plan.tensor, routed.router.inputs, routed.router.outputs, 1, true, false}, phase);
  if (travels) {
    sort();
    dispatch();
    out_.exchange(Axis::expert_tensor, {Operation::all_gather, gathered});
  }
  for (const Linear& up : linears_of(routed, routed.up)) linears_.local(up, phase);
  if (travels) activate(routed.activation, rows, phase);
  linears_.local(linears_of(routed, routed.down).front(), phase);
  if (!travels) return;
  out_.exchange(Axis::expert_tensor, {Operation::reduce_scatter, gathered});
  dispatch();
  sort();
}

void LayerWriter::forward(const layers::LayerSteps& layer, bool to_the_end) {
  for (const layers::Step& step : layer.steps) {
    if (!to_the_end && &step == &layer.steps.back() && std::holds_alternative<layers::Projection>(step)) return;
    std::visit([&](const auto& known) { run(known, Phase::forward); }, step);
  }
}

// Of queries, keys, values, output, gate, up and down, every second is redone, with all element-wise work.
void LayerWriter::recompute_second_products(const layers::LayerSteps& layer) {
  const auto redo_last = [&](const std::vector<Linear>& linears) {
    linears_.column(std::span(linears).last(1), Phase::forward);
  };
  const layers::Overloaded redo{[&](const layers::Projection& projection) {
                                  if (projection.parallel == Parallel::column) redo_last(linears_of(projection));
                                  if (projection.role == layers::Role::mixer_output)
                                    linears_.local(linears_of(projection).front(), Phase::forward);
                                },
                                [&](const layers::Routed& routed) {
                                  redo_last(linears_of(routed, routed.up));
                                  activate(routed.activation, share_.routed_rows(routed), Phase::forward);
                                },
                                [](const layers::Attend& /*kept*/) {},
                                [&](const auto& elementwise) { run(elementwise, Phase::forward); }};
  for (const layers::Step& step : layer.steps) std::visit(redo, step);
}

void LayerWriter::recompute(const layers::LayerSteps& layer) {
  if (share_.plan.recompute == Recompute::full) forward(layer, !trainer_.recomputes_only_needed);
  if (share_.plan.recompute != Recompute::selective) return;
  if (trainer_.recomputes_products) return recompute_second_products(layer);
  if (const auto* attend = layer.find<layers::Attend>()) run(*attend, Phase::forward);
}

void LayerWriter::write(const layers::LayerSteps& layer, Phase phase) {
  if (phase == Phase::forward) return forward(layer, true);
  if (phase != Phase::weight_gradient) recompute(layer);
  for (auto step = layer.steps.rbegin(); step != layer.steps.rend(); ++step) {
    const bool has_weights =
        std::holds_alternative<layers::Projection>(*step) || std::holds_alternative<layers::Routed>(*step);
    if (has_weights || phase != Phase::weight_gradient)
      std::visit([&](const auto& known) { run(known, phase); }, *step);
  }
}

}  // namespace rackcast::training
