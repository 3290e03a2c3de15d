#include "models/training/step/linear.hpp"

namespace rackcast::training {

Linears::Linears(const JobSetup& setup, const RankShare& share)
    : setup_(setup),
      share_(share),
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

void Linears::cast(WorkWriter& out, const Linear& linear, double activations) const {
  if (!share_.narrow || linear.full_precision) return;
  const Trainer& trainer = setup_.trainer;
  const double weights = trainer.keeps_narrow_weights ? 0 : linear.inputs * linear.outputs / 2;
  out.run(Part::elementwise,
          setup_.operators.stream({(activations + weights) * linear.count * trainer.fitted.cast_bytes}, 2));
}

// A collective splits its buffer along the first dimension. Where that is the batch, the sequence is put first by a
// copy.
void Linears::relayout(WorkWriter& out, const Call& call) const {
  if (split_sequence_ && share_.plan.micro_batch > 1 && setup_.trainer.fitted.relayout_bytes > 0) {
    out.run(Part::elementwise, setup_.operators.stream(call.size * (setup_.trainer.fitted.relayout_bytes / 2)));
  }
}

void Linears::exchange(WorkWriter& out, const Call& call) const {
  relayout(out, call);
  out.exchange(Axis::tensor, call);
}

void Linears::fork(WorkWriter& out, const Call& call, double exposed_share) const {
  relayout(out, call);
  out.fork(Axis::tensor, call, exposed_share);
}

void Linears::forward(WorkWriter& out, const Linear& linear) const {
  cast(out, linear, linear.rows * linear.inputs);
  out.run(output(linear));
}

void Linears::backward(WorkWriter& out, const Linear& linear) const {
  cast(out, linear, linear.rows * linear.outputs);
  out.run(input_gradient(linear) + weight_gradient(linear));
}

void Linears::column_forward(WorkWriter& out, std::span<const Linear> linears) const {
  // The linears share their input, which is cast once, before it is gathered.
  for (const Linear& linear : linears) {
    cast(out, linear, &linear == linears.data() ? share_.norm_tokens * linear.inputs : 0);
  }
  const Call input = gather(!linears.front().full_precision);
  if (pipelined_) {
    fork(out, input, exposed_);
  } else if (split_sequence_) {
    exchange(out, input);
  }
  for (const Linear& linear : linears) out.run(output(linear));
  out.join();
}

void Linears::column_backward(WorkWriter& out, std::span<const Linear> linears) const {
  const bool beside = setup_.trainer.overlaps_input_gradient;
  for (const Linear& linear : linears) cast(out, linear, linear.rows * linear.outputs);
  if (beside && split_sequence_) out.fork(Axis::tensor, gather(!linears.front().full_precision), 0);
  for (const Linear& linear : linears) out.run(input_gradient(linear));
  out.join();
  if (beside || pipelined_) {
    fork(out, sum(), beside ? 0 : exposed_);
  } else {
    exchange(out, sum());
  }
  for (const Linear& linear : linears) out.run(weight_gradient(linear));
  out.join();
}

void Linears::row_forward(WorkWriter& out, const Linear& linear) const {
  cast(out, linear, linear.rows * linear.inputs);
  if (pipelined_) fork(out, sum(), exposed_);
  out.run(output(linear));
  out.join();
  if (!pipelined_) exchange(out, sum());
}

void Linears::row_backward(WorkWriter& out, const Linear& linear) const {
  cast(out, linear, share_.norm_tokens * linear.outputs);
  if (pipelined_) {
    fork(out, gather(true), exposed_);
  } else if (split_sequence_) {
    exchange(out, gather(true));
  }
  out.run(input_gradient(linear));
  out.join();
  out.run(weight_gradient(linear));
}

}  // namespace rackcast::training
