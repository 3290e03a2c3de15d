#include "models/rl/step.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "models/rl/site.hpp"
#include "models/training/work/work_writer.hpp"

namespace rackcast {
namespace {

// The policy's weights go to the host, the reference's come in their place, and the policy's come back.
constexpr double reference_swaps = 3;

void add_tier_loads(std::vector<TierLoad>& sum, const std::vector<TierLoad>& loads, double share, bool same_links) {
  for (const TierLoad& load : loads) {
    auto tier = std::ranges::find(sum, load.tier, &TierLoad::tier);
    if (tier == sum.end()) tier = sum.insert(sum.end(), {.tier = load.tier});
    tier->mean = std::min(1.0, same_links ? tier->mean + load.mean * share : std::max(tier->mean, load.mean * share));
    tier->peak = std::max(tier->peak, load.peak);
    tier->others = std::max(tier->others, load.others);
  }
}

void add_use_of_hardware(RlResult& result) {
  const RlWork& work = result.work;
  const LearnerRun& learner = work.learner;
  const Seconds step = result.step.time();
  const double passes = work.job.reference ? 2 : 1;
  const double training = (learner.update.step_time * learner.updates + learner.forward * passes) / step;
  const double serving = work.rollout.time / work.rollout.steps / step;
  const double serving_gpus = 1.0 * work.rollout.plan.replica_gpus() * work.rollout.plan.replicas;
  result.busy_share =
      (training * learner.update.busy_share * learner.job.gpus + serving * work.rollout.busy_share * serving_gpus) /
      work.job.gpus;
  add_tier_loads(result.tiers, learner.update.tiers, training, true);
  add_tier_loads(result.tiers, work.rollout.tiers, serving, !work.job.rollout.split());
  add_tier_loads(result.tiers, work.sync.tiers, (work.sync.gather + work.sync.broadcast) / step, true);
  std::ranges::sort(result.tiers, {}, &TierLoad::tier);
}

Timeline rl_timeline(const RlJob& job, const RlStep& step) {
  Timeline timeline;
  timeline.tracks.push_back({job.rollout.split() ? "rollout GPUs" : "all GPUs", "compute"});
  if (job.rollout.split()) timeline.tracks.push_back({"trainer GPUs", "compute"});
  Seconds clock;
  for (std::size_t index = 0; index < rl_phase_names.size(); ++index) {
    const auto phase = static_cast<RlPhase>(index);
    if (phase == RlPhase::reload && job.rollout.staleness > 0) clock = {};
    if (phase == RlPhase::weight_sync) clock = std::max(clock, step.time() - step.phases[phase]);
    if (step.phases[phase].value <= 0) continue;
    std::string name(rl_phase_names.at(index));
    std::ranges::replace(name, '_', ' ');
    const Timeline::Slice slice{name, name, clock, clock + step.phases[phase]};
    clock = slice.end;
    (phase <= RlPhase::rewards ? timeline.tracks.front() : timeline.tracks.back()).slices.push_back(slice);
    if (phase == RlPhase::weight_sync && job.rollout.split()) timeline.tracks.front().slices.push_back(slice);
  }
  return timeline;
}

std::vector<std::string> rl_warnings(const RlWork& work, const Gpu& gpu) {
  const RlJob& job = work.job;
  const RolloutRun& rollout = work.rollout;
  std::vector<std::string> warnings = work.learner.update.warnings;
  for (std::string& warning : warnings) warning.insert(0, "in the update, ");
  if (!rollout.memory.fits) {
    warnings.push_back(fmt::format(
        "the rollout's plan does not fit in memory: its weights take {:.1f} GiB of each GPU, and it needs room for a "
        "cache too",
        rollout.memory.weights / gibibytes(1)));
  } else if (rollout.preemptions * 10 > rollout.responses) {
    warnings.push_back(
        fmt::format("a rollout replica's cache ran out {:.0f} times in {} responses, and each time one was computed "
                    "again; a higher "
                    "rollout.software.memory_utilization would lessen that",
                    rollout.preemptions, rollout.responses));
  }
  const TrainingMemory& held = work.learner.update.memory;
  const Bytes parked = held.weights * (job.reference ? 2.0 : 1.0) + held.optimizer + rollout.memory.weights;
  if (!job.rollout.split() && gpu.host_memory.value > 0 && parked > gpu.host_memory) {
    warnings.push_back(
        fmt::format("to take turns on the GPUs, the trainer and the rollout keep {:.0f} GiB a GPU in the host's "
                    "memory, which has only {:.0f} GiB for each",
                    parked / gibibytes(1), gpu.host_memory / gibibytes(1)));
  }
  const auto warn_of_idle = [&](const char* side, int used, int given) {
    if (used >= given) return;
    warnings.push_back(fmt::format("the {} plan leaves {} of its {} GPUs idle", side, given - used, given));
  };
  warn_of_idle("rollout's", rollout.plan.replica_gpus() * rollout.plan.replicas,
               job.rollout.split() ? job.rollout.gpus : job.gpus);
  warn_of_idle("trainer's", work.learner.job.gpus, job.gpus - job.rollout.gpus);
  return warnings;
}

}  // namespace

Seconds RlPhases::total() const { return std::accumulate(times.begin(), times.end(), Seconds{}); }

Seconds rollout_pace(const RolloutRun& run, const RlParameters& fitted) {
  return (run.time + fitted.iteration_time * run.iterations) / run.steps;
}

RlStep time_rl_step(const RlWork& work, const Gpu& gpu, const Profile& profile) {
  const RlJob& job = work.job;
  const LearnerRun& learner = work.learner;
  const TrainingMemory& held = learner.update.memory;
  const RlParameters fitted = rl_parameters(profile);
  const DataRate copy_rate = std::min(DataRate{fitted.host_copy_rate * 1e9}, training::host_link_rate(gpu));
  const double host_speed = job.software.host_speed;
  const Seconds packing = fitted.pack_time * learner.micro_batches() * learner.updates / host_speed;
  const Seconds losses = fitted.loss_time * job.responses / learner.update.plan.data / host_speed;

  RlStep step;
  RlPhases& phases = step.phases;
  phases[RlPhase::rollout] = rollout_pace(work.rollout, fitted);
  phases[RlPhase::rewards] = job.reward_time.value_or(fitted.reward_time * job.responses);
  phases[RlPhase::log_probs] = (learner.forward + packing) * (job.reference ? 2 : 1);
  if (job.reference) phases[RlPhase::log_probs] += held.weights * reference_swaps / copy_rate;
  phases[RlPhase::update] = learner.update.step_time * learner.updates + packing + losses;
  phases[RlPhase::weight_sync] =
      work.sync.gather + work.sync.broadcast + fitted.tensor_time * work.sync.tensors / host_speed;
  if (!job.rollout.split()) {
    // Each side waits in the host's memory while the other has the GPU.
    const Seconds server = work.rollout.memory.weights / copy_rate;
    const Seconds trainer = (held.weights + held.optimizer) / copy_rate;
    phases[RlPhase::rollout] += server;
    phases[RlPhase::reload] = trainer;
    phases[RlPhase::weight_sync] += trainer + server;
  }

  step.critical = phases;
  if (job.rollout.staleness > 0) {
    const bool rollout_binds = phases.rollout_side() > phases.trainer_side();
    for (const RlPhase phase : {RlPhase::rollout, RlPhase::rewards, RlPhase::log_probs, RlPhase::update}) {
      if ((phase <= RlPhase::rewards) != rollout_binds) step.critical[phase] = {};
    }
  }
  step.binding = static_cast<RlPhase>(std::ranges::max_element(step.critical.times) - step.critical.times.begin());
  return step;
}

RlResult describe_rl_step(const RlSite& site, RlWork work) {
  RlResult result{.work = std::move(work)};
  const RolloutRun& rollout = result.work.rollout;
  result.step = time_rl_step(result.work, site.cluster().node.gpu, site.profile);

  RlJob even = result.work.job;
  even.response_spread = 0;
  const RolloutRun without_tail =
      simulate_rollout({even, site.nodes, site.profile, site.options}, rollout.plan, even.gpus, rollout.steps);
  const RlParameters fitted = rl_parameters(site.profile);
  result.tail = std::max(Seconds{}, rollout_pace(rollout, fitted) - rollout_pace(without_tail, fitted));

  add_use_of_hardware(result);
  if (site.options.record_timeline) result.timeline = rl_timeline(result.work.job, result.step);
  result.warnings = rl_warnings(result.work, site.cluster().node.gpu);
  if (site.options.network == NetworkChoice::queues) {
    result.warnings.emplace_back(
        "--network queues applies only to the trainer's update; the rollout and the weights' transfers still use the "
        "rates model");
  }
  return result;
}

std::string describe_plan(const RolloutPlan& plan) {
  std::string words =
      fmt::format("{} replica{} of tensor {}", plan.replicas, plan.replicas == 1 ? "" : "s", plan.tensor);
  if (plan.pipeline > 1) words += fmt::format(", pipeline {}", plan.pipeline);
  if (plan.expert > 1) words += fmt::format(", expert {}", plan.expert);
  return words + (plan.data_parallel_attention ? ", data-parallel attention" : "");
}

std::string describe_arrangement(const RlWork& work) {
  const RolloutSide& side = work.job.rollout;
  const std::string rollout = describe_plan(work.rollout.plan), trainer = describe_plan(work.learner.update.plan);
  if (!side.split()) return fmt::format("rollout ({}) and trainer ({}) on the same GPUs", rollout, trainer);
  return fmt::format("rollout on {} GPUs ({}) and trainer on {} ({}), at staleness {}", side.gpus, rollout,
                     work.job.gpus - side.gpus, trainer, side.staleness);
}

}  // namespace rackcast
