#include "models/training/work/mixing.hpp"

#include <algorithm>

namespace rackcast::training {
namespace {

// Reordering a tensor's blocks before an all-to-all and after it.
constexpr double transpose_bytes = 8;
// Reading a value in bf16 and writing it in fp8.
constexpr double attention_cast_bytes = 3;

// Backward, a scan runs again, and then once for each of two kinds of gradient.
constexpr double scan_backward_passes = 3;

}  // namespace

// `blocks` kernels, each of that share of the sequence's queries and of their keys.
Seconds Mixing::attention_time(const layers::Attend& attend, Phase phase, double heads, double blocks) const {
  const auto length = static_cast<double>(share_.job.sequence_length);
  // Unfused kernels mask after multiplying.
  const bool unfused = trainer_.attention == AttentionKernel::unfused;
  const double keys = unfused ? length : attend.keys_seen(length, !share_.job.model.patches);
  const AttentionTime time = setup_.operators.attention(
      {1.0 * share_.plan.micro_batch, heads, length / blocks, keys / blocks, attend.qk_dim, attend.v_dim,
       trainer_.attention, share_.job.precision, trainer_.narrow_attention, !share_.job.model.patches});
  return (phase == Phase::forward ? time.forward : time.backward) * blocks * setup_.attended_share /
         trainer_.fitted.attention_speed;
}

void Mixing::transpose(double values_per_token, Phase phase) {
  const double values = share_.tokens * values_per_token * (trainer_.narrow_attention ? 0.5 : 1);
  out_.stream(values, transpose_bytes, 2);
  out_.exchange(Axis::context, {Operation::all_to_all, {values * share_.value_bytes}});
  out_.launch(trainer_.fitted.context_host_time, phase);
}

void Mixing::attend_in_ring(const layers::Attend& attend, Phase phase) {
  const bool forward = phase == Phase::forward;
  const double context = share_.plan.context;
  const Seconds kernels = attention_time(attend, phase, attend.heads, context);
  const double heads = trainer_.gathers_context ? attend.heads : attend.kv_heads;
  const double value_bytes = trainer_.narrow_attention ? 1 : share_.value_bytes;
  const Bytes keys_and_values{share_.tokens * context * heads * (attend.qk_dim + attend.v_dim) * value_bytes};
  const auto run_beside = [&](Bytes travelling, Seconds time) {
    if (travelling.value > 0) out_.fork(Axis::context, {Operation::all_gather, travelling, {Algorithm::ring}}, 0);
    out_.run(Part::attention, time);
    out_.join();
  };
  if (trainer_.gathers_context) {
    // Only the rank's own block hides the gather. Backward, fp32 gradients then go round the ring.
    run_beside(keys_and_values, kernels / context);
    run_beside(forward ? Bytes{} : keys_and_values * (4 / value_bytes), kernels - kernels / context);
  } else {
    // Backward, their gradients travel with them.
    run_beside(keys_and_values * (forward ? 1 : 2), kernels);
  }
  out_.stream(share_.tokens * attend.heads * attend.v_dim * context, trainer_.context_merge, phase, 3 * context);
  out_.launch(trainer_.fitted.context_host_time * context, phase);
}

void Mixing::run(const layers::Attend& attend, Phase phase) {
  const double context = share_.plan.context;
  const double outputs = attend.heads * attend.v_dim;
  if (trainer_.narrow_attention) {
    const double inputs = attend.heads * attend.qk_dim + attend.kv_heads * (attend.qk_dim + attend.v_dim);
    out_.stream(share_.tokens * (inputs + outputs), attention_cast_bytes, 2);
  }
  if (context == 1) return out_.run(Part::attention, attention_time(attend, phase, attend.heads, 1));
  if (share_.plan.context_exchange == ContextExchange::ring) return attend_in_ring(attend, phase);

  // Every rank needs a whole key-value head.
  const double inputs =
      attend.heads * attend.qk_dim + std::max(attend.kv_heads, context) * (attend.qk_dim + attend.v_dim);
  transpose(phase == Phase::forward ? inputs : outputs, phase);
  out_.run(Part::attention, attention_time(attend, phase, attend.heads / context, 1));
  transpose(phase == Phase::forward ? outputs : inputs, phase);
}

// Forward it scores every earlier entry and picks the best. It learns only from those that it picked.
void Mixing::run(const layers::Index& index, Phase phase) {
  const auto length = static_cast<double>(share_.job.sequence_length);
  const double entries = causal_keys(length, length) / index.compression;
  const bool forward = phase == Phase::forward;
  const AttentionTime time =
      setup_.operators.attention({1.0 * share_.plan.micro_batch, index.heads, length / share_.plan.context,
                                  forward ? entries : std::min<double>(entries, index.selected), index.dim, 0,
                                  AttentionKernel::tuned, share_.job.precision});
  out_.run(Part::attention, (forward ? time.forward : time.backward) * setup_.attended_share);
  // The summed scores are written in fp32, and read to choose among them.
  if (forward) out_.stream(share_.tokens * entries, 8, 2);
}

// Context ranks split a recurrence by its heads, since each token needs the state of the one before.
void Mixing::run(const layers::Scan& scan, Phase phase) {
  const bool forward = phase == Phase::forward;
  const bool split = share_.plan.context > 1;
  const Seconds time = setup_.operators.recurrence(
      {share_.tokens, scan.multiplications, scan.inputs, scan.outputs, scan.state, scan.chunk, share_.job.precision});
  if (split) transpose(forward ? scan.inputs : scan.outputs, phase);
  out_.run(Part::attention, time * (forward ? 1 : scan_backward_passes));
  if (split) transpose(forward ? scan.outputs : scan.inputs, phase);
}

}  // namespace rackcast::training
