#include "models/training/folding/typical_step.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "models/flows/chosen_network.hpp"
#include "models/threads.hpp"
#include "models/training/folding/step_rhythm.hpp"
#include "models/training/folding/step_timer.hpp"
#include "models/training/memory/memory.hpp"
#include "sim/median.hpp"

namespace rackcast::training {
namespace {

constexpr Sampling sampling_of_an_answer{.moments = 8, .tasks = 200e3};
constexpr Sampling sampling_to_rank{.moments = 2, .tasks = 10e3, .coarseness = 3};
constexpr Sampling sampling_of_the_reference{.moments = 8, .tasks = 10e6};

// A few tenths of a second for an answer, and less for each plan of a search.
constexpr Effort effort_for_an_answer{
    .affordable_tasks = 300e3, .notable_data_wait = 0.02, .sampling = sampling_of_an_answer};
constexpr Effort effort_for_a_searched_plan{
    .affordable_tasks = 50e3, .notable_data_wait = 0.02, .sampling = {.moments = 4, .tasks = 20e3, .coarseness = 3}};

// A task costs more the more units share its links, so only small jobs afford a closer look.
constexpr int most_gpus_of_a_small_job = 256;
constexpr Effort effort_for_a_small_job{
    .affordable_tasks = 300e3, .notable_data_wait = 0.004, .unfolds_ranks = true, .sampling = sampling_of_an_answer};

struct OverHashes {
  std::unique_ptr<StepTimer> median;
  double fastest = 1, slowest = 1;  // as multiples of it
};

// The hashes are ranked folded, and only the median one is unfolded. They all meet the neighbours at the same moments.
OverHashes time_over_hashes(const StepModel& step, Effort effort, Sampling ranking = {}) {
  const std::vector<std::uint64_t> seeds = hash_seeds(step.setup.network, step.setup.options.seed, step.setup.job.gpus);
  if (seeds.size() == 1) return {std::make_unique<StepTimer>(step, seeds.front(), FoldLevel::stage, effort)};
  std::vector<std::unique_ptr<StepTimer>> ranked(seeds.size());
  for_each_index(seeds.size(), step.setup.options.threads, [&](std::size_t index) {
    ranked[index] = std::make_unique<StepTimer>(step, seeds[index], FoldLevel::stage, Effort{.sampling = ranking});
  });
  std::ranges::sort(ranked, {}, [](const auto& timer) { return std::pair(timer->time(), timer->hash_seed()); });
  const Seconds time = ranked[ranked.size() / 2]->time();
  OverHashes all{std::move(ranked[ranked.size() / 2]), ranked.front()->time() / time, ranked.back()->time() / time};
  ranked.clear();
  if (!all.median->serves(effort)) {
    all.median = std::make_unique<StepTimer>(step, all.median->hash_seed(), FoldLevel::stage, effort);
  }
  return all;
}

Effort effort_to_answer(const StepModel& step) {
  return step.setup.job.gpus <= most_gpus_of_a_small_job ? effort_for_a_small_job : effort_for_an_answer;
}

TrainingResult report_step(const StepModel& step, OverHashes timed) {
  const JobSetup& setup = step.setup;
  const TrainingJob& job = setup.job;
  const SimulationOptions& options = setup.options;
  auto& [typical, fastest, slowest] = timed;
  if (options.rhythm) *options.rhythm = step_rhythm(step, typical->hash_seed());
  if (options.every_rank) {
    typical = std::make_unique<StepTimer>(step, typical->hash_seed(), FoldLevel::rank,
                                          Effort{.sampling = sampling_of_the_reference});
  }
  typical->move_to(on_chosen_network(setup.network, options));

  TrainingResult result{
      .plan = step.plan(), .fastest = typical->time() * fastest, .slowest = typical->time() * slowest};
  result.step_time = typical->time();
  for (int part = 0; part < part_count; ++part) {
    const Seconds time = typical->parts().times[part];
    if (time.value != 0) result.breakdown.push_back({std::string(part_name(static_cast<Part>(part))), time});
  }
  FlopRate peak;
  for (int kind = 0; kind < step.kinds(); ++kind) {
    const int gpus = job.gpus / step.plan().pipeline * (step.end_stage(kind) - step.kind(kind).first_stage);
    peak += peak_rate(step.kind(kind).setup.operators.gpu(), job.precision) * gpus;
    const TrainingMemory memory = memory_of_kind(step, kind);
    const auto fill = [](const TrainingMemory& it) { return it.peak() / usable_memory(it.capacity); };
    if (kind == 0 || fill(memory) > fill(result.memory)) result.memory = memory;
  }
  const double tokens = static_cast<double>(job.global_batch) * static_cast<double>(job.sequence_length);
  // Frozen weights need no gradient: two of a layer's three products remain.
  const Flops work =
      training_flops_per_token(job.model, job.sequence_length, job.mtp_layers) * tokens * (job.lora ? 2.0 / 3 : 1);
  result.mfu = work / result.step_time / peak;
  result.busy_share = (typical->parts().kernels() + typical->parts()[Part::overlap_slowdown]) / result.step_time;
  result.checkpoint_size = checkpoint_size(step.share, step.layout);
  result.tiers = typical->tiers();
  if (setup.options.record_timeline) result.timeline = typical->timeline();
  result.warnings = typical->warnings();
  if (!result.memory.fits) {
    const Bytes unit = gibibytes(1);
    result.warnings.push_back(fmt::format(
        "the plan does not fit in memory: it needs {:.1f} GiB, and {:.1f} of the GPU's {:.1f} are left beside the "
        "allocator, CUDA and NCCL",
        result.memory.peak() / unit, usable_memory(result.memory.capacity) / unit, result.memory.capacity / unit));
  }
  return result;
}

SearchedStep as_searched(const StepModel& step, OverHashes timed) {
  const Seconds time = timed.median->time();
  if (!timed.median->serves(effort_to_answer(step))) return {time};
  return {time, std::make_shared<const TrainingResult>(report_step(step, std::move(timed)))};
}

}  // namespace

Seconds bound_over_hashes(const StepModel& step, Seconds to_beat, const std::function<Seconds(std::uint64_t)>& under) {
  const std::vector<std::uint64_t> seeds = hash_seeds(step.setup.network, step.setup.options.seed, step.setup.job.gpus);
  std::vector<Seconds> times;
  std::size_t beaten = 0;
  for (const std::uint64_t seed : seeds) {
    times.push_back(under(seed));
    if (times.back() > to_beat && ++beaten > seeds.size() / 2) return times.back();
  }
  return middle_of(times);
}

Seconds sketched_step_time(const StepModel& step, Seconds to_beat) {
  return bound_over_hashes(step, to_beat,
                           [&](std::uint64_t seed) { return StepTimer(step, seed, FoldLevel::sketch).time(); });
}

SearchedStep searched_step(const StepModel& step) {
  return as_searched(step, time_over_hashes(step, effort_for_a_searched_plan));
}

std::optional<SearchedStep> searched_step_if_quick(const StepModel& step) {
  const JobSetup& setup = step.setup;
  const std::vector<std::uint64_t> seeds = hash_seeds(setup.network, setup.options.seed, setup.job.gpus);
  const bool crowded = setup.options.neighbours || setup.network.cluster().placement == Placement::scattered;
  if (seeds.size() > 1 || crowded) return std::nullopt;
  auto folded = std::make_shared<StepBuilder>(step, FoldLevel::stage, seeds.front());
  if (folded->detail() == Detail::every_segment || wants_unfolding(step, *folded)) return std::nullopt;
  return as_searched(step,
                     {std::make_unique<StepTimer>(step, seeds.front(), std::move(folded), effort_for_a_searched_plan)});
}

TrainingResult simulate_plan(const JobSetup& setup, const Plan& plan) {
  const PlannedStep planned(setup, plan);
  return simulate_step(planned.model);
}

TrainingMemory memory_of_kind(const StepModel& step, int kind) {
  const StageKind own = step.kind(kind);
  return peak_memory(own.share, step.layout, own.setup.operators.gpu().memory, own.first_stage, step.end_stage(kind));
}

TrainingResult simulate_step(const StepModel& step) {
  // A neighbour is only ever played folded.
  const Effort effort = step.setup.options.rhythm ? Effort{} : effort_to_answer(step);
  return report_step(step, time_over_hashes(step, effort, sampling_to_rank));
}

}  // namespace rackcast::training
