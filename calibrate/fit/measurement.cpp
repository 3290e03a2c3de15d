#include "calibrate/fit/measurement.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "models/compute/operators.hpp"
#include "models/training/sketch.hpp"
#include "scenarios/study/parallel.hpp"
#include "scenarios/study/uncertainty.hpp"
#include "scenarios/workloads/serving_study.hpp"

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
       kernel.backend == "flash2" ? AttentionKernel::portable : AttentionKernel::tuned, kernel.precision});
  if (kernel.backward_time.value > 0) return {time.forward.value, time.backward.value};
  return {time.forward.value};
}

std::vector<double> training_figures(const TrainingResult& result, const std::vector<MeasuredFigure>& figures) {
  std::vector<double> predicted;
  predicted.reserve(figures.size());
  for (const MeasuredFigure& figure : figures) {
    predicted.push_back(figure.kind == FigureKind::step_time ? result.step_time.value : result.memory.peak().value);
  }
  return predicted;
}

std::vector<double> predict_scenario(const Scenario& scenario, const std::vector<MeasuredFigure>& figures,
                                     const Profile& profile, bool every_rank) {
  const SimulationOptions options{scenario.seed, every_rank};
  std::vector<double> predicted;
  if (const auto* job = std::get_if<CollectiveJob>(&scenario.workload)) {
    for (const CollectivePoint& point : simulate_collective(*job, scenario.cluster, profile, options).points) {
      predicted.push_back(point.time.value);
    }
  } else if (const auto* workload = std::get_if<TrainingWorkload>(&scenario.workload)) {
    const Plan plan = complete_plan(workload->plan, workload->job);
    return training_figures(simulate_training(workload->job, plan, scenario.cluster, profile, options), figures);
  } else if (const auto* serving = std::get_if<ServingWorkload>(&scenario.workload)) {
    const ServingResult result = simulate_serving(serving->job, scenario.cluster, profile, options);
    for (const MeasuredFigure& figure : figures) {
      const Latency& latency = figure.kind == FigureKind::ttft ? result.ttft : result.tpot;
      predicted.push_back(figure.kind == FigureKind::throughput ? result.output_tokens_per_s : latency.mean.value);
    }
  }
  return predicted;
}

}  // namespace

std::string_view subject_name(Subject subject) {
  static constexpr std::array names{"kernel", "collective", "training", "serving"};
  return names.at(static_cast<std::size_t>(subject));
}

std::string_view figure_name(FigureKind kind) {
  static constexpr std::array names{"kernel_time_s",     "overlap_slowdown",    "time_s", "step_time_s",
                                    "peak_memory_bytes", "output_tokens_per_s", "ttft_s", "tpot_s"};
  return names.at(static_cast<std::size_t>(kind));
}

Subject Measurement::subject() const {
  const auto* scenario = std::get_if<Scenario>(&run);
  if (scenario == nullptr) return Subject::kernel;
  if (std::holds_alternative<CollectiveJob>(scenario->workload)) return Subject::collective;
  return std::holds_alternative<TrainingWorkload>(scenario->workload) ? Subject::training : Subject::serving;
}

LeftOutError Measurement::description() const {
  LeftOutError described{.workload = std::string(subject_name(subject()))};
  if (const auto* kernel = std::get_if<KernelRun>(&run)) described.architecture = kernel->gpu.architecture;
  const auto* scenario = std::get_if<Scenario>(&run);
  if (scenario == nullptr) return described;
  const Cluster& cluster = scenario->cluster;
  if (const auto* workload = std::get_if<TrainingWorkload>(&scenario->workload)) {
    return describe_run(workload->job, cluster);
  }
  if (const auto* workload = std::get_if<ServingWorkload>(&scenario->workload)) {
    return describe_run(workload->job, cluster);
  }
  described.architecture = cluster.node.gpu.architecture;
  described.gpus = cluster.gpus();
  if (cluster.has_fabric() && cluster.gpus() > cluster.node.scale_up.domain) {
    described.technology = cluster.fabric.technology.name;
  }
  return described;
}

std::vector<std::string> Measurement::homes() const {
  const LeftOutError described = description();
  std::vector<std::string> all{"gpu." + described.architecture, "network." + described.technology,
                               "software." + described.software};
  if (subject() != Subject::collective) all.emplace_back("kernels");
  if (subject() != Subject::kernel) all.emplace_back("nccl");
  return all;
}

std::vector<double> predict(const Measurement& measurement, const Profile& profile, bool every_rank) {
  try {
    if (const auto* kernel = std::get_if<KernelRun>(&measurement.run)) return predict_kernel(*kernel, profile);
    if (const auto* scenario = std::get_if<Scenario>(&measurement.run)) {
      return predict_scenario(*scenario, measurement.figures, profile, every_rank);
    }
    return {1 + kernel_parameters(profile).overlap_slowdown};
  } catch (const InputError& error) {
    throw error.in_file(measurement.file);
  }
}

std::vector<double> predict_roughly(const Measurement& measurement, const Profile& profile) {
  if (measurement.subject() != Subject::training) return predict(measurement, profile);
  const auto& scenario = std::get<Scenario>(measurement.run);
  const auto& workload = std::get<TrainingWorkload>(scenario.workload);
  const Plan plan = complete_plan(workload.plan, workload.job);
  return training_figures(sketch_training(workload.job, plan, scenario.cluster, profile, scenario.seed),
                          measurement.figures);
}

Predictions predict_all(const std::vector<Measurement>& measurements, const Profile& profile, int threads,
                        bool every_rank) {
  Predictions predictions(measurements.size());
  for_each_index(measurements.size(), threads,
                 [&](std::size_t index) { predictions[index] = predict(measurements[index], profile, every_rank); });
  return predictions;
}

}  // namespace rackcast
