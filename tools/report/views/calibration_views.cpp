#include "tools/report/views/calibration_views.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace rackcast {
namespace {

constexpr std::size_t most_listed_figures = 40;

Measure measure_of(FigureKind kind) {
  if (kind == FigureKind::peak_memory) return Measure::bytes;
  if (kind == FigureKind::flop_rate) return Measure::flop_rate;
  return kind == FigureKind::throughput || kind == FigureKind::overlap_slowdown ? Measure::number : Measure::seconds;
}

Table score_table(const std::vector<Score>& scores, bool scored, bool by_family) {
  Table table{.columns = {{"Figure"}, {"Count"}, {"Median error"}, {"90th percentile"}, {"Bias"}}};
  if (by_family) table.columns.insert(table.columns.begin() + 1, {"Family"});
  for (const Score& entry : scores) {
    if (entry.scored != scored) continue;
    table.rows.push_back({entry.title,
                          {1.0 * entry.count, Measure::count},
                          {entry.median, Measure::share},
                          {entry.p90, Measure::share},
                          {entry.bias, Measure::change}});
    if (by_family) table.rows.back().insert(table.rows.back().begin() + 1, entry.family);
  }
  return table;
}

Table figure_table(const Validation& validation) {
  Table table{.columns = {{"Run", "id"},
                          {"Family", "family"},
                          {"Grade", "grade"},
                          {"Figure", "figure"},
                          {"Size", "bytes"},
                          {"Measured", "measured"},
                          {"Predicted", "predicted"},
                          {"Error", "error"}}};
  for (std::size_t index = 0; index < validation.measurements.size(); ++index) {
    const Measurement& run = validation.measurements[index];
    for (std::size_t at = 0; at < run.figures.size(); ++at) {
      const MeasuredFigure& figure = run.figures[at];
      const double predicted = validation.predictions[index][at];
      table.rows.push_back({run.id,
                            run.family,
                            run.grade,
                            std::string(figure_name(figure.kind)),
                            figure.size.value > 0 ? Cell(figure.size.value, Measure::bytes) : Cell(),
                            {figure.measured, measure_of(figure.kind)},
                            {predicted, measure_of(figure.kind)},
                            {predicted / figure.measured - 1, Measure::change}});
    }
  }
  return table;
}

// The tables by family give those, and on a phone they would push the figures out of sight.
Table without_family_and_grade(Table figures) {
  figures.columns.erase(figures.columns.begin() + 1, figures.columns.begin() + 3);
  for (auto& row : figures.rows) row.erase(row.begin() + 1, row.begin() + 3);
  return figures;
}

void add_scatter(Document& document, const Validation& validation, FigureKind kind, const char* title) {
  std::map<std::string, XyChart::Series> by_name;
  for (std::size_t index = 0; index < validation.measurements.size(); ++index) {
    const Measurement& run = validation.measurements[index];
    for (std::size_t at = 0; at < run.figures.size(); ++at) {
      if (run.figures[at].kind != kind) continue;
      const LeftOutError described = run.description();
      const std::string name = !run.scored()
                                   ? "Grade C, not scored"
                                   : (described.software.empty() ? described.architecture : described.software);
      auto& series =
          by_name.try_emplace(name, XyChart::Series{name, {}, XyChart::Style::points, !run.scored()}).first->second;
      series.points.push_back({run.figures[at].measured, validation.predictions[index][at], run.id});
    }
  }
  if (by_name.empty()) return;
  XyChart chart{.title = title,
                .x = {"Measured", measure_of(kind), true},
                .y = {"Predicted", measure_of(kind), true},
                .diagonal = true};
  for (auto& [name, series] : by_name) chart.series.push_back(std::move(series));
  document.add(std::move(chart));
}

void add_scatters(Document& document, const Validation& validation) {
  document.section("Predicted against measured", Audience::html_only);
  add_scatter(document, validation, FigureKind::step_time, "Training steps");
  add_scatter(document, validation, FigureKind::collective_time, "Collectives");
  add_scatter(document, validation, FigureKind::throughput, "Serving, in output tokens a second");
  add_scatter(document, validation, FigureKind::rl_step, "Steps of reinforcement learning");
  add_scatter(document, validation, FigureKind::flop_rate, "Scientific codes");
  add_scatter(document, validation, FigureKind::kernel_time, "Single kernels");
}

// Empty where `scores` has none of that kind.
Cell median_error_cell(const std::vector<Score>& scores, const Score& like) {
  const auto found = std::ranges::find_if(
      scores, [&](const Score& other) { return other.name == like.name && other.scored == like.scored; });
  return found == scores.end() ? Cell() : Cell(found->median, Measure::share);
}

std::string graded_title(const Score& entry) { return entry.title + (entry.scored ? "" : " (grade C)"); }

void add_pairs(Document& document, const PairReport& pairs) {
  if (pairs.scores.empty()) return;
  Table sets{.columns = {{"Pairs"},
                         {"Count"},
                         {"Median error"},
                         {"90th percentile"},
                         {"In the interval"},
                         {"Half-width"},
                         {"Wrong winners"}}};
  for (const PairScore& entry : pairs.scores) {
    sets.rows.push_back({entry.workload + ", " + (entry.set == "between_gpus" ? "between GPUs" : entry.set),
                         {1.0 * entry.count, Measure::count},
                         {entry.median, Measure::share},
                         {entry.p90, Measure::share},
                         {entry.covered, Measure::share},
                         {entry.median_half_width, Measure::share},
                         {fmt::format("{} of {}", entry.wrong, entry.called), 1.0 * entry.wrong}});
  }
  document.section("The ratio of two runs' speeds");
  document.add(std::move(sets));
  document.add(Paragraph{"A winner counts where the 90% interval of the ratio leaves no doubt of it.", Tone::faint});
  Table named{.columns = {{"Pair"}, {"Differs"}, {"Measured"}, {"Predicted"}, {"Half-width"}}};
  for (const MeasuredPair& pair : pairs.named) {
    const Tone tone = std::abs(pair.error()) > pair.spread ? Tone::bad : Tone::plain;
    named.rows.push_back({pair.b + " against " + pair.a,
                          pair.differs,
                          {std::exp(pair.measured), Measure::number, tone},
                          {std::exp(pair.predicted), Measure::number},
                          {std::sinh(pair.spread), Measure::share}});
  }
  document.add(std::move(named));
}

}  // namespace

Document validation_view(const Validation& validation) {
  static const std::map<std::string, std::string> methods{
      {"profile",
       "Predicted with the profile as it is, which may have been fitted to these very runs; --cross-validate leaves "
       "them out."},
      {"sizes",
       "Each family was left out of the fit, calibrated on its third of runs with the fewest nodes, and its other runs "
       "predicted."},
      {"records", "Each run was predicted by a fit that had not seen its tenth of the records."},
      {"families", "Each run was predicted by a fit that had not seen its family."}};
  const Score& first = validation.overall.front();
  Document document{
      .title = "Predicted against measured",
      .subtitle = format_counted(static_cast<std::int64_t>(validation.measurements.size()), "measurement"),
      .verdict = fmt::format("{}: the median error is {}, over {}.", graded_title(first), format_share(first.median),
                             format_counted(first.count, "figure")),
      .reason = methods.at(validation.method),
      .warnings = validation.warnings,
      .csv = figure_table(validation)};
  if (first.scored) {
    document.section("Errors");
    document.add(score_table(validation.overall, true, false));
    if (const auto& coverage = validation.coverage) {
      document.add(Paragraph{fmt::format("The step time's 90% interval holds {} of {}, at a median half-width of {}.",
                                         format_share(coverage->covered), format_counted(coverage->runs, "run"),
                                         format_share(coverage->median_half_width))});
    }
  }
  add_pairs(document, validation.pairs);
  add_scatters(document, validation);
  for (const bool scored : {true, false}) {
    Table table = score_table(validation.by_family, scored, true);
    if (!table.rows.empty()) {
      document.section(scored ? "By family" : "Grade C: reported, not scored").blocks.emplace_back(std::move(table));
    }
  }
  if (document.csv->rows.size() > most_listed_figures) return document;
  document.section("Each figure");
  document.add(without_family_and_grade(*document.csv));
  return document;
}

Document calibration_view(const Calibration& calibration, const std::string& profile_path) {
  const Score& first = calibration.after.overall.front();
  Document document{
      .title = "Calibration",
      .subtitle = format_counted(static_cast<std::int64_t>(calibration.after.measurements.size()), "measurement"),
      .verdict =
          fmt::format("Fitted {}. {}: the median error went from {} to {}.",
                      format_counted(static_cast<std::int64_t>(calibration.fitted.size()), "parameter"),
                      graded_title(first), format_share(calibration.before.front().median), format_share(first.median)),
      .reason = (profile_path.empty() ? "" : fmt::format("Wrote {}; pass it with --profile. ", profile_path)) +
                "Parameters that these runs cannot identify keep their values.",
      .warnings = calibration.after.warnings};
  if (!calibration.troubles.empty()) {
    document.section("This cluster may be unhealthy").blocks = {
        BulletList{calibration.troubles},
        Paragraph{
            "The profile describes the cluster as it was measured. Mend it and measure again before you plan on it.",
            Tone::bad}};
  }

  Table errors{.columns = {{"Median error"}, {"Count"}, {"Before"}, {"After"}, {"Left out of the fit"}}};
  for (const Score& entry : calibration.after.overall) {
    const bool left_out = entry.scored && entry.name != "kernel" && entry.name != "peak_memory";
    errors.rows.push_back({graded_title(entry),
                           {1.0 * entry.count, Measure::count},
                           median_error_cell(calibration.before, entry),
                           {entry.median, Measure::share},
                           left_out ? median_error_cell(calibration.left_out, entry) : Cell()});
  }
  document.section("Errors").blocks.emplace_back(std::move(errors));

  Table parameters{.columns = {{"Parameter", "name"},
                               {"Before", "before"},
                               {"After", "after"},
                               {"Unit", "unit"},
                               {"Fitted to", "fitted_to"}}};
  for (const FittedParameter& fitted : calibration.fitted) {
    parameters.rows.push_back(
        {fitted.parameter->name,
         {fitted.before, Measure::number},
         {fitted.after, Measure::number},
         fitted.parameter->unit,
         fmt::format("{}{}{}", subject_name(fitted.subject), fitted.from_scored ? "" : ", grade C",
                     fitted.on_bound() ? ", at its bound" : "")});
  }
  document.csv = parameters;
  document.section("Parameters").blocks.emplace_back(std::move(parameters));
  add_pairs(document, calibration.pairs);
  add_scatters(document, calibration.after);
  if (!calibration.not_measured.empty()) {
    document.section("Not measured").blocks.emplace_back(BulletList{calibration.not_measured});
  }
  return document;
}

}  // namespace rackcast
