#include <fmt/core.h>

#include <algorithm>

#include "models/rl/lengths.hpp"
#include "tools/report/views/assumptions_view.hpp"
#include "tools/report/views/workloads/workload_view.hpp"

namespace rackcast {
namespace {

std::string rl_phase_name(RlPhase phase) { return std::string(rl_phase_names.at(static_cast<std::size_t>(phase))); }

std::string rl_gpus_words(const RlJob& job) {
  if (!job.rollout.split()) return fmt::format("{} shared", format_count(job.gpus));
  return fmt::format("{} rollout + {} trainer", format_count(job.rollout.gpus),
                     format_count(job.gpus - job.rollout.gpus));
}

// Which phase binds, and what that leaves waiting.
std::string rl_binding_words(const RlResult& rl) {
  const RlStep& step = rl.step;
  if (rl.work.job.rollout.staleness == 0) {
    return fmt::format("Its longest phase is {}, at {}.", part_phrase(rl_phase_name(step.binding)),
                       format_share(step.critical[step.binding] / step.time()));
  }
  const Seconds ahead = step.phases.trainer_side() - step.phases.rollout_side();
  return ahead.value >= 0 ? fmt::format("The trainer is the slower side, and the rollout has {} a step to spare.",
                                        format_duration(ahead))
                          : fmt::format("The rollout is the slower side, and the trainer waits {} a step for it.",
                                        format_duration(ahead * -1.0));
}

std::vector<Figure> rl_figures(const RlOutcome& outcome, const Result& result) {
  const RlResult& rl = outcome.rl;
  const RlWork& work = rl.work;
  const TrainingMemory& trainer = work.learner.update.memory;
  std::vector<Figure> figures{
      {{"GPUs", "gpus"}, {rl_gpus_words(work.job), static_cast<double>(work.job.gpus)}},
      {{"Step time", "step_time_s"}, {rl.step.time().value, Measure::seconds}, Figure::Best::lowest, true}};
  add_interval_figures(figures, {outcome.low.value, outcome.high.value}, Measure::seconds, "step_time", "s");
  figures.insert(figures.end(),
                 {{{"Response tokens a second", "tokens_per_s"},
                   {result.summary.output.per_second, Measure::count},
                   Figure::Best::highest,
                   true},
                  {{"Cost of a step", "step_usd"}, {usd_per_step(result), Measure::usd}, Figure::Best::lowest},
                  {{"Binding phase", "binding_phase"}, part_label(rl_phase_name(rl.step.binding))},
                  {{"Staleness", "staleness"}, {static_cast<double>(work.job.rollout.staleness), Measure::count}},
                  {{"Rollout's memory", "rollout_peak_bytes"},
                   peak_memory_cell(work.rollout.memory.peak(), work.rollout.memory.fits)},
                  {{"Trainer's memory", "trainer_peak_bytes"}, peak_memory_cell(trainer.peak(), trainer.fits)},
                  {{"Rollout's plan", "rollout_plan"}, describe_plan(work.rollout.plan)},
                  {{"Trainer's plan", "plan"}, describe_plan(work.learner.update.plan)}});
  for (std::size_t index = 0; index < rl_phase_names.size(); ++index) {
    figures.push_back(csv_figure(std::string(rl_phase_names.at(index)) + "_s",
                                 {rl.step.phases.times.at(index).value, Measure::seconds}));
  }
  figures.push_back(csv_figure("rollout_gpus", {static_cast<double>(work.job.rollout.gpus), Measure::count}));
  return figures;
}

std::string rl_phase_detail(const RlResult& rl, RlPhase phase) {
  const RlWork& work = rl.work;
  switch (phase) {
    case RlPhase::rollout:
      return fmt::format("{} of it waits for the last responses, of up to {} tokens", format_duration(rl.tail),
                         format_count(work.rollout.longest));
    case RlPhase::rewards:
      return work.job.reward_time ? "as stated" : "checking answers on the host";
    case RlPhase::reload:
      return "the trainer's weights and optimizer return from the host";
    case RlPhase::log_probs:
      return work.job.reference ? "a forward pass of the policy, and one of the reference"
                                : "a forward pass of the policy";
    case RlPhase::update:
      return fmt::format("{:.3g} x {} of {} tokens", work.learner.updates,
                         format_counted(work.learner.job.global_batch, "pack"),
                         format_count(work.learner.job.sequence_length));
    default:
      return fmt::format("{} in {} tensors; {} of it is on the links", format_bytes(work.sync.size),
                         format_large(work.sync.tensors), format_duration(work.sync.gather + work.sync.broadcast));
  }
}

Section rl_phases_section(const RlResult& rl) {
  Table table{.columns = {{"Phase"}, {"Time"}, {}}};
  for (std::size_t index = 0; index < rl_phase_names.size(); ++index) {
    const auto phase = static_cast<RlPhase>(index);
    if (rl.step.phases[phase].value == 0) continue;
    const bool hidden = rl.step.critical[phase].value == 0;
    table.rows.push_back(
        {part_label(rl_phase_name(phase)) + (hidden ? " (hidden)" : ""),
         {rl.step.phases[phase].value, Measure::seconds, phase == rl.step.binding ? Tone::strong : Tone::plain},
         {rl_phase_detail(rl, phase), Tone::faint}});
  }
  return {"The phases", {table}};
}

Section rl_memory_section(const RlWork& work) {
  const TrainingMemory& trainer = work.learner.update.memory;
  const RolloutMemory& server = work.rollout.memory;
  const StackedChart chart{
      fmt::format("Of {}{}", format_bytes(trainer.capacity), work.job.rollout.split() ? "" : "; the two take turns"),
      Measure::bytes,
      {"Weights", "Gradients", "Optimizer state", "Activations", "Cache"},
      {{"Rollout", {server.weights.value, 0, 0, server.activations.value, server.cache.value}},
       {"Trainer",
        {trainer.weights.value, trainer.gradients.value, trainer.optimizer.value, trainer.activations.value, 0}}}};
  return {"Memory of the fullest GPU", {chart}};
}

Section rl_lengths_section(const RlWork& work) {
  constexpr int steps = 100;
  const ResponseLengths lengths(work.job);
  XyChart::Series series{.name = "Responses", .points = {{0, 1}}, .style = XyChart::Style::line};
  for (int step = 1; step < steps; ++step) {
    const double ended = 1.0 * step / steps;
    series.points.push_back({1.0 * std::min(work.rollout.longest, lengths.quantile(ended)), 1 - ended});
  }
  series.points.push_back({1.0 * work.rollout.longest, 0});
  const XyChart chart{.title = "The rollout ends with its longest response",
                      .x = {"Tokens written", Measure::count},
                      .y = {"Responses still running", Measure::share},
                      .series = {series},
                      .markers = {{"mean", 1.0 * work.job.response_tokens, {}}}};
  return {"The lengths of the responses", {chart}, Audience::html_only};
}

}  // namespace

WorkloadView view_outcome(const RlOutcome& outcome, const Result& result) {
  const RlResult& rl = outcome.rl;
  const RlJob& job = rl.work.job;
  const std::string step = format_duration(rl.step.time()), price = format_usd(usd_per_step(result));
  WorkloadView view;
  view.job = fmt::format("Reinforcement learning on {} in {}, {} of about {} tokens a step",
                         job.model.name.empty() ? "a model" : job.model.name, precision_name(job.precision),
                         format_counted(job.responses, "response"), format_count(job.response_tokens));
  view.verdict = fmt::format("{} step takes {} and costs {}. {}",
                             rl.fits() ? "A" : "These plans do not fit in memory. If they did, a", step, price,
                             rl_binding_words(rl));
  view.figures = rl_figures(outcome, result);
  view.key_figures = {
      {"Step time", step, fmt::format("90%: {} to {}", format_duration(outcome.low), format_duration(outcome.high))},
      {"A step costs", price, "GPUs: " + rl_gpus_words(job)}};
  view.sections = {rl_phases_section(rl), rl_lengths_section(rl.work), rl_memory_section(rl.work)};
  view.interval = {outcome.low.value, outcome.high.value};
  view.timeline = &rl.timeline;
  view.assumptions = {
      model_assumption(job.model),
      {"Software", fmt::format("{} and {}, driven as NeMo-RL drives them", job.software.base, job.rollout.server),
       "github.com/NVIDIA-NeMo/RL"},
      {"Lengths",
       fmt::format("log-normal with a spread of {:g}, capped at {} tokens with the prompt", job.response_spread,
                   format_count(job.max_tokens)),
       job.response_spread == RlJob{}.response_spread ? "an estimate" : "stated"}};
  return view;
}

PlansView view_plans(const RlOutcome& best, const PlanRanking& ranking) {
  Table table{.columns = {{"#"}, {"GPUs"}, {"Rollout"}, {"Trainer"}, {"Step"}, {"Slower"}, {"Binds"}}};
  for (const Result& result : ranking.results) {
    const RlResult& rl = std::get<RlOutcome>(result.outcome).rl;
    const bool wins = table.rows.empty();
    const Tone tone = wins ? Tone::good : Tone::plain;
    table.rows.push_back({{static_cast<double>(table.rows.size() + 1), Measure::count},
                          {rl_gpus_words(rl.work.job), tone},
                          {describe_plan(rl.work.rollout.plan), tone},
                          {describe_plan(rl.work.learner.update.plan), tone},
                          {rl.step.time().value, Measure::seconds, tone},
                          wins ? Cell() : Cell(rl.step.time() / best.rl.step.time() - 1, Measure::change),
                          part_label(rl_phase_name(rl.step.binding))});
  }
  const std::string splits =
      ranking.candidates > 1 ? fmt::format("weighed {} of the GPUs, and ", format_counted(ranking.candidates, "split"))
                             : "";
  return {.noun = "Plan",
          .verdict = fmt::format("The best plan has the {}.", describe_arrangement(best.rl.work)),
          .reason = fmt::format("The search {}timed {} of the two sides' best plans.", splits,
                                format_counted(ranking.simulated, "pair")),
          .heading = "The best plans",
          .table = std::move(table)};
}

}  // namespace rackcast
