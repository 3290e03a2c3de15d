#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scenarios/study/search/plans.hpp"
#include "tools/report/document.hpp"

namespace rackcast {

// One figure of a result: a row of `run`'s table, and a column of the others'.
struct Figure {
  Column column;
  Cell cell;
  enum class Best { neither, lowest, highest };
  Best best = Best::neither;      // which of several results to mark
  bool headline = false;          // kept where there are too many results to show every figure
  bool in_cost_sections = false;  // which show it too
  enum class Only { neither, for_people, in_csv };
  Only only = Only::neither;
};

Figure csv_figure(std::string key, Cell cell);
Cell peak_memory_cell(Bytes peak, bool fits);

// The 90% interval of a result's pace: of its rate where a comparison goes by that, and otherwise of its time.
struct PaceInterval {
  double low = 0, high = 0;
};

// One figure in words for people, and its two ends as STEM_low_UNIT and STEM_high_UNIT in CSV.
void add_interval_figures(std::vector<Figure>& figures, PaceInterval interval, Measure measure, const std::string& stem,
                          const std::string& unit);

// What the reports need to know of one kind of workload. They add the breakdown, the links and the cost themselves.
struct WorkloadView {
  std::string job;      // for the subtitle: "llama-3.1-70b in bf16, 1,024 sequences of 8,192 tokens a step"
  std::string verdict;  // of `run`, without the price
  std::vector<Figure> figures;
  std::vector<KeyFigure> key_figures;
  std::vector<Section> sections;  // for `run` alone
  std::optional<Table> csv;       // for `run`, in place of the figures
  std::vector<XyChart> curves;    // one series each; a comparison lays its variants' over one another
  XyChart::Series frontier;       // of a service: the cost of a million tokens at each speed for a user, slowest first
  std::optional<PaceInterval> interval;
  const Timeline* timeline = nullptr;
  std::string timeline_title;                  // where it is not of one `summary.work`
  std::vector<std::vector<Cell>> assumptions;  // subject, what is assumed, source
};

// What the report of `plan` needs to know of a kind that has plans.
struct PlansView {
  std::string noun;  // that numbers them: "Plan"
  std::string verdict, reason;
  std::string heading;  // of the table
  Table table;
  std::string launch_heading, launch;  // how to start the winner, where the kind can tell
};

// A kind of workload is one line here, or two if it has plans, and files of its own.
WorkloadView view_outcome(const TrainingOutcome& outcome, const Result& result);
WorkloadView view_outcome(const CollectiveResult& outcome, const Result& result);
WorkloadView view_outcome(const ServingOutcome& outcome, const Result& result);
WorkloadView view_outcome(const RlOutcome& outcome, const Result& result);
WorkloadView view_outcome(const ReplayResult& outcome, const Result& result);
WorkloadView view_outcome(const DataflowResult& outcome, const Result& result);
WorkloadView view_outcome(const FlowsResult& outcome, const Result& result);
WorkloadView view_outcome(const ScienceOutcome& outcome, const Result& result);
WorkloadView view_outcome(const QueueOutcome& outcome, const Result& result);
WorkloadView view_outcome(const MixOutcome& outcome, const Result& result);
PlansView view_plans(const TrainingOutcome& best, const PlanRanking& ranking);
PlansView view_plans(const RlOutcome& best, const PlanRanking& ranking);
PlansView view_plans(const ServingOutcome& best, const PlanRanking& ranking);

// The kind's own view, with the figures of cost added. It points into `result`.
WorkloadView view_result(const Result& result);
PlansView view_ranking(const PlanRanking& ranking);

// A result to a row, named in the first column, with every figure that any of them has.
Table figures_table(const std::vector<std::string>& names, const std::vector<WorkloadView>& views, bool headlines_only);
Table figures_csv(const std::vector<std::string>& names, const std::vector<WorkloadView>& views);

// "pipeline_bubble" as "Pipeline bubble".
std::string part_label(const std::string& part, const std::string& processor = "GPU");
std::string capitalised(std::string text);

}  // namespace rackcast
