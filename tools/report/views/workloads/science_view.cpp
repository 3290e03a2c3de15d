#include <fmt/core.h>

#include "scenarios/catalog/catalog.hpp"
#include "tools/report/views/cluster_view.hpp"
#include "tools/report/views/workloads/workload_view.hpp"

namespace rackcast {
namespace {

std::string sides_words(const std::vector<int>& sides) {
  std::string words;
  for (const int side : sides) words += (words.empty() ? "" : " x ") + std::to_string(side);
  return words;
}

std::string science_job_words(const ScienceJob& job, const ScienceLayout& layout) {
  if (job.code == ScienceCode::hpl) {
    return fmt::format("HPL on a matrix of order {}, in blocks of {}", format_count(layout.matrix_order),
                       format_count(layout.block_size));
  }
  if (job.code == ScienceCode::hpcg) return fmt::format("HPCG with {} points a rank", sides_words(layout.local_grid));
  return fmt::format("{} on {} points", job.solver.name, format_large(job.solver.points));
}

std::string science_verdict(const ScienceJob& job, const ScienceResult& step) {
  const std::string rate =
      fmt::format("{}, {} of the peak", format_flop_rate(step.rate()), format_share(step.rate() / step.peak));
  const std::string unfit = step.layout.fits ? "" : "This problem does not fit in memory. If it did: ";
  if (job.code == ScienceCode::solver) {
    return fmt::format("{}{} step takes {}, at {}.", unfit, unfit.empty() ? "A" : "a", format_duration(step.step_time),
                       rate);
  }
  return fmt::format("{}{} reaches {}.", unfit, job.code == ScienceCode::hpl ? "HPL" : "HPCG", rate);
}

std::vector<Cell> code_assumption(const ScienceJob& job) {
  if (job.code == ScienceCode::hpl) {
    return {"Code", "HPL with look-ahead, in native FP64, with one rank a processor", "icl-utk-edu/hpl@9edeab5"};
  }
  if (job.code == ScienceCode::hpcg) {
    return {"Code", "A vendor's tuned HPCG, with one rank a processor", "hpcg-benchmark/hpcg@114602d"};
  }
  const Solver& solver = job.solver;
  return {
      "Code",
      fmt::format("{}: {} FLOP in {} and {} of memory traffic for each point and step", solver.name,
                  format_large(solver.flops_per_point.value),
                  solver.precision == SolverPrecision::fp32 ? "FP32" : "FP64", format_bytes(solver.bytes_per_point)),
      find_in_catalog("codes", solver.name) != nullptr ? "Estimates, unless the scenario states them" : "The scenario"};
}

}  // namespace

WorkloadView view_outcome(const ScienceOutcome& outcome, const Result& result) {
  const ScienceJob& job = std::get<ScienceWorkload>(result.scenario.workload).job;
  const ScienceResult& step = outcome.step;
  const ScienceLayout& layout = step.layout;
  const bool own = job.code == ScienceCode::solver;
  const std::string time_label = job.code == ScienceCode::hpl ? "Time to solve" : "Step time";
  const FlopRate least = layout.work / outcome.high;
  const FlopRate most = layout.work / outcome.low;
  const Figure time{{time_label, "step_time_s"},
                    {step.step_time.value, Measure::seconds},
                    own ? Figure::Best::lowest : Figure::Best::neither,
                    own};
  const Figure rate{{"Rate", "flops_per_s"}, {step.rate().value, Measure::flop_rate}, Figure::Best::highest, true};

  WorkloadView view{science_job_words(job, layout), science_verdict(job, step)};
  view.figures = {{{processors_heading(processor_noun(result.scenario.cluster)), "gpus"},
                   {static_cast<double>(job.gpus), Measure::count}},
                  own ? time : rate};
  if (own) {
    add_interval_figures(view.figures, {outcome.low.value, outcome.high.value}, Measure::seconds, "step_time", "s");
    view.key_figures = {{time_label, time.cell.text,
                         fmt::format("90%: {} to {}", format_duration(outcome.low), format_duration(outcome.high))}};
  } else {
    add_interval_figures(view.figures, {least.value, most.value}, Measure::flop_rate, "flops", "per_s");
    view.key_figures = {
        {"Rate", rate.cell.text, fmt::format("90%: {} to {}", format_flop_rate(least), format_flop_rate(most))}};
  }
  view.figures.push_back(own ? rate : time);
  view.figures.push_back(
      {{"Share of the peak", "share_of_peak"}, {step.rate() / step.peak, Measure::share}, Figure::Best::neither, true});
  view.figures.push_back({{"Process grid", "process_grid"}, sides_words(layout.process_grid)});
  if (job.code == ScienceCode::hpl) {
    view.figures.push_back(
        {{"Matrix order", "matrix_order"}, {static_cast<double>(layout.matrix_order), Measure::count}});
  }
  if (layout.memory.value > 0) {
    view.figures.push_back({{"Memory of a rank", "peak_bytes"}, peak_memory_cell(layout.memory, layout.fits)});
  }
  view.key_figures.push_back(
      {"Share of the peak", format_share(step.rate() / step.peak), "of " + format_flop_rate(step.peak)});
  const double amount = result.summary.amount;
  view.interval = own ? PaceInterval{outcome.low.value, outcome.high.value}
                      : PaceInterval{amount / outcome.high.value, amount / outcome.low.value};
  view.assumptions = {code_assumption(job)};
  return view;
}

}  // namespace rackcast
