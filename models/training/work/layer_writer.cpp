#include "models/training/work/layer_writer.hpp"

#include <ranges>

#include "models/training/memory/activations.hpp"

namespace rackcast::training {
namespace {

using Parallel = layers::Projection::Parallel;

// What each step costs the host, where a dense layer's nine steps count one each.
constexpr double dense_layer_launches = 9;

double launches_of(const layers::Step& step) {
  const layers::Overloaded launches{
      [](const layers::Elementwise& elementwise) { return elementwise.is_norm ? 3.0 : 1.0; },
      [](const layers::Scan& /*five_kernels*/) { return 3.0; },
      [](const layers::Routed& /*its_router*/) { return 3.0; }, [](const auto& /*plain*/) { return 1.0; }};
  return std::visit(launches, step);
}

PassBytes activation_bytes(const Fusion& fusion, const layers::Activation& activation) {
  return activation.gated ? fusion.gated_activation : fusion.plain_activation;
}

}  // namespace

LayerWriter::LayerWriter(const JobSetup& setup, const RankShare& share, const AxisShapes& shapes, WorkWriter& out)
    : setup_(setup),
      share_(share),
      shapes_(shapes),
      trainer_(share.trainer),
      out_(out),
      linears_(setup, share, out),
      mixing_(setup, share, out) {}

std::vector<Linear> LayerWriter::linears_of(const layers::Projection& projection) const {
  const double rows = projection.parallel == Parallel::whole ? share_.norm_tokens : share_.tokens;
  const bool joins =
      projection.role == layers::Role::expert ? trainer_.joins_expert_projections : trainer_.joins_projections;
  const Biases biases = share_.job.model.biases;
  const bool biased = biases == Biases::all || (biases == Biases::qkv && projection.role == layers::Role::mixer_input);
  std::vector<Linear> linears;
  for (const layers::Matrix& matrix : projection.products(joins)) {
    linears.push_back(
        {rows, matrix.inputs, matrix.outputs, matrix.count, false, is_adapted(share_.job, projection.role), biased});
  }
  return linears;
}

std::vector<Linear> LayerWriter::linears_of(const layers::Routed& routed, const layers::Projection& projection) const {
  std::vector<Linear> linears = linears_of(projection);
  for (Linear& linear : linears) {
    linear.rows = share_.routed_rows(routed) / routed.local;
    linear.count = routed.local;
    linear.grouped = true;
    linear.inner = &projection == &routed.down;
  }
  return linears;
}

void LayerWriter::run(const layers::Norm& norm, Phase phase) {
  const Fusion& fusion = trainer_.fusion;
  const bool fused = fusion.layer_norm.forward > 0 && uses_layer_norm(share_.job.model);
  out_.stream(share_.norm_tokens * norm.width * norm.count / 2, fused ? fusion.layer_norm : fusion.hidden, phase, 2);
}

void LayerWriter::run(const layers::Projection& projection, Phase phase) {
  const std::vector<Linear> linears = linears_of(projection);
  if (projection.parallel == Parallel::column) return linears_.column(linears, phase);
  for (const Linear& linear : linears) {
    projection.parallel == Parallel::row ? linears_.row(linear, phase) : linears_.local(linear, phase);
  }
}

void LayerWriter::run(const layers::Rotary& rotary, Phase phase) {
  out_.stream(share_.tokens * rotary.values, trainer_.fusion.rotary, phase,
              trainer_.fusion.rotary.strided > 0 ? 10 : 2);
}

// Backward reads the operands again, and writes a gradient for each.
void LayerWriter::run(const layers::Elementwise& elementwise, Phase phase) {
  const double tokens = elementwise.on_own_tokens ? share_.norm_tokens : share_.tokens;
  const PassBytes plain{2 + 2 * elementwise.operands, 2 + 4 * elementwise.operands};
  const PassBytes norm = trainer_.fusion.inner_norm;
  out_.stream(tokens * elementwise.values, elementwise.is_norm && norm.backward > plain.backward ? norm : plain, phase,
              2);
}

void LayerWriter::run(const layers::Activation& activation, Phase phase) {
  out_.stream(share_.tokens * activation.width, activation_bytes(trainer_.fusion, activation), phase, 1);
}

void LayerWriter::activate_experts(const layers::Routed& routed, Phase phase) {
  const Fusion& fusion = trainer_.fusion;
  const double values = share_.routed_rows(routed) * routed.activation.width;
  out_.stream(values, activation_bytes(fusion, routed.activation), phase, 1);
  out_.stream(values, fusion.expert_activation, phase, 3);
}

// Backward runs the same collectives in the same order, on gradients.
void LayerWriter::run(const layers::Routed& routed, Phase phase) {
  const Plan& plan = share_.plan;
  const TrainerParameters& fitted = trainer_.fitted;
  const Dispatch dispatch = plan_dispatch(setup_, share_, shapes_, routed);
  const Bytes gathered{share_.routed_rows(routed) * routed.width() * share_.value_bytes};
  const bool travels = phase != Phase::weight_gradient;
  // A recomputed layer's further exchanges have nothing left to hide behind.
  const bool hidden = pairing_ && !pairing_->dispatch;
  const auto sort = [&] {
    out_.run(Part::elementwise,
             setup_.operators.stream({dispatch.sorted_rows * routed.width() * fitted.routing_bytes / 2}, 6));
  };
  const auto exchange = [&] {
    if (hidden) return;
    out_.run(Part::expert_parallel, dispatch.wait);
    out_.exchange(dispatch.exchange);
  };

  out_.launch(fitted.expert_host_time + fitted.local_expert_host_time * routed.local + dispatch.host_time, phase,
              WorkWriter::Shapes::routed);
  linears_.local({share_.tokens / plan.tensor, routed.router.inputs, routed.router.outputs, 1, true}, phase);
  if (travels) {
    sort();
    exchange();
    out_.exchange(Axis::expert_tensor, {Operation::all_gather, gathered});
  }
  if (hidden) out_.set_aside(&pairing_->experts);
  for (const Linear& up : linears_of(routed, routed.up)) linears_.local(up, phase);
  if (travels && !trainer_.fuses_experts()) activate_experts(routed, phase);
  linears_.local(linears_of(routed, routed.down).front(), phase);
  if (hidden) {
    out_.set_aside(&pairing_->around);
    pairing_->dispatch = dispatch;
  }
  if (!travels) return;
  out_.exchange(Axis::expert_tensor, {Operation::reduce_scatter, gathered});
  exchange();
  sort();
}

void LayerWriter::run_step(const layers::Step& step, Phase phase) {
  const TrainerParameters& fitted = trainer_.fitted;
  const Seconds split = share_.job.software.compiled ? fitted.tensor_host_time : fitted.eager_tensor_host_time;
  const Seconds layer = fitted.layer_host_time + (share_.plan.tensor > 1 ? split : Seconds{});
  out_.launch(layer * launches_of(step) / dense_layer_launches, phase);
  std::visit([&](const auto& known) { run(known, phase); }, step);
}

void LayerWriter::forward(const layers::LayerSteps& layer, bool to_the_end) {
  for (const layers::Step& step : layer.steps) {
    const auto* projection = std::get_if<layers::Projection>(&step);
    // Nothing needs the last product's result again, unless an adapter's saved input lies beyond it.
    const bool last =
        &step == &layer.steps.back() && projection != nullptr && !is_adapted(share_.job, projection->role);
    if (to_the_end || !last) run_step(step, Phase::forward);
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
                                  linears_.local(linears_of(routed, routed.up).back(), Phase::forward);
                                  activate_experts(routed, Phase::forward);
                                },
                                [](const layers::Attend& /*kept*/) {}, [](const layers::Index& /*kept*/) {},
                                [&](const auto& elementwise) { run(elementwise, Phase::forward); }};
  for (const layers::Step& step : layer.steps) std::visit(redo, step);
}

void LayerWriter::recompute(Block block) {
  const layers::LayerSteps& layer = share_.steps(block);
  if (block.recomputed()) {
    out_.launch(trainer_.fitted.checkpoint_host_time, Phase::forward);
    out_.launch(trainer_.fitted.checkpoint_host_time, Phase::backward);
    return forward(layer, !trainer_.recomputes_only_needed);
  }
  if (share_.recomputes_products()) return recompute_second_products(layer);
  if (share_.plan.recompute != Recompute::selective) return;
  for (const layers::Step& step : layer.steps) {
    const auto* routed = std::get_if<layers::Routed>(&step);
    if (is_recomputed(share_, layer, step)) {
      run_step(step, Phase::forward);
    } else if (routed != nullptr && share_.recomputes(RecomputedModule::expert_activation)) {
      activate_experts(*routed, Phase::forward);
    }
  }
}

void LayerWriter::backward(const layers::LayerSteps& layer, Phase phase) {
  for (const layers::Step& step : std::views::reverse(layer.steps)) {
    const bool has_weights =
        std::holds_alternative<layers::Projection>(step) || std::holds_alternative<layers::Routed>(step);
    if (has_weights || phase != Phase::weight_gradient) run_step(step, phase);
  }
}

void LayerWriter::hide_dispatches() {
  out_.set_aside(nullptr);
  for (const PartTimes& cover : {pairing_->around, pairing_->experts}) {
    out_.fork(pairing_->dispatch->exchange, trainer_.fitted.exposed_dispatch_share);
    for (int part = 0; part < part_count; ++part) out_.run(static_cast<Part>(part), cover.times[part]);
    out_.join();
  }
}

void LayerWriter::write(Block block, PassKind kind) {
  const layers::LayerSteps& layer = share_.steps(block);
  if (kind.paired && share_.plan.expert > 1 && layer.find<layers::Routed>() != nullptr) {
    out_.set_aside(&pairing_.emplace().around);
  }
  if (kind.travels() && share_.plan.offload.has(Offloaded::activations)) {
    out_.copy_with_host(layer_activations(share_, block).offloaded);
  }
  if (kind.forward()) {
    forward(layer, true);
  } else {
    if (kind.travels()) recompute(block);
    backward(layer, kind.phase);
  }
  if (pairing_) hide_dispatches();
}

}  // namespace rackcast::training
