#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "tools/report/formats/grid.hpp"
#include "tools/report/views/assumptions_view.hpp"
#include "tools/report/views/cluster_drawing.hpp"
#include "tools/report/views/cluster_view.hpp"
#include "tools/report/views/cost_view.hpp"
#include "tools/report/views/decisions_view.hpp"
#include "tools/report/views/parts_view.hpp"
#include "tools/report/views/sharing_view.hpp"
#include "tools/report/views/study_views.hpp"
#include "tools/report/views/time_view.hpp"
#include "tools/report/views/verdict/first_page.hpp"
#include "tools/report/views/workloads/frontier_view.hpp"
#include "tools/report/views/workloads/mix_view.hpp"
#include "tools/report/views/workloads/workload_view.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_points_tabulated = 60;
constexpr std::size_t most_fabrics_drawn = 4;
constexpr std::size_t most_with_words_side_by_side = 3;

// Served tokens and a pipeline's items overlap, so their rate says more than the time of one.
bool goes_by_rate(const Result& result) {
  return result.summary.output.per_second > 0 && result.summary.work != "step";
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
    add_advice_sections(document_, comparison_);
    if (detail == Detail::html && results_.size() > 1) add_caveat_sections(document_, comparison_);
    add_why();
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
    document_.verdict = verdict_.headline();
    for (const std::string& sentence : std::span(verdict_.sentences).first(2)) {
      if (&sentence != &verdict_.headline()) document_.reason += (document_.reason.empty() ? "" : " ") + sentence;
    }
  }

  void add_why() {
    const std::vector<std::string>& sentences = verdict_.sentences;
    if (sentences.size() > 2)
      document_.section("Why").blocks.emplace_back(BulletList{{sentences.begin() + 2, sentences.end()}});
  }

  void add_warnings() {
    std::vector<const Result*> all;
    all.reserve(results_.size());
    for (const Result& result : results_) all.push_back(&result);
    document_.warnings = named_warnings(all);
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
    document_.csv = comparison_csv(comparison_);
    std::vector<WorkloadView> described = described_views();
    for (WorkloadView& view : described) {
      for (Figure& figure : view.figures) figure.best = verdict_.has_winner ? figure.best : Figure::Best::neither;
    }
    document_.section(figures_heading);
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
    document_.section("The cluster and its load", Audience::html_only);
    for (std::size_t i = 0; i < results_.size(); ++i) {
      const bool wins = i == verdict_.fastest || i == verdict_.cheapest;
      if (results_[i].summary.tiers.empty() || (!wins && results_.size() > most_fabrics_drawn)) continue;
      document_.add(cluster_chart(results_[i], names_[i]));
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

Table comparison_csv(const Comparison& comparison) {
  std::vector<AgainstFirst> ratios = comparison.verdict.against_first;
  ratios.resize(comparison.results.size());
  for (const ComparisonGroup& group : comparison.groups) {
    for (std::size_t i = 0; i < group.places.size(); ++i)
      ratios[group.places[i]] = group.comparison.verdict.against_first[i];
  }
  std::vector<std::string> names;
  std::vector<WorkloadView> views;
  for (const Result& result : comparison.results) {
    names.push_back(result.name());
    views.push_back(view_result(result));
  }
  Table table = figures_csv(names, views);
  for (const auto& [stem, figure] : {std::pair{"speed", &AgainstFirst::speed}, {"cost", &AgainstFirst::cost}}) {
    for (const auto& [end, part] : {std::pair{"", &Ratio::value}, {"_low", &Ratio::low}, {"_high", &Ratio::high}}) {
      table.columns.push_back({"", fmt::format("{}_against_first{}", stem, end)});
      for (std::size_t i = 0; i < ratios.size(); ++i)
        table.rows[i].emplace_back(ratios[i].*figure.*part, Measure::number);
    }
  }
  return table;
}

Document comparison_view(const std::string& title, const Comparison& comparison, Detail detail) {
  if (!comparison.groups.empty()) return groups_view(title, comparison, detail);
  return ComparisonWriter(comparison).write(title, detail);
}

}  // namespace rackcast
