#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "scenarios/keys/names.hpp"
#include "scenarios/keys/text.hpp"
#include "scenarios/study/result_json.hpp"
#include "tools/report/render.hpp"
#include "tools/report/views/assumptions_view.hpp"
#include "tools/report/views/study_views.hpp"
#include "tools/report/views/workloads/workload_view.hpp"

namespace rackcast {
namespace {

constexpr std::size_t most_sweep_lines = 10;
constexpr std::size_t most_sweep_bars = 24;

// A sweep knows its figures only by their JSON keys.
struct SweepColumn {
  std::string key;
  std::string heading;
  Measure measure = Measure::number;

  bool higher_is_better() const { return key.ends_with("_per_s"); }
};

SweepColumn sweep_column(const std::string& key) {
  static const std::vector<SweepColumn> known{{"time_s", "Time", Measure::seconds},
                                              {"bus_bytes_per_s", "Bus bandwidth", Measure::byte_rate},
                                              {"peak_bus_bytes_per_s", "Peak bus bandwidth", Measure::byte_rate},
                                              {"saturation_bytes", "90% of it at", Measure::bytes},
                                              {"step_time_s", "Step time", Measure::seconds},
                                              {"tokens_per_s", "Tokens a second", Measure::count},
                                              {"rollout_s", "Rollout", Measure::seconds},
                                              {"update_s", "Update", Measure::seconds},
                                              {"output_tokens_per_s", "Output tokens a second", Measure::number},
                                              {"items_per_s", "Items a second", Measure::number},
                                              {"units_per_s", "Units a second", Measure::number},
                                              {"ttft_p99_s", "First token, p99", Measure::seconds},
                                              {"tpot_p99_s", "Later token, p99", Measure::seconds},
                                              {"latency_p99_s", "Latency, p99", Measure::seconds},
                                              {"turnaround_s", "Turnaround", Measure::seconds},
                                              {"mean_wait_s", "Mean wait", Measure::seconds},
                                              {"p99_wait_s", "Wait, p99", Measure::seconds},
                                              {"utilization", "GPUs busy", Measure::share},
                                              {"stranded_gpus", "Stranded GPUs", Measure::number},
                                              {"runaway_demand", "Most demand", Measure::number},
                                              {"usd_per_job", "Cost of a job", Measure::usd},
                                              {"mfu", "MFU", Measure::share},
                                              {"flops_per_s", "Rate", Measure::flop_rate},
                                              {"share_of_peak", "Share of the peak", Measure::share},
                                              {"peak_bytes", "Peak memory", Measure::bytes},
                                              {"goodput", "Goodput", Measure::share},
                                              {"run_time_s", "Whole run", Measure::seconds},
                                              {"run_usd", "Cost of the run", Measure::usd},
                                              {"capital_usd", "Price to buy", Measure::usd},
                                              {"network_usd", "Of which network", Measure::usd},
                                              {"usd_per_hour", "Cost of an hour", Measure::usd},
                                              {"usd_per_million_tokens", "Cost of a million tokens", Measure::usd},
                                              {"usd_per_million_steps", "Cost of a million steps", Measure::usd},
                                              {"usd_per_million_teraflop", "Cost of a million teraflop", Measure::usd},
                                              {"usd_per_million_units", "Cost of a million units", Measure::usd},
                                              {"usd_per_million_items", "Cost of a million items", Measure::usd}};
  const auto found = std::ranges::find(known, key, &SweepColumn::key);
  return found == known.end() ? SweepColumn{key, key} : *found;
}

std::optional<double> figure_of(const SweepRow& row, const std::string& key) {
  const auto figure = std::ranges::find(row.figures, key, &SweepFigure::key);
  return figure == row.figures.end() ? std::nullopt : std::optional(figure->value);
}

class SweepWriter {
 public:
  explicit SweepWriter(const Sweep& sweep) : sweep_(sweep), has_variants_(sweep.rows->has_variants()) {
    for (const std::string& key : sweep.rows->figure_keys()) columns_.push_back(sweep_column(key));
  }

  std::vector<std::string> write_csv(const TextSink& sink) {
    const std::vector<Column> columns = headings(columns_, true);
    std::string text = csv_heading_line(columns);
    for (std::size_t place = 0; place < sweep_.rows->size(); ++place) {
      const SweepRow row = sweep_.rows->at(place);
      note_warnings(row);
      text += csv_line(cells_of(row, columns_, true), columns.size());
      if (text.size() < usual_piece_bytes) continue;
      sink(text);
      text.clear();
    }
    sink(text);
    return warnings();
  }

  Document write() {
    for (std::size_t place = 0; place < sweep_.rows->size(); ++place) {
      SweepRow& row = rows_.emplace_back(sweep_.rows->at(place));
      std::string().swap(row.json);
      if (!row.figures.empty()) best_standing_ = std::min(best_standing_, row.standing);
    }
    document_.title = sweep_.name;
    document_.subtitle =
        format_counted(static_cast<std::int64_t>(sweep_.points), "point") + " over " + join_words(sweep_.keys) + ".";
    if (sweep_.shard.count > 1) {
      document_.subtitle += fmt::format(" This is shard {} of {}.", sweep_.shard.index, sweep_.shard.count);
    }
    add_verdict_and_charts();
    document_.section("Every point");
    document_.add(table(false));
    document_.csv = table(true);
    add_notes();
    add_fastest_scenario();
    return std::move(document_);
  }

 private:
  bool has_column(const std::string& key) const {
    return std::ranges::find(columns_, key, &SweepColumn::key) != columns_.end();
  }

  // The last part of a key, or all of it where another key ends alike.
  std::string short_key(const std::string& key) const {
    const std::string last = key.substr(key.rfind('.') + 1);
    const auto alike = [&](const std::string& other) { return other.substr(other.rfind('.') + 1) == last; };
    return std::ranges::count_if(sweep_.keys, alike) > 1 ? key : last;
  }

  std::string describe(const SweepRow& row, std::size_t except = SIZE_MAX) const {
    std::string text = row.variant;
    for (std::size_t i = 0; i < row.settings.size(); ++i) {
      if (i == except) continue;
      text += fmt::format("{}{} {}", text.empty() ? "" : ", ", short_key(row.settings[i].key), row.settings[i].shown());
    }
    return text;
  }

  // As in a comparison, a point never wins over one of better standing.
  bool counts(const SweepRow& row) const { return row.standing == best_standing_; }

  // The rows that count and have the figure, best first.
  std::vector<const SweepRow*> ranked(const SweepColumn& column) const {
    std::vector<const SweepRow*> rows;
    for (const SweepRow& row : rows_) {
      if (counts(row) && figure_of(row, column.key)) rows.push_back(&row);
    }
    const double sign = column.higher_is_better() ? -1 : 1;
    std::ranges::stable_sort(rows, {}, [&](const SweepRow* row) { return sign * *figure_of(*row, column.key); });
    return rows;
  }

  // Speed is judged by a rate where there is one, since a swept key may change the work in a step.
  void add_verdict_and_charts() {
    if (columns_.empty()) {
      document_.verdict = "No point has a result yet.";
      return;
    }
    const auto rate = std::ranges::find_if(columns_, &SweepColumn::higher_is_better);
    const auto price =
        std::ranges::find_if(columns_, [](const auto& c) { return c.key.starts_with("usd_per_million"); });
    const SweepColumn& speed = rate == columns_.end() ? columns_.front() : *rate;
    if (best_standing_ == Standing::does_not_fit) document_.verdict = "No point fits in memory.";
    if (best_standing_ == Standing::falls_short) document_.verdict = "No point carries the load as asked.";
    fastest_ = add_winner("Fastest", speed);
    if (price != columns_.end()) add_winner("Cheapest", *price);
    note_left_out(Standing::falls_short, "unable to carry the load as asked");
    note_left_out(Standing::does_not_fit, "too large for memory");
  }

  void note_left_out(Standing standing, const char* why) {
    const auto count = std::ranges::count(rows_, standing, &SweepRow::standing);
    if (count == 0 || standing == best_standing_) return;
    document_.reason += fmt::format(" That leaves out {} {}.", format_counted(count, "point"), why);
  }

  // The best row; null where none that counts has the figure.
  const SweepRow* add_winner(const std::string& virtue, const SweepColumn& column) {
    const std::vector<const SweepRow*> rows = ranked(column);
    if (rows.empty()) return nullptr;
    const auto shown = [&](const SweepRow* row) { return format_value(*figure_of(*row, column.key), column.measure); };
    document_.verdict +=
        fmt::format("{}{}: {}.", document_.verdict.empty() ? "" : " ", virtue, describe(*rows.front()));
    document_.reason += fmt::format("{}{}: from {} at best to {} at worst.", document_.reason.empty() ? "" : " ",
                                    column.heading, shown(rows.front()), shown(rows.back()));
    document_.key_figures.push_back({column.heading + ", at best", shown(rows.front()), describe(*rows.front())});
    document_.section(column.heading, Audience::html_only);
    if (const std::optional<std::size_t> key = horizontal_key()) {
      document_.add(lines(column, *key));
    } else {
      document_.add(bars(column, rows));
    }
    return rows.front();
  }

  BarChart bars(const SweepColumn& column, const std::vector<const SweepRow*>& rows) const {
    BarChart chart{.title = rows.size() > most_sweep_bars ? "The best points" : "", .unit = column.measure};
    for (const SweepRow* row : rows) {
      if (chart.bars.size() == most_sweep_bars) break;
      chart.bars.push_back(
          {.label = describe(*row), .value = *figure_of(*row, column.key), .best = row == rows.front()});
    }
    return chart;
  }

  // The numeric key with the most values; none where no key has two.
  std::optional<std::size_t> horizontal_key() const {
    std::optional<std::size_t> best;
    std::size_t most = 1;
    for (std::size_t key = 0; key < sweep_.keys.size(); ++key) {
      std::vector<double> values;
      for (const SweepRow& row : rows_) {
        if (const auto value = key < row.settings.size() ? scan::number(row.settings[key].value) : std::nullopt) {
          values.push_back(*value);
        }
      }
      if (values.size() < rows_.size()) continue;
      std::ranges::sort(values);
      values.erase(std::unique(values.begin(), values.end()), values.end());
      if (values.size() <= most) continue;
      most = values.size();
      best = key;
    }
    return best;
  }

  // A line for each combination of the other keys, or one cloud where they are too many to tell apart.
  XyChart lines(const SweepColumn& column, std::size_t key) const {
    XyChart chart{.x = {sweep_.keys[key], Measure::count}, .y = {column.heading, column.measure}};
    XyChart::Series cloud{.name = "Every point", .style = XyChart::Style::points};
    for (const SweepRow& row : rows_) {
      const std::optional<double> value = figure_of(row, column.key);
      if (!value || !counts(row)) continue;
      const XyChart::Point point{*scan::number(row.settings[key].value), *value, describe(row)};
      if (point.x != std::round(point.x)) chart.x.unit = Measure::number;
      cloud.points.push_back(point);
      if (chart.series.size() > most_sweep_lines) continue;
      const std::string name = describe(row, key);
      const auto series = std::ranges::find(chart.series, name, &XyChart::Series::name);
      (series == chart.series.end() ? chart.series.emplace_back(XyChart::Series{name}) : *series)
          .points.push_back(point);
    }
    const auto [least, most] = std::ranges::minmax_element(cloud.points, {}, &XyChart::Point::x);
    chart.x.logarithmic = least->x > 0 && most->x >= 16 * least->x;
    if (chart.series.size() > most_sweep_lines) chart.series = {std::move(cloud)};
    for (auto& series : chart.series) std::ranges::stable_sort(series.points, {}, &XyChart::Point::x);
    return chart;
  }

  // The screen gets as many figures as fit beside the keys; CSV gets them all, with the plan and any error.
  Table table(bool for_csv) const {
    std::vector<SweepColumn> columns = columns_;
    if (!for_csv && has_column("usd_per_million_tokens")) {
      std::erase_if(columns, [](const SweepColumn& c) {
        return c.key == "goodput" || c.key == "usd_per_hour" || c.key == "run_usd" || c.key == "network_usd";
      });
    }
    Table table{.columns = headings(columns, for_csv)};
    for (const SweepRow& row : rows_) table.rows.push_back(cells_of(row, columns, for_csv));
    return table;
  }

  std::vector<Column> headings(const std::vector<SweepColumn>& figures, bool for_csv) const {
    std::vector<Column> columns;
    if (has_variants_) columns.push_back({"Variant", "variant"});
    for (const std::string& key : sweep_.keys) columns.push_back({short_key(key), key});
    for (const SweepColumn& column : figures) columns.push_back({column.heading, column.key});
    if (for_csv) columns.insert(columns.end(), {{"plan"}, {"warnings"}, {"error"}});
    return columns;
  }

  std::vector<Cell> cells_of(const SweepRow& row, const std::vector<SweepColumn>& columns, bool for_csv) const {
    std::vector<Cell> cells;
    if (has_variants_) cells.emplace_back(row.variant);
    for (const Setting& setting : row.settings) cells.emplace_back(setting.shown()).value = scan::number(setting.value);
    for (const SweepColumn& column : columns) {
      const std::optional<double> value = figure_of(row, column.key);
      const bool marks_error = !for_csv && !row.error.empty() && &column == &columns.front();
      cells.push_back(value ? Cell(*value, column.measure) : Cell(marks_error ? "invalid" : "", Tone::bad));
      if (value && column.key == "peak_bytes") {
        cells.back() = peak_memory_cell({*value}, row.standing != Standing::does_not_fit);
      }
    }
    if (!for_csv) return cells;
    std::string joined;
    for (const std::string& warning : row.warnings) joined += (joined.empty() ? "" : "; ") + warning;
    cells.insert(cells.end(), {row.plan, joined, row.error});
    return cells;
  }

  void note_warnings(const SweepRow& row) {
    constexpr std::size_t most_warnings = 5;
    for (const std::string& warning : row.warnings) {
      if (std::ranges::find(seen_warnings_, warning) != seen_warnings_.end()) continue;
      has_more_warnings_ = seen_warnings_.size() == most_warnings;
      if (has_more_warnings_) break;
      seen_warnings_.push_back(warning);
      shown_warnings_.push_back(fmt::format("{} (first at {})", warning, describe(row)));
    }
  }

  std::vector<std::string> warnings() const {
    std::vector<std::string> all = shown_warnings_;
    if (has_more_warnings_) all.emplace_back("There are more warnings; --csv and --json give each point's own.");
    if (!sweep_.complete) all.emplace_back("The sweep was stopped early: these are the points that are done.");
    return all;
  }

  void add_notes() {
    Table invalid{.columns = {{"Point"}, {"Why"}}};
    for (const SweepRow& row : rows_) {
      if (!row.error.empty()) invalid.rows.push_back({describe(row), row.error});
      note_warnings(row);
    }
    document_.warnings = warnings();
    document_.section("Points that cannot run");
    document_.add(std::move(invalid));
  }

  void add_fastest_scenario() {
    if (fastest_ == nullptr) return;
    const Json point = Json::parse(sweep_.rows->json_at(static_cast<std::size_t>(fastest_ - rows_.data())));
    if (!point.contains("scenario")) return;
    open_resolved_scenarios(document_);
    document_.add(CodeBlock{describe(*fastest_), json_text(point.at("scenario")), true});
  }

  const Sweep& sweep_;
  bool has_variants_;
  std::vector<SweepColumn> columns_;
  std::vector<SweepRow> rows_;  // without their JSON; CSV alone needs none
  std::vector<std::string> seen_warnings_, shown_warnings_;
  bool has_more_warnings_ = false;
  Standing best_standing_ = Standing::does_not_fit;  // of the points that have figures
  const SweepRow* fastest_ = nullptr;
  Document document_;
};

}  // namespace

Document sweep_view(const Sweep& sweep) { return SweepWriter(sweep).write(); }

std::vector<std::string> write_sweep_csv(const Sweep& sweep, const TextSink& sink) {
  return SweepWriter(sweep).write_csv(sink);
}

}  // namespace rackcast
