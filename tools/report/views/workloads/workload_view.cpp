#include "tools/report/views/workloads/workload_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <stdexcept>

namespace rackcast {
namespace {

void add_network_figures(std::vector<Figure>& figures, const Summary& summary) {
  const TierLoad* busiest = busiest_tier(summary.tiers);
  if (busiest == nullptr) return;
  figures.push_back({{"Busiest links", "busiest_tier"}, tier_name(busiest->tier)});
  figures.push_back({{"Their mean load", "busiest_tier_mean_load"}, {busiest->mean, Measure::share}});
}

void add_cost_figures(WorkloadView& view, const EconomicsResult& economics) {
  const CostResult& cost = economics.cost;
  const std::size_t first = view.figures.size();
  const auto add = [&](Column column, std::optional<double> value, Measure measure, bool headline = false) {
    if (value) view.figures.push_back({std::move(column), {*value, measure}, Figure::Best::lowest, headline});
  };
  if (economics.reliability.checkpoints) {
    view.figures.push_back({{"Goodput", "goodput"}, {economics.goodput, Measure::share}, Figure::Best::highest});
  }
  if (economics.run_time) add({"Whole run", "run_time_s"}, economics.run_time->value, Measure::seconds, true);
  if (cost.settings.owned) {
    add({"Price to buy", "capital_usd"}, cost.basis.capital_usd(), Measure::usd, true);
    add({"Of which network", "network_usd"}, cost.basis.network_usd, Measure::usd);
  }
  add({"Cost of an hour", "usd_per_hour"}, cost.usd_per_hour, Measure::usd, !cost.usd_per_million);
  const std::string& unit = economics.output.unit;
  add({"Cost of a million " + unit, "usd_per_million_" + unit}, cost.usd_per_million, Measure::usd, true);
  add({"Cost of the run", "run_usd"}, cost.run_usd, Measure::usd);
  for (std::size_t i = first; i < view.figures.size(); ++i) view.figures[i].in_cost_sections = true;

  if (economics.run_time && cost.run_usd) {
    view.key_figures.push_back({"Whole run", format_duration(*economics.run_time), "for " + format_usd(*cost.run_usd)});
  }
  if (cost.usd_per_million) {
    view.key_figures.push_back(
        {"A million " + unit, format_usd(*cost.usd_per_million), "at " + format_usd(cost.usd_per_hour) + " an hour"});
  }
  if (cost.settings.owned) {
    view.key_figures.push_back({"Price to buy", format_usd(cost.basis.capital_usd()),
                                "of which network " + format_usd(cost.basis.network_usd)});
  }
}

// Every figure that any view has, each placed after the one that it follows in its own view.
std::vector<const Figure*> merge_figures(const std::vector<WorkloadView>& views) {
  std::vector<const Figure*> merged;
  for (const WorkloadView& view : views) {
    auto next = merged.begin();
    for (const Figure& figure : view.figures) {
      const auto known = std::ranges::find(merged, figure.column.key, [](const Figure* f) { return f->column.key; });
      next = (known == merged.end() ? merged.insert(next, &figure) : known) + 1;
    }
  }
  return merged;
}

// Marks the best of a column, unless all read the same.
void mark_best(Table& table, std::size_t column, Figure::Best best) {
  const Cell* winner = nullptr;
  for (const auto& row : table.rows) {
    const Cell& cell = row[column];
    if (!cell.value) continue;
    if (winner == nullptr || (*cell.value < *winner->value) == (best == Figure::Best::lowest)) winner = &cell;
  }
  if (winner == nullptr) return;
  const auto differs = [&](const auto& row) { return row[column].value && row[column].text != winner->text; };
  if (std::ranges::none_of(table.rows, differs)) return;
  for (auto& row : table.rows) {
    if (row[column].text == winner->text) row[column].tone = Tone::good;
  }
}

Table tabulate_figures(const std::vector<std::string>& names, const std::vector<WorkloadView>& views,
                       const std::vector<const Figure*>& figures) {
  Table table{.columns = {{"", "name"}}, .side_by_side = true};
  for (const std::string& name : names) table.rows.push_back({name});
  for (const Figure* figure : figures) {
    table.columns.push_back(figure->column);
    for (std::size_t i = 0; i < views.size(); ++i) {
      const auto own =
          std::ranges::find(views[i].figures, figure->column.key, [](const Figure& f) { return f.column.key; });
      table.rows[i].push_back(own == views[i].figures.end() ? Cell() : own->cell);
    }
    if (figure->best != Figure::Best::neither) mark_best(table, table.columns.size() - 1, figure->best);
  }
  return table;
}

}  // namespace

WorkloadView view_result(const Result& result) {
  WorkloadView view =
      std::visit([&result](const auto& outcome) { return view_outcome(outcome, result); }, result.outcome);
  add_network_figures(view.figures, result.summary);
  if (result.pauses) {
    view.figures.push_back({{"Fabric time lost to pauses", "pause_lost_share"},
                            {result.pauses->lost_share(), Measure::share},
                            Figure::Best::lowest});
  }
  add_cost_figures(view, result.economics);
  return view;
}

PlansView view_ranking(const PlanRanking& ranking) {
  const auto view = [&ranking](const auto& best) -> PlansView {
    if constexpr (requires { view_plans(best, ranking); }) {
      return view_plans(best, ranking);
    } else {
      throw std::logic_error("a kind that has plans needs a view of them");
    }
  };
  return std::visit(view, ranking.results.front().outcome);
}

Cell peak_memory_cell(Bytes peak, bool fits) {
  return {format_bytes(peak) + (fits ? "" : " (too much)"), peak.value, fits ? Tone::plain : Tone::bad};
}

Figure csv_figure(std::string key, Cell cell) {
  return {.column = {"", std::move(key)}, .cell = std::move(cell), .only = Figure::Only::in_csv};
}

void add_interval_figures(std::vector<Figure>& figures, PaceInterval interval, Measure measure, const std::string& stem,
                          const std::string& unit) {
  const Cell low(interval.low, measure), high(interval.high, measure);
  figures.push_back({.column = {"90% interval", "interval"},
                     .cell = {low.text + " to " + high.text, Tone::faint},
                     .only = Figure::Only::for_people});
  figures.push_back(csv_figure(stem + "_low_" + unit, low));
  figures.push_back(csv_figure(stem + "_high_" + unit, high));
}

Table figures_table(const std::vector<std::string>& names, const std::vector<WorkloadView>& views,
                    bool headlines_only) {
  std::vector<const Figure*> figures = merge_figures(views);
  std::erase_if(figures, [&](const Figure* figure) {
    return figure->only == Figure::Only::in_csv || (headlines_only && !figure->headline);
  });
  return tabulate_figures(names, views, figures);
}

Table figures_csv(const std::vector<std::string>& names, const std::vector<WorkloadView>& views) {
  std::vector<const Figure*> figures = merge_figures(views);
  std::erase_if(figures, [](const Figure* figure) { return figure->only == Figure::Only::for_people; });
  return tabulate_figures(names, views, figures);
}

std::string capitalised(std::string text) {
  if (!text.empty()) text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text;
}

std::string part_label(const std::string& part, const std::string& processor) {
  if (part == "matrix") return "Matrix products";
  if (part == "elementwise") return "Element-wise kernels";
  if (part == "log_probs") return "Log-probabilities";
  if (part == "host") return "Host launches";
  if (part == "slowest_gpu") return "Waiting for the slowest " + processor;
  if (part == "overlap_slowdown") return "Slowdown from overlap";
  if (part == "set_up_and_extra_iterations") return capitalised(part_phrase(part));
  std::string label = part;
  if (part.ends_with("_parallel")) return capitalised(label.replace(part.rfind('_'), 1, "-")) + " traffic";
  std::ranges::replace(label, '_', ' ');
  return capitalised(label);
}

}  // namespace rackcast
