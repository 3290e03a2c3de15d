#include "models/training/job_setup.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/neighbours/neighbourhood.hpp"
#include "sim/random.hpp"

namespace rackcast::training {
namespace {

// Even one node uses the fabric, where its job has stages on other kinds.
Cluster as_joined(const Allocation& nodes) {
  Cluster cluster = nodes.cluster();
  cluster.nodes = nodes.hardware().nodes();
  return cluster;
}

}  // namespace

std::vector<double> straggler_speeds(const Stragglers& stragglers, int gpus, std::uint64_t seed) {
  if (stragglers.speed_spread == 0 && stragglers.slow_gpu_speed == 1 && stragglers.clock_speed == 1) return {};
  Random random(mix(seed, 0x510));
  std::vector<double> speeds(gpus);
  for (double& speed : speeds) speed = stragglers.clock_speed * std::exp(stragglers.speed_spread * random.normal());
  speeds[random.below(gpus)] *= stragglers.slow_gpu_speed;
  return speeds;
}

std::vector<double> stage_speeds(const std::vector<double>& speeds, const Plan& plan, bool coupled) {
  const auto stage_ranks = std::ssize(speeds) / plan.pipeline;
  const auto ranks = coupled ? stage_ranks : std::ptrdiff_t{plan.tensor} * plan.context;
  const auto offset = (std::ranges::min_element(speeds) - speeds.begin()) % stage_ranks / ranks * ranks;
  std::vector<double> slowest(plan.pipeline);
  for (int stage = 0; stage < plan.pipeline; ++stage) {
    const auto first = speeds.begin() + stage * stage_ranks + offset;
    slowest[stage] = *std::min_element(first, first + ranks);
  }
  return slowest;
}

JobSetup::JobSetup(const TrainingJob& whole_job, const Cluster& cluster, const Profile& profile,
                   const SimulationOptions& how)
    : JobSetup(whole_job, nodes_for(cluster, profile, how), profile, how) {
  ensure(job.gpus >= 1 && job.gpus <= network.cluster().gpus(), "a job uses GPUs that the cluster lacks");
}

JobSetup::JobSetup(const TrainingJob& whole_job, std::shared_ptr<const Allocation> given, const Profile& profile,
                   SimulationOptions how)
    : job(whole_job),
      options(std::move(how)),
      blueprint(job, profile, given->cluster().node),
      operators(given->cluster().node.gpu, profile),
      nodes(std::move(given)),
      tuner(as_joined(network), profile),
      speeds(straggler_speeds(network.cluster().stragglers, job.gpus, options.seed)) {
  require_precision(network.cluster().node.gpu, job.precision, "workload.precision");
}

JobSetup::JobSetup(const Blueprint& variant, const JobSetup& like)
    : job(variant.job),
      options(like.options),
      blueprint(variant),
      operators(like.operators),
      nodes(like.nodes),
      tuner(like.tuner),
      speeds(straggler_speeds(network.cluster().stragglers, job.gpus, options.seed)) {}

double JobSetup::further_lag(int gpus, int stages, int stage) const {
  return stage == (stages - 1) / 2 ? lag_among(gpus) - lag_among(gpus / stages) : 0;
}

double JobSetup::lag_among(int gpus) const { return operators.kernels().gpu_spread * expected_largest(gpus); }

double JobSetup::slowdown_beside(double channels) const {
  // A product beside a copy on 8 and 16 thread blocks of an H200 took about 12% and 22% longer, and no more on 32.
  constexpr double full_channels = 16;
  return operators.kernels().overlap_slowdown * std::min(1.0, std::sqrt(channels / full_channels));
}

double JobSetup::slowdown_without(int multiprocessors) const {
  const double share = std::min(0.5, 1.0 * multiprocessors / operators.gpu().multiprocessors);
  return share / (1 - share);
}

AxisShapes::AxisShapes(const JobSetup& setup, const Plan& plan) {
  const Node& node = setup.network.cluster().node;
  const int domain = node.local_gpus();
  for (int index = 0; index < axis_count; ++index) {
    const AxisLayout layout = axis_layout(plan, static_cast<Axis>(index));
    if (layout.size == 1 || (static_cast<Axis>(index) >= Axis::expert_shard && !setup.job.model.experts)) continue;
    GroupShape& shape = shapes_[index] = shape_of(setup.network, on_gpus(plan, layout.group_from(0)));
    shape.switches = std::min(1.0, shape.switches);
    // Where the stage's groups fill whole domains alike, each has its share of the NICs.
    if (shape.domains > 1 && stage_stride(plan) == setup.job.gpus / plan.pipeline &&
        layout.size * layout.stride % domain == 0) {
      const DataRate fair = setup.network.nic_rate() * node.nics * shape.per_domain / node.gpus;
      shape.network_rate = std::min(shape.network_rate, fair);
    }
  }
}

}  // namespace rackcast::training
