#include <fmt/core.h>

#include "tools/report/views/assumptions_view.hpp"
#include "tools/report/views/cluster_view.hpp"
#include "tools/report/views/workloads/workload_view.hpp"

namespace rackcast {
namespace {

std::vector<Figure> training_figures(const TrainingOutcome& outcome, const TrainingJob& job, const std::string& plan,
                                     const std::string& processor) {
  const TrainingResult& step = outcome.step;
  std::vector<Figure> figures{
      {{processors_heading(processor), "gpus"}, {static_cast<double>(job.gpus), Measure::count}},
      {{"Step time", "step_time_s"}, {step.step_time.value, Measure::seconds}, Figure::Best::lowest, true}};
  add_interval_figures(figures, {outcome.low.value, outcome.high.value}, Measure::seconds, "step_time", "s");
  figures.insert(
      figures.end(),
      {{{"Tokens a second", "tokens_per_s"}, {outcome.tokens_per_s, Measure::count}, Figure::Best::highest, true},
       {{"MFU", "mfu"}, {step.mfu, Measure::share}, Figure::Best::highest, true},
       {{"Peak memory", "peak_bytes"}, peak_memory_cell(step.memory.peak(), step.memory.fits)},
       {{"Plan", "plan"}, plan}});
  const std::string switches = describe_switches(job.software);
  figures.push_back({{"Switches", "switches"}, switches.empty() ? "none" : switches});
  figures.push_back(csv_figure("global_batch", {static_cast<double>(job.global_batch), Measure::count}));
  figures.push_back(csv_figure("launchable", outcome.launchable ? "true" : "false"));
  return figures;
}

Section memory_section(const TrainingMemory& memory, const std::string& processor) {
  const StackedChart chart{
      fmt::format("{} of {}{}", format_bytes(memory.peak()), format_bytes(memory.capacity),
                  memory.fits ? "" : ": too much, with the room that the allocator, CUDA and NCCL need"),
      Measure::bytes,
      {"Weights", "Gradients", "Optimizer state", "Activations"},
      {{"", {memory.weights.value, memory.gradients.value, memory.optimizer.value, memory.activations.value}}}};
  return {"Memory of the fullest " + processor, {chart}};
}

Section spans_section(const std::vector<TrainingOutcome::Span>& spans) {
  Table table{.columns = {{"Group"}, {"GPUs"}, {"Stages"}, {"Layers"}, {"Layers a stage"}, {"Peak memory"}, {"Of"}}};
  for (const TrainingOutcome::Span& span : spans) {
    const KindShare& share = span.share;
    table.rows.push_back({span.groups, fmt::format("{} {}", format_count(share.gpus), span.gpu),
                          Cell(1.0 * share.stages, Measure::count), Cell(1.0 * share.layers, Measure::count),
                          Cell(format_number(1.0 * share.layers / share.stages), 1.0 * share.layers / share.stages),
                          peak_memory_cell(share.memory.peak(), share.memory.fits),
                          Cell(share.memory.capacity.value, Measure::bytes)});
  }
  return {"The pipeline, by kind of node", {table}};
}

std::vector<Cell> software_assumption(const TrainingSoftware& software) {
  std::vector<Cell> row{"Software", fmt::format("{}, {}, {} FlashAttention", software.base,
                                                software.compiled ? "compiled" : "not compiled",
                                                software.flash_attention ? "with" : "without")};
  for (const TrainerEntry& trainer : known_trainers()) {
    if (trainer.usual.base == software.base) row.emplace_back(trainer.source);
  }
  return row;
}

}  // namespace

WorkloadView view_outcome(const TrainingOutcome& outcome, const Result& result) {
  const TrainingJob& job = std::get<TrainingWorkload>(result.scenario.workload).job;
  const TrainingResult& step = outcome.step;
  const std::string tokens = format_large(outcome.tokens_per_s);
  const std::string processor = processor_noun(result.scenario.cluster);
  WorkloadView view;
  view.job = fmt::format("{} {} in {}, {} of {} tokens a step", job.lora ? "LoRA tuning of" : "Training",
                         job.model.name.empty() ? "a model" : job.model.name, precision_name(job.precision),
                         format_counted(job.global_batch, "sequence"), format_count(job.sequence_length));
  view.verdict = fmt::format("{} step takes {}: {} tokens a second.",
                             step.memory.fits ? "A" : "This plan does not fit in memory. If it did, a",
                             format_duration(step.step_time), tokens);
  view.figures = training_figures(outcome, job, result.summary.plan, processor);
  view.key_figures = {
      {"Step time", format_duration(step.step_time),
       fmt::format("90%: {} to {}", format_duration(outcome.low), format_duration(outcome.high))},
      {"Tokens a second", tokens, format_share(step.mfu) + " of peak FLOP/s"},
  };
  view.sections = {memory_section(step.memory, processor)};
  if (!outcome.spans.empty()) view.sections.push_back(spans_section(outcome.spans));
  view.interval = {outcome.low.value, outcome.high.value};
  view.timeline = &step.timeline;
  view.assumptions = {model_assumption(job.model), software_assumption(job.software)};
  return view;
}

}  // namespace rackcast
