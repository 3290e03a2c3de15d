#include <fmt/core.h>

#include "tools/report/views/workloads/workload_view.hpp"

namespace rackcast {
namespace {

const TrainingJob& job_of(const Result& result) { return std::get<TrainingWorkload>(result.scenario.workload).job; }

// The plan, with what its job has that the best one's has not.
std::string plan_beside_best(const Result& result, const Result& best) {
  const TrainingJob& job = job_of(result);
  std::string words = result.summary.plan;
  if (job.gpus < result.scenario.cluster.gpus()) words += fmt::format(", on {}", format_counted(job.gpus, "GPU"));
  if (job.global_batch != job_of(best).global_batch) words += fmt::format(", batch {}", format_count(job.global_batch));
  const std::string switches = describe_switches(job.software);
  if (switches == describe_switches(job_of(best).software)) return words;
  return words + "; " + (switches.empty() ? "no switches" : switches);
}

Table training_plans_table(const PlanRanking& ranking) {
  Table table{.columns = {{"#"}, {"Plan"}, {"Step"}, {"Slower"}, {"MFU"}, {"Memory"}}};
  const Result& best = ranking.results.front();
  for (const Result& result : ranking.results) {
    const TrainingResult& step = std::get<TrainingOutcome>(result.outcome).step;
    const bool wins = table.rows.empty();
    const Tone tone = wins ? Tone::good : Tone::plain;
    const double slower = best.summary.output.per_second / result.summary.output.per_second - 1;
    table.rows.push_back({{static_cast<double>(table.rows.size() + 1), Measure::count},
                          {plan_beside_best(result, best), tone},
                          {step.step_time.value, Measure::seconds, tone},
                          wins ? Cell() : Cell(slower, Measure::change),
                          {step.mfu, Measure::share},
                          {step.memory.peak().value, Measure::bytes}});
  }
  return table;
}

// As the continuation lines of a shell command.
std::string flag_lines(const std::vector<std::string>& flags) {
  constexpr std::size_t longest_line = 76;
  std::string text;
  std::size_t line_start = 0;
  for (const std::string& flag : flags) {
    if (!text.empty() && text.size() - line_start + flag.size() >= longest_line) {
      text += " \\\n";
      line_start = text.size();
    }
    text += (text.size() == line_start ? "" : " ") + flag;
  }
  return text;
}

}  // namespace

PlansView view_plans(const TrainingOutcome& /*best*/, const PlanRanking& ranking) {
  const Result& best = ranking.results.front();
  const std::string switches = describe_switches(job_of(best).software);
  const bool titan = !ranking.torchtitan.script.empty();
  const LaunchCommand& launch = titan ? ranking.torchtitan : ranking.megatron;
  std::string exports;
  for (const std::string& variable : launch.environment) exports += fmt::format("export {}\n", variable);
  return {
      .noun = "Plan",
      .verdict = fmt::format("The best plan is {}{}.", plan_beside_best(best, best),
                             switches.empty() ? "" : ", with " + switches),
      .reason = fmt::format(
          "The search weighed {} and kept {} that fit in memory. It simulated {}, and {} ruled out all others.",
          format_counted(ranking.candidates, "plan"), format_count(ranking.fitting), format_count(ranking.simulated),
          best.scenario.groups.empty() ? "lower bounds on time" : "bounds and estimates of time"),
      .heading = "The best plans",
      .table = training_plans_table(ranking),
      .launch_heading =
          titan ? "The winner as TorchTitan flags" : "The winner as Megatron-LM flags, for " + launch.script,
      .launch = fmt::format("{}{} {} \\\n{}", exports, launch.launcher, launch.script, flag_lines(launch.flags))};
}

}  // namespace rackcast
