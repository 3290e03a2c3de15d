#include "models/training/work/linear.hpp"

namespace rackcast::training {

Linears::Linears(const JobSetup& setup, const RankShare& share, WorkWriter& out)
    : setup_(setup),
      share_(share),
      out_(out),
      split_sequence_(share.plan.sequence_parallel),
      pipelined_(share.plan.overlap_tensor && split_sequence_),
      exposed_(setup.trainer.fitted.exposed_tensor_share) {}

Call Linears::gather(bool may_be_narrow) const {
  const bool narrow = may_be_narrow && share_.narrow && setup_.trainer.gathers_narrow;
  return {Operation::all_gather, {share_.tokens * setup_.job.model.hidden * (narrow ? 1 : share_.value_bytes)}};
}

Call Linears::sum() const {
  return {split_sequence_ ? Operation::reduce_scatter : Operation::all_reduce, gather(false).size};
}

ProductTime Linears::product(const Linear& linear, double m, double n, double k, double output_bytes) const {
  const Precision precision = share_.narrow && linear.full_precision ? Precision::bf16 : setup_.job.precision;
  const ProductTime time = setup_.operators.product({m, n, k, precision, linear.count, output_bytes});
  return linear.count > 1 ? time * (1 / setup_.trainer.fitted.grouped_speed) : time;
}

ProductTime Linears::output(const Linear& linear) const {
  ProductTime time = product(linear, linear.rows, linear.outputs, linear.inputs);
  if (setup_.job.lora && linear.adapted) {
    const double rank = setup_.job.lora->rank;
    // The adapter's result is added into the output, which is read and written once more.
    time = time + product(linear, linear.rows, rank, linear.inputs) +
           product(linear, linear.rows, linear.outputs, rank, 2 * share_.value_bytes);
  }
  return time;
}

ProductTime Linears::input_gradient(const Linear& linear) const {
  return output({linear.rows, linear.outputs, linear.inputs, linear.count, linear.full_precision, linear.adapted});
}

ProductTime Linears::weight_gradient(const Linear& linear) const {
  if (setup_.job.lora) {
    const double rank = linear.adapted ? setup_.job.lora->rank : 0;
    return product(linear, linear.inputs, rank, linear.rows) + product(linear, rank, linear.outputs, linear.rows);
  }
  const Trainer& trainer = setup_.trainer;
  return product(linear, linear.inputs, linear.outputs, linear.rows,
                 trainer.accumulates_in_product ? 2 * trainer.gradient_bytes : 0);
}

void Linears::cast(const Linear& linear, double activations) {
  if (!share_.narrow || linear.full_precision) return;
  const Trainer& trainer = setup_.trainer;
  const double weights = trainer.keeps_narrow_weights ? 0 : linear.inputs * linear.outputs / 2;
  out_.run(Part::elementwise,
           setup_.operators.stream({(activations + weights) * linear.count * trainer.fitted.cast_bytes}, 2));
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
  cast(linear, linear.rows * (phase == Phase::forward ? linear.inputs : linear.outputs));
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
    cast(linear, &linear == linears.data() ? share_.norm_tokens * linear.inputs : 0);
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
  const bool beside = setup_.trainer.overlaps_input_gradient;
  for (const Linear& linear : linears) cast(linear, linear.rows * linear.outputs);
  if (beside && split_sequence_) out_.fork(Axis::tensor, gather(!linears.front().full_precision), 0);
  for (const Linear& linear : linears) out_.run(input_gradient(linear));
  out_.join();
  if (!with_weights) return exchange(sum());
  if (beside || pipelined_) {
    fork(sum(), beside ? 0 : exposed_);
  } else {
    exchange(sum());
  }
  for (const Linear& linear : linears) out_.run(weight_gradient(linear));
  out_.join();
}

void Linears::row_forward(const Linear& linear) {
  cast(linear, linear.rows * linear.inputs);
  if (pipelined_) fork(sum(), exposed_);
  out_.run(output(linear));
  out_.join();
  if (!pipelined_) exchange(sum());
}

void Linears::row_backward(const Linear& linear, bool with_weights) {
  cast(linear, share_.norm_tokens * linear.outputs);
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
