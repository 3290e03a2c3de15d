#include "models/training/work/linear.hpp"

namespace rackcast::training {

double cast_bytes(const RankShare& share) {
  const TrainerParameters& fitted = share.trainer.fitted;
  if (share.job.precision == Precision::fp4) return fitted.cast_bytes + fitted.fp4_cast_bytes;
  return fitted.cast_bytes + (share.job.software.fp8_scaling == Fp8Scaling::block ? fitted.block_cast_bytes : 0);
}

Linears::Linears(const JobSetup& setup, const RankShare& share, WorkWriter& out)
    : setup_(setup),
      share_(share),
      out_(out),
      split_sequence_(share.plan.sequence_parallel),
      pipelined_(share.plan.overlap_tensor && split_sequence_),
      exposed_(setup.trainer.fitted.exposed_tensor_share) {}

Call Linears::gather(bool may_be_narrow) const {
  const bool narrow = may_be_narrow && share_.narrow && setup_.trainer.gathers_narrow_inputs;
  return {Operation::all_gather, {share_.tokens * setup_.job.model.hidden * (narrow ? 1 : share_.value_bytes)}};
}

Call Linears::sum() const {
  return {split_sequence_ ? Operation::reduce_scatter : Operation::all_reduce, gather(false).size};
}

ProductTime Linears::product(const Linear& linear, double m, double n, double k, double output_bytes) const {
  const Trainer& trainer = setup_.trainer;
  const Precision precision = share_.narrow && linear.full_precision ? Precision::bf16 : setup_.job.precision;
  const bool block_scaled = setup_.job.software.fp8_scaling == Fp8Scaling::block;
  double speed = trainer.fitted.product_speed;
  Seconds floors;
  if (linear.grouped && linear.count > 1) {
    if (!trainer.fuses_experts() && m * n * k > 0) floors = trainer.fitted.expert_floor * linear.count;
    speed = trainer.fuses_experts() ? trainer.fitted.fused_grouped_speed : speed * trainer.fitted.grouped_speed;
  }
  return setup_.operators.product({m, n, k, precision, linear.count, output_bytes, block_scaled}) * (1 / speed) +
         ProductTime{floors, floors};
}

// Down to the adapter's rank and up again, in 16 bits whatever the run's precision.
ProductTime Linears::adapter(const Linear& linear, double inputs, double outputs) const {
  if (!linear.adapted) return {};
  const double rank = setup_.job.lora->rank;
  const Linear wide{.count = linear.count, .full_precision = true};
  return product(wide, linear.rows, rank, inputs) + product(wide, linear.rows, outputs, rank);
}

ProductTime Linears::output(const Linear& linear) const {
  return product(linear, linear.rows, linear.outputs, linear.inputs) + adapter(linear, linear.inputs, linear.outputs);
}

ProductTime Linears::input_gradient(const Linear& linear) const {
  return product(linear, linear.rows, linear.inputs, linear.outputs) + adapter(linear, linear.outputs, linear.inputs);
}

ProductTime Linears::weight_gradient(const Linear& linear) const {
  if (setup_.job.lora) {
    const double rank = linear.adapted ? setup_.job.lora->rank : 0;
    const Linear wide{.count = linear.count, .full_precision = true};
    return product(wide, linear.inputs, rank, linear.rows) + product(wide, rank, linear.outputs, linear.rows);
  }
  const Trainer& trainer = setup_.trainer;
  return product(linear, linear.inputs, linear.outputs, linear.rows,
                 trainer.accumulates_in_product ? 2 * trainer.gradient_bytes : 0);
}

void Linears::prepare(const Linear& linear, double activations, Phase phase) {
  const Trainer& trainer = setup_.trainer;
  const double weights = linear.inputs * linear.outputs * linear.count;
  if (linear.adapted) {
    const Fusion& fusion = trainer.fusion;
    out_.stream(linear.rows * linear.count * linear.inputs, fusion.adapter_input, phase, 3);
    out_.stream(linear.rows * linear.count * linear.outputs, fusion.adapter_output, phase, 3);
    out_.launch(trainer.fitted.adapter_host_time, phase);
  }
  if (linear.biased && linear.grouped) {
    out_.run(Part::elementwise,
             setup_.operators.stream({linear.rows * linear.count * linear.outputs * trainer.fitted.expert_bias_bytes}));
  } else if (linear.biased && phase != Phase::forward && !setup_.job.lora) {
    out_.stream(linear.rows * linear.count * linear.outputs, trainer.fusion.bias_gradient_bytes, 1);
  }
  if (setup_.job.lora && setup_.job.lora->quantized_base && !linear.is_table) {
    out_.run(Part::elementwise, setup_.operators.stream({weights * (quantized_weight_bytes + share_.value_bytes)}, 2));
  }
  if (!share_.narrow || linear.full_precision) return;
  // A frozen matrix needs no gradient, and so no transposed copy of what it meets.
  const double bytes = cast_bytes(share_) - (setup_.job.lora ? share_.narrow_bytes() : 0);
  const double values = activations * linear.count + (trainer.keeps_narrow_weights ? 0 : weights / 2);
  out_.run(Part::elementwise, setup_.operators.stream({values * bytes}, 2));
}

// A collective splits its buffer along the first dimension. Where that is the batch, the sequence is put first by a
// copy.
void Linears::relayout(const Call& call) {
  if (split_sequence_ && share_.plan.micro_batch > 1 && setup_.trainer.fitted.relayout_bytes > 0) {
    out_.run(Part::elementwise, setup_.operators.stream(call.size * (setup_.trainer.fitted.relayout_bytes / 2)));
  }
}

void Linears::exchange(const Call& call) {
  relayout(call);
  out_.exchange(Axis::tensor, call);
}

void Linears::fork(const Call& call, double exposed_share) {
  relayout(call);
  out_.fork(Axis::tensor, call, exposed_share);
}

void Linears::local(const Linear& linear, Phase phase) {
  if (phase == Phase::weight_gradient) return out_.run(weight_gradient(linear));
  // Fused expert kernels cast what they hand each other as they write it.
  const bool fused = linear.grouped && setup_.trainer.fuses_experts();
  const double width = phase == Phase::forward ? linear.inputs : linear.outputs;
  prepare(linear, fused && linear.inner == (phase == Phase::forward) ? 0 : linear.rows * width, phase);
  if (phase == Phase::forward) return out_.run(output(linear));
  out_.run(input_gradient(linear) + (phase == Phase::backward ? weight_gradient(linear) : ProductTime{}));
}

void Linears::column(std::span<const Linear> linears, Phase phase) {
  if (phase == Phase::forward) return column_forward(linears);
  if (phase != Phase::weight_gradient) return column_backward(linears, phase == Phase::backward);
  for (const Linear& linear : linears) local(linear, phase);
}

void Linears::row(const Linear& linear, Phase phase) {
  if (phase == Phase::forward) return row_forward(linear);
  if (phase == Phase::weight_gradient) return local(linear, phase);
  row_backward(linear, phase == Phase::backward);
}

void Linears::column_forward(std::span<const Linear> linears) {
  // The linears share their input, which is cast once, before it is gathered.
  for (const Linear& linear : linears) {
    prepare(linear, &linear == linears.data() ? share_.norm_tokens * linear.inputs : 0, Phase::forward);
  }
  const Call input = gather(!linears.front().full_precision);
  if (pipelined_) {
    fork(input, exposed_);
  } else if (split_sequence_) {
    exchange(input);
  }
  for (const Linear& linear : linears) out_.run(output(linear));
  out_.join();
}

void Linears::column_backward(std::span<const Linear> linears, bool with_weights) {
  // Without a weight's gradient, the input is not gathered again, and there is no product to hide the sum behind.
  const bool trains = with_weights && !setup_.job.lora;
  const bool beside = setup_.trainer.overlaps_input_gradient && trains;
  for (const Linear& linear : linears) prepare(linear, linear.rows * linear.outputs, Phase::backward);
  if (beside && split_sequence_) out_.fork(Axis::tensor, gather(!linears.front().full_precision), 0);
  if (pipelined_ && !trains) fork(sum(), exposed_);
  for (const Linear& linear : linears) out_.run(input_gradient(linear));
  out_.join();
  if (trains && (beside || pipelined_)) {
    fork(sum(), beside ? 0 : exposed_);
  } else if (!pipelined_) {
    exchange(sum());
  }
  if (!with_weights) return;
  for (const Linear& linear : linears) out_.run(weight_gradient(linear));
  out_.join();
}

void Linears::row_forward(const Linear& linear) {
  prepare(linear, linear.rows * linear.inputs, Phase::forward);
  if (pipelined_) fork(sum(), exposed_);
  out_.run(output(linear));
  out_.join();
  if (!pipelined_) exchange(sum());
}

void Linears::row_backward(const Linear& linear, bool with_weights) {
  prepare(linear, share_.norm_tokens * linear.outputs, Phase::backward);
  if (pipelined_) {
    fork(gather(true), exposed_);
  } else if (split_sequence_) {
    exchange(gather(true));
  }
  out_.run(input_gradient(linear));
  out_.join();
  if (with_weights) out_.run(weight_gradient(linear));
}

}  // namespace rackcast::training
