#include "models/reliability/job_reliability.hpp"

#include <algorithm>
#include <utility>

namespace rackcast {
namespace {

// Of the time in which the job works, only what its healthy steps would have taken is useful.
void count_degraded_time(WallTimeShares& shares, const Degradation& degradation) {
  const double useful = std::max(least_goodput, shares.useful / (1 + degradation.slowdown));
  shares.degraded = shares.useful - useful;
  shares.useful = useful;
}

}  // namespace

double ReliabilityResult::failures_per_day() const {
  double sum = 0;
  for (const FailureCause& cause : causes) sum += cause.per_day;
  return sum;
}

void expose_parts(ExposedParts& parts, const Cluster& cluster, int gpus, const Bill& bill) {
  const int nodes = nodes_used(cluster, gpus);
  parts.nodes += nodes;
  parts.gpus += gpus;
  const double fabric_share = nodes > 1 ? static_cast<double>(nodes) / cluster.nodes : 0;
  parts.nics += fabric_share * bill.quantity(PartKind::nic);
  parts.transceivers += fabric_share * bill.quantity(PartKind::transceiver);
  parts.switches += fabric_share * bill.quantity(PartKind::network_switch);
}

ReliabilityResult assess_reliability(std::vector<FailureCause> causes, const Cluster& cluster, int gpus,
                                     const JobOutput& output, const Economics& economics, std::uint64_t seed,
                                     const Degradation& degradation) {
  const ReliabilitySettings& settings = economics.reliability;
  ReliabilityResult result;
  result.degradation = degradation;
  const Seconds work = output.healthy_run_time.value_or(Seconds{}) * (1 + degradation.slowdown);
  result.causes = std::move(causes);
  result.checkpoints = output.checkpoint_size.has_value();
  double node_losses = 0;
  for (const FailureCause& cause : result.causes) node_losses += cause.loses_node ? cause.per_day : 0;

  const CheckpointPath path =
      checkpoint_path(output.checkpoint_size.value_or(Bytes{}), economics.storage, cluster, gpus);
  FailureProcess& process = result.process;
  process.mtbf = days(output.replicas / result.failures_per_day());
  process.restart =
      settings.restart_time.value_or(settings.detection_time + settings.launch_time + path.read + path.copy);
  if (!result.checkpoints) {
    result.outcome = outcome_without_state(process, work);
    count_degraded_time(result.outcome.shares, degradation);
    return result;
  }
  const bool asynchronous = settings.asynchronous_checkpoints;
  process.checkpoint = settings.checkpoint_time.value_or(asynchronous ? path.copy : path.copy + path.write);
  process.checkpoint_lag = asynchronous ? path.write : Seconds{};
  process.interval = settings.checkpoint_interval ? std::max(*settings.checkpoint_interval, process.checkpoint_lag)
                                                  : best_interval(process, output.step_time);
  if (settings.spare_nodes) {
    process.spare_nodes = *settings.spare_nodes + cluster.nodes - nodes_used(cluster, gpus);
  }
  process.repair = settings.repair_time;
  process.node_loss_share = node_losses / result.failures_per_day();
  result.outcome = simulate_failures(process, work, seed);
  count_degraded_time(result.outcome.shares, degradation);
  return result;
}

}  // namespace rackcast
