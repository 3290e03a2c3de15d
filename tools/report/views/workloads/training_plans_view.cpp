#include <fmt/core.h>

#include "tools/report/views/workloads/workload_view.hpp"

namespace rackcast {
namespace {

Table training_plans_table(const PlanRanking& ranking) {
  Table table{.columns = {{"#"}, {"Plan"}, {"Step"}, {"Slower"}, {"MFU"}, {"Memory"}}};
  const Seconds best = ranking.results.front().summary.time;
  for (const Result& result : ranking.results) {
    const TrainingResult& step = std::get<TrainingOutcome>(result.outcome).step;
    const bool wins = table.rows.empty();
    const Tone tone = wins ? Tone::good : Tone::plain;
    table.rows.push_back({{static_cast<double>(table.rows.size() + 1), Measure::count},
                          {describe_plan(step.plan), tone},
                          {step.step_time.value, Measure::seconds, tone},
                          wins ? Cell() : Cell(step.step_time / best - 1, Measure::change),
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
  return {.noun = "Plan",
          .verdict = fmt::format("The best plan is {}.", ranking.results.front().summary.plan),
          .reason = fmt::format("Of {} that can run the job, {} fit in memory; {} were simulated, and a lower bound on "
                                "time ruled out the rest.",
                                format_counted(ranking.candidates, "plan"), format_count(ranking.fitting),
                                format_count(ranking.simulated)),
          .heading = "The best plans",
          .table = training_plans_table(ranking),
          .launch_heading = "The winner as Megatron-LM flags",
          .launch = flag_lines(ranking.megatron_flags)};
}

}  // namespace rackcast
