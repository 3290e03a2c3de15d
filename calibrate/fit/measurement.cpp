#include "calibrate/fit/measurement.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "calibrate/fit/kinds/measured_kind.hpp"
#include "models/compute/operators.hpp"
#include "models/rl/parameters.hpp"
#include "scenarios/study/parallel.hpp"

namespace rackcast {
namespace {

// A GPU holds its burst clock this long, and has settled at its power cap by the second.
constexpr Seconds burst_lasts = milliseconds(20);
constexpr Seconds settled_after = milliseconds(150);

std::vector<double> predict_kernel(const KernelRun& run, const Profile& profile) {
  const Operators operators(run.gpu, profile);
  const KernelTiming& kernel = run.timing;
  const auto real = [](std::int64_t count) { return static_cast<double>(count); };
  if (kernel.kind == KernelTiming::Kind::streaming) return {operators.stream(kernel.bytes_moved).value};
  if (kernel.kind == KernelTiming::Kind::gemm) {
    require_precision(run.gpu, kernel.precision, "precision");
    const ProductTime time = operators.product({real(kernel.m), real(kernel.n), real(kernel.k), kernel.precision});
    // A product traced inside a step, with no stated run, lies between the two.
    const double settled =
        kernel.run_for.value > 0 ? (kernel.run_for - burst_lasts) / (settled_after - burst_lasts) : 0.5;
    return {std::lerp(time.burst.value, time.sustained.value, std::clamp(settled, 0.0, 1.0))};
  }
  const double length = real(kernel.sequence_length);
  const AttentionTime time = operators.attention(
      {real(kernel.batch), real(kernel.heads), length, kernel.causal ? causal_keys(length, length) : length,
       real(kernel.head_dim), real(kernel.head_dim),
       kernel.backend == "flash2" ? AttentionKernel::portable : AttentionKernel::tuned, kernel.precision, false,
       kernel.causal});
  if (kernel.backward_time.value > 0) return {time.forward.value, time.backward.value};
  return {time.forward.value};
}

}  // namespace

std::string_view subject_name(Subject subject) {
  static constexpr std::array names{"kernel", "collective", "training", "serving", "rl", "flows", "science"};
  return names.at(static_cast<std::size_t>(subject));
}

std::string_view figure_name(FigureKind kind) {
  static constexpr std::array names{
      "kernel_time_s",       "overlap_slowdown", "time_s",        "step_time_s", "peak_memory_bytes",
      "output_tokens_per_s", "ttft_s",           "tpot_s",        "step_time_s", "rollout_s",
      "log_probs_s",         "update_s",         "weight_sync_s", "finish_s",    "victims_finish_s",
      "flops_per_s"};
  return names.at(static_cast<std::size_t>(kind));
}

Subject Measurement::subject() const {
  const auto* scenario = std::get_if<Scenario>(&run);
  return scenario == nullptr ? Subject::kernel : find_measured_kind(*scenario).subject();
}

LeftOutError Measurement::description() const {
  if (const auto* scenario = std::get_if<Scenario>(&run)) return find_measured_kind(*scenario).describe(*scenario);
  LeftOutError described{.workload = std::string(subject_name(Subject::kernel))};
  if (const auto* kernel = std::get_if<KernelRun>(&run)) described.architecture = kernel->gpu.architecture;
  return described;
}

std::vector<std::string> Measurement::homes() const {
  // Such a run mixes a server, a trainer and a network, and so can correct only the framework around them.
  if (subject() == Subject::rl) return {std::string(rl_parameters_home)};
  const LeftOutError described = description();
  // Kernels and collectives tell of the hardware better than a whole code can.
  if (subject() == Subject::science) return {"science", "science." + described.architecture};
  std::vector<std::string> all{"gpu." + described.architecture, "network." + described.technology,
                               "software." + described.software};
  if (subject() != Subject::collective) all.emplace_back("kernels");
  if (subject() != Subject::kernel) all.emplace_back("nccl");
  return all;
}

std::vector<double> predict(const Measurement& measurement, const Profile& profile, bool every_rank,
                            NetworkChoice network) {
  if (measurement.checkpoint) measurement.checkpoint();
  try {
    if (const auto* kernel = std::get_if<KernelRun>(&measurement.run)) return predict_kernel(*kernel, profile);
    if (const auto* scenario = std::get_if<Scenario>(&measurement.run)) {
      return find_measured_kind(*scenario).predict(
          *scenario, measurement.figures, profile,
          {.seed = scenario->seed, .every_rank = every_rank, .checkpoint = measurement.checkpoint, .network = network});
    }
    return {1 + kernel_parameters(profile).overlap_slowdown};
  } catch (const InputError& error) {
    throw error.in_file(measurement.file);
  }
}

std::vector<double> predict_roughly(const Measurement& measurement, const Profile& profile) {
  const auto* scenario = std::get_if<Scenario>(&measurement.run);
  if (scenario == nullptr) return predict(measurement, profile);
  if (measurement.checkpoint) measurement.checkpoint();
  try {
    return find_measured_kind(*scenario).predict_roughly(*scenario, measurement.figures, profile);
  } catch (const InputError& error) {
    throw error.in_file(measurement.file);
  }
}

Predictions predict_all(const std::vector<Measurement>& measurements, const Profile& profile, int threads,
                        bool every_rank, WorkTally* tally, NetworkChoice network) {
  Predictions predictions(measurements.size());
  for_each_index(measurements.size(), threads, [&](std::size_t index) {
    predictions[index] = predict(measurements[index], profile, every_rank, network);
    if (tally != nullptr) tally->advance();
  });
  return predictions;
}

}  // namespace rackcast
