#include "models/rl/learner.hpp"

#include <algorithm>
#include <cmath>

#include "models/rl/lengths.hpp"
#include "models/rl/site.hpp"
#include "models/training/folding/typical_step.hpp"
#include "sim/arithmetic.hpp"

namespace rackcast {
namespace {

constexpr std::int64_t pack_alignment = 128;
constexpr int most_packed_sequences = 4096;

std::int64_t next_multiple(double count, std::int64_t unit) {
  return static_cast<std::int64_t>(std::ceil(count / static_cast<double>(unit) - 1e-9)) * unit;
}

// The sequences of one optimizer step.
struct PackedBatch {
  double packs = 0;
  int longest = 0;
  double attended = 0;  // the length of the sequence that a mean token is part of
};

PackedBatch pack_batch(const RlJob& job) {
  const int count = std::min(job.train_batch, most_packed_sequences);
  std::vector<int> lengths = ResponseLengths(job).sample(count);
  double tokens = 0, squares = 0;
  for (int& length : lengths) {
    length += job.prompt_tokens;
    tokens += length;
    squares += 1.0 * length * length;
  }
  return {1.0 * count_packs(lengths, job.max_tokens) * job.train_batch / count, lengths.back(), squares / tokens};
}

// Where the ranks need more packs than the batch fills, each is that much shorter.
void deal_packs(TrainingJob& training, const RlJob& job, const PackedBatch& batch, std::int64_t multiple) {
  training.global_batch = next_multiple(batch.packs, multiple);
  const double length = job.max_tokens * batch.packs / static_cast<double>(training.global_batch);
  training.sequence_length = next_multiple(std::max<double>(length, batch.longest), pack_alignment);
}

// Every replica gets whole micro-batches, and some schedules need whole rounds of them.
Plan fit_packs_to_plan(TrainingJob& training, const RlJob& job, const PackedBatch& batch, const PlanRequest& request) {
  const std::int64_t stages = request.pipeline.value_or(1);
  const std::int64_t replica = stages * request.tensor.value_or(1) * request.context.value_or(1);
  const std::int64_t data = request.data.value_or(static_cast<int>(std::max<std::int64_t>(1, training.gpus / replica)));
  if (replica <= training.gpus && data * replica <= training.gpus) training.gpus = static_cast<int>(data * replica);
  const bool in_rounds = request.virtual_stages.value_or(1) > 1;
  const bool two_ways = request.schedule.value_or({}) == PipelineSchedule::dualpipe_v;
  const std::int64_t round = two_ways ? 2 * stages : (in_rounds ? stages : 1);
  deal_packs(training, job, batch, data * request.micro_batch.value_or(1) * round);
  return complete_plan(request, training);
}

// A token attends within its own response, and not to the rest of its pack.
double attended_share(const TrainingJob& training, const PackedBatch& batch) {
  const auto attention = [&](std::int64_t length) {
    return training_flops_per_token(training.model, length) - training_flops_per_token(training.model, 1);
  };
  const Flops whole = attention(training.sequence_length);
  return whole.value > 0 ? std::min(1.0, attention(std::llround(batch.attended)) / whole) : 1;
}

// The first micro-batch passes every stage, and the others follow at the pace of the slowest. Sharded weights are
// gathered for each.
Seconds least_forward_pass(const training::StepModel& step, double micro_batches) {
  Seconds through, slowest;
  for (int stage = 0; stage < step.plan().pipeline; ++stage) {
    Seconds time = step.blocks.least(step.layout.stages[stage]).forward + step.pass_gap();
    if (step.plan().zero == 3) {
      Seconds gathers;
      for (const training::Exchange& gather : step.gathers(step.held_by(stage))) {
        gathers += step.setup.tuner.choose(step.shapes[gather.axis], gather.call).estimate;
      }
      time = step.plan().overlap_data ? std::max(time, gathers) : time + gathers;
    }
    through += time;
    slowest = std::max(slowest, time);
  }
  return through + slowest * (micro_batches - 1);
}

LearnerRun simulate_learner(const RlSite& site, TrainingJob trained, const PlanRequest& request,
                            const PackedBatch& batch) {
  const Plan plan = fit_packs_to_plan(trained, site.job, batch, request);
  LearnerRun run{.job = std::move(trained), .updates = 1.0 * site.job.responses / site.job.train_batch};
  SimulationOptions options = site.options;
  options.record_timeline = false;
  training::JobSetup setup(run.job, site.nodes, site.profile, options);
  setup.attended_share = attended_share(run.job, batch);
  run.update = training::simulate_plan(setup, plan);

  // Shared links and slow GPUs hold a forward pass up in the same proportion as they do the update.
  const training::PlannedStep planned(setup, plan);
  const double held_up = std::max(1.0, run.update.step_time / planned.model.least_step_time());
  run.forward = least_forward_pass(planned.model, run.micro_batches() * run.updates) * held_up;
  return run;
}

// The training model's faults, in this job's keys.
InputError in_rl_keys(Fault fault) {
  for (std::string* text : {&fault.key, &fault.remedy}) {
    for (const auto& [theirs, ours] : {std::pair<std::string_view, std::string_view>{"global_batch", "train_batch"},
                                       {"sequence_length", "max_tokens"}}) {
      if (const std::size_t at = text->find(theirs); at != std::string::npos) text->replace(at, theirs.size(), ours);
    }
  }
  return InputError(std::move(fault));
}

}  // namespace

std::vector<LearnerRun> simulate_learners(const RlSite& site, int gpus, int keep) try {
  const RlJob& job = site.job;
  const PackedBatch batch = pack_batch(job);
  TrainingJob trained{.model = job.model,
                      .precision = job.precision,
                      .software = job.software,
                      .gpus = gpus,
                      .expert_routing = job.expert_routing};
  // Packs differ in their sequences, so no graph can be replayed unless the user says that it is.
  if (!trained.software.cuda_graphs) trained.software.cuda_graphs = CudaGraphs::none;
  if (!job.plan.needs_search()) return {simulate_learner(site, trained, job.plan, batch)};

  // The search takes a fixed batch, so it is given one that most counts of replicas divide.
  std::int64_t multiple = 1;
  for (const int divisor : divisors(gpus)) {
    if (divisor <= batch.packs) multiple = divisor;
  }
  deal_packs(trained, job, batch,
             std::int64_t{job.plan.data.value_or(static_cast<int>(multiple))} * job.plan.micro_batch.value_or(1));
  const PlanSearch search = search_plans(trained, job.plan, site.cluster(), site.profile, site.options.for_search(),
                                         {.keep = keep, .range = {.idle_gpus = true}});
  std::vector<LearnerRun> runs;
  runs.reserve(search.best.size());
  for (const FoundPlan& found : search.best) {
    runs.push_back(simulate_learner(site, found.job, PlanRequest::exactly(found.plan), batch));
  }
  return runs;
} catch (const InputError& error) {
  throw in_rl_keys(error.fault());
}

}  // namespace rackcast
