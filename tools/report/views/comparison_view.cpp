#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "tools/report/formats/grid.hpp"
#include "tools/report/views/assumptions_view.hpp"
#include "tools/report/views/cluster_view.hpp"
#include "tools/report/views/cost_view.hpp"
#include "tools/report/views/decisions_view.hpp"
#include "tools/report/views/parts_view.hpp"
#include "tools/report/views/sharing_view.hpp"
#include "tools/report/views/study_views.hpp"
#include "tools/report/views/time_view.hpp"
#include "tools/report/views/workloads/frontier_view.hpp"
#include "tools/report/views/workloads/mix_view.hpp"
#include "tools/report/views/workloads/workload_view.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_points_tabulated = 60;
constexpr std::size_t most_fabrics_drawn = 4;
constexpr std::size_t most_with_words_side_by_side = 3;
constexpr std::size_t most_sentences_in_heading = 4;

// Served tokens and a pipeline's items overlap, so their rate says more than the time of one.
bool goes_by_rate(const Result& result) {
  return result.summary.output.per_second > 0 && result.summary.work != "step";
}

std::string pace_of(const Result& result) {
  const JobOutput& output = result.summary.output;
  return goes_by_rate(result) ? fmt::format("{} {} a second", format_large(output.per_second), output.unit)
                              : format_duration(result.summary.time) + " a " + result.summary.work;
}

bool is_wordy(const Figure& figure) {
  return figure.column.key == "nodes" || figure.column.key == "fabric" || figure.column.key == "plan";
}

// A row to a variant, or one for them all where they differ only in name.
Table with_like_rows_joined(Table table) {
  table.side_by_side = false;
  const auto like_first = [&](const std::vector<Cell>& row) {
    return std::ranges::equal(std::span(row).subspan(1), std::span(table.rows[0]).subspan(1), {}, &Cell::text,
                              &Cell::text);
  };
  if (!std::ranges::all_of(table.rows, like_first)) return table;
  table.rows.resize(1);
  table.rows[0][0] = "All";
  return table;
}

// Gathers what the sections of a comparison share.
class ComparisonWriter {
 public:
  explicit ComparisonWriter(const Comparison& comparison)
      : comparison_(comparison), results_(comparison.results), verdict_(comparison.verdict) {
    for (const Result& result : results_) {
      names_.push_back(result.name());
      views_.push_back(view_result(result));
    }
  }

  Document write(const std::string& title, Detail detail) {
    document_.title = title;
    add_heading();
    add_warnings();
    add_figures();
    add_jobs_comparison(document_, results_);
    add_frontiers(document_, views_);
    if (verdict_.has_winner) add_paces();
    add_breakdown(document_, results_, names_);
    add_sharing_comparison(document_, results_);
    add_curves();
    add_capital_chart(document_, results_);
    std::vector<Candidate> candidates;
    candidates.reserve(results_.size());
    for (const Result& result : results_) candidates.push_back({result.name(), &result.economics});
    add_cost_comparison(document_, candidates, processor_noun(results_));
    add_decisions(document_, candidates, comparison_.decisions);
    if (detail == Detail::html) {
      add_fabrics();
      const Result& fastest = results_[verdict_.fastest];
      add_schedule(document_, fastest,
                   fmt::format("One {} of {}; gaps are waiting", fastest.summary.work, fastest.name()));
      add_assumptions(document_, results_);
    }
    return std::move(document_);
  }

 private:
  void add_heading() {
    const auto same_job = [&](const WorkloadView& view) { return view.job == views_[0].job; };
    document_.subtitle = (std::ranges::all_of(views_, same_job) ? views_[0].job + ". " : "") +
                         format_counted(static_cast<std::int64_t>(results_.size()), "variant") + ".";
    add_sentences();
    if (results_.size() < 2 || !verdict_.has_winner) return;
    const Result& fastest = results_[verdict_.fastest];
    const EconomicsResult& cheapest = results_[verdict_.cheapest].economics;
    const bool tie = verdict_.gap == 0;
    document_.key_figures = {{"Fastest", tie ? "A tie" : fastest.name(), pace_of(fastest)}};
    if (!tie && results_[verdict_.runner_up].summary.shortfall.empty()) {
      document_.key_figures.push_back(
          {"Its lead", format_share(verdict_.gap),
           "over " + names_[verdict_.runner_up] + (verdict_.too_close_to_call ? ": too close to call" : "")});
    }
    document_.key_figures.push_back(
        {"Cheapest for the work", names_[verdict_.cheapest],
         cheapest.cost.usd_per_million
             ? format_usd(*cheapest.cost.usd_per_million) + " a million " + cheapest.output.unit
             : format_usd(cheapest.cost.usd_per_hour) + " an hour"});
  }

  // The first two say which is fastest and which cheapest. A long explanation reads better as a list.
  void add_sentences() {
    const std::vector<std::string>& sentences = verdict_.sentences;
    const auto rest = sentences.size() > most_sentences_in_heading ? sentences.begin() + 2 : sentences.end();
    for (auto sentence = sentences.begin(); sentence != rest; ++sentence) {
      std::string& text = document_.verdict.empty() ? document_.verdict : document_.reason;
      text += (text.empty() ? "" : " ") + *sentence;
    }
    if (rest != sentences.end()) document_.section("Why").blocks.emplace_back(BulletList{{rest, sentences.end()}});
  }

  // A warning that every variant has is given once, without a name.
  void add_warnings() {
    std::vector<std::string> order;
    std::map<std::string, std::vector<std::string>> holders;
    for (const Result& result : results_) {
      for (const std::string& warning : result.warnings) {
        if (holders[warning].empty()) order.push_back(warning);
        holders[warning].push_back(result.name());
      }
    }
    for (const std::string& warning : order) {
      std::string names;
      for (const std::string& name : holders[warning]) names += (names.empty() ? "" : "; ") + name;
      document_.warnings.push_back(holders[warning].size() == results_.size() ? warning
                                                                              : fmt::format("{}: {}", names, warning));
    }
  }

  // Each variant's figures, led by its hardware and without those that the sections on cost give.
  std::vector<WorkloadView> described_views() const {
    std::vector<WorkloadView> described = views_;
    for (std::size_t i = 0; i < results_.size(); ++i) {
      const Scenario& scenario = results_[i].scenario;
      const std::string fabric = describe_fabric(scenario);
      auto& figures = described[i].figures;
      std::erase_if(figures, [](const Figure& figure) { return figure.in_cost_sections && !figure.headline; });
      for (Figure& figure : figures) {
        if (figure.column.key == "gpus") figure.column.heading = processors_heading(processor_noun(results_));
      }
      figures.insert(figures.begin(), {{{"Nodes", "nodes"}, describe_nodes(scenario)},
                                       {{"Fabric", "fabric"}, fabric.empty() ? "none" : fabric}});
    }
    return described;
  }

  void add_figures() {
    document_.csv = figures_csv(names_, views_);
    std::vector<WorkloadView> described = described_views();
    for (WorkloadView& view : described) {
      for (Figure& figure : view.figures) figure.best = verdict_.has_winner ? figure.best : Figure::Best::neither;
    }
    document_.section("Side by side");
    if (results_.size() <= most_with_words_side_by_side) {
      document_.add(figures_table(names_, described, false));
      return;
    }
    std::vector<WorkloadView> in_words(described.size());
    for (std::size_t i = 0; i < described.size(); ++i) {
      std::ranges::copy_if(described[i].figures, std::back_inserter(in_words[i].figures), is_wordy);
      std::erase_if(described[i].figures, is_wordy);
    }
    document_.add(figures_table(names_, described, results_.size() > most_side_by_side));
    document_.add(with_like_rows_joined(figures_table(names_, in_words, false)));
  }

  void add_paces() {
    const bool by_rate = goes_by_rate(results_[0]);
    if (!by_rate && !views_[0].curves.empty()) return;
    BarChart chart{.title = views_[0].interval ? "With its 90% interval" : "",
                   .unit = by_rate ? Measure::number : Measure::seconds};
    for (std::size_t i = 0; i < results_.size(); ++i) {
      const Summary& summary = results_[i].summary;
      BarChart::Bar bar{.label = names_[i],
                        .value = by_rate ? summary.output.per_second : summary.time.value,
                        .best = i == verdict_.fastest};
      if (const auto& interval = views_[i].interval) {
        bar.low = interval->low;
        bar.high = interval->high;
      }
      chart.bars.push_back(std::move(bar));
    }
    const Summary& first = results_[0].summary;
    document_.section(by_rate ? capitalised(first.output.unit) + " a second" : "Time of a " + first.work,
                      Audience::html_only);
    document_.add(std::move(chart));
  }

  void add_curves() {
    for (std::size_t curve = 0; curve < views_[0].curves.size(); ++curve) {
      XyChart chart = views_[0].curves[curve];
      chart.series.clear();
      chart.markers.clear();
      for (const WorkloadView& view : views_) {
        if (curve < view.curves.size()) chart.series.push_back(view.curves[curve].series.front());
      }
      document_.section(std::exchange(chart.title, ""));
      const auto same_x = [&](const XyChart::Series& series) {
        return std::ranges::equal(series.points, chart.series[0].points, {}, &XyChart::Point::x, &XyChart::Point::x);
      };
      if (!std::ranges::all_of(chart.series, same_x) || chart.series[0].points.size() > most_points_tabulated) {
        // Long curves, and those that share no x, make no table.
        document_.sections.back().audience = Audience::html_only;
        document_.add(std::move(chart));
        continue;
      }
      Table table = curve_table(chart);
      document_.add(std::move(chart));
      document_.add(std::move(table));
    }
  }

  static Table curve_table(const XyChart& chart) {
    Table table{.columns = {{chart.x.label}}};
    std::map<double, std::vector<Cell>> rows;
    for (const auto& series : chart.series) {
      table.columns.push_back({series.name});
      for (const auto& point : series.points) {
        std::vector<Cell>& row = rows[point.x];
        row.resize(table.columns.size());
        row.front() = {point.x, chart.x.unit};
        row.back() = {point.y, chart.y.unit};
      }
    }
    for (auto& entry : rows) table.rows.push_back(std::move(entry.second));
    return table;
  }

  void add_fabrics() {
    document_.section("The fabric and its load", Audience::html_only);
    for (std::size_t i = 0; i < results_.size(); ++i) {
      const bool wins = i == verdict_.fastest || i == verdict_.cheapest;
      if (results_[i].summary.tiers.empty() || (!wins && results_.size() > most_fabrics_drawn)) continue;
      document_.add(fabric_chart(results_[i], names_[i] + ": the fullest link of each tier"));
    }
  }

  const Comparison& comparison_;
  const std::vector<Result>& results_;
  const Verdict& verdict_;
  std::vector<std::string> names_;
  std::vector<WorkloadView> views_;
  Document document_;
};

}  // namespace

Document comparison_view(const std::string& title, const Comparison& comparison, Detail detail) {
  if (!comparison.groups.empty()) return groups_view(title, comparison, detail);
  return ComparisonWriter(comparison).write(title, detail);
}

}  // namespace rackcast
