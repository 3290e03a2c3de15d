#include "tools/report/cost_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "tools/report/parts_view.hpp"
#include "tools/report/workload_view.hpp"

namespace rackcast {
namespace {

Cell optional_cell(const std::optional<double>& value, Measure measure) {
  return value ? Cell(*value, measure) : Cell();
}

// What the prices rest on: the shares of all the capital by basis, then each rent's basis.
std::string price_footing(std::span<const Candidate> candidates) {
  std::array<double, 3> usd_by_basis{};
  double capital = 0;
  std::string rents;
  for (const Candidate& candidate : candidates) {
    const CostResult& cost = candidate.economics->cost;
    for (const BillItem& item : cost.items) {
      usd_by_basis.at(static_cast<std::size_t>(item.price.basis)) += item.usd();
      capital += item.usd();
    }
    if (cost.settings.owned) continue;
    rents += fmt::format(" Rent{}{}: {}.", candidate.name.empty() ? "" : " of ", candidate.name, cost.rent.label());
  }
  if (capital <= 0) return rents.empty() ? rents : rents.substr(1);
  const std::string quoted =
      usd_by_basis[0] > 0 ? fmt::format("{:.0f}% is at your quotes, ", 100 * usd_by_basis[0] / capital) : "";
  return fmt::format("Of the capital, {}{:.0f}% is at published prices and {:.0f}% is estimated.{}", quoted,
                     100 * usd_by_basis[1] / capital, 100 * usd_by_basis[2] / capital, rents);
}

// A table with a row for each candidate, without the columns that none of them fills.
class CandidateTable {
 public:
  explicit CandidateTable(std::span<const Candidate> candidates) : candidates_(candidates) {
    table_.columns.push_back({});
    table_.side_by_side = true;
    for (const Candidate& candidate : candidates) table_.rows.push_back({Cell(candidate.name)});
  }

  void add(const std::string& heading, Cell (*cell_of)(const EconomicsResult&)) {
    std::vector<Cell> cells;
    cells.reserve(candidates_.size());
    for (const Candidate& candidate : candidates_) cells.push_back(cell_of(*candidate.economics));
    if (std::all_of(cells.begin(), cells.end(), [](const Cell& cell) { return cell.text.empty(); })) return;
    table_.columns.push_back({heading});
    for (std::size_t row = 0; row < cells.size(); ++row) table_.rows[row].push_back(std::move(cells[row]));
  }

  // A lone candidate gets a list of labels and values.
  Table finish() const {
    if (candidates_.size() > 1) return table_;
    Table list{{}, {{}, {}}};
    for (std::size_t column = 1; column < table_.columns.size(); ++column) {
      const Cell& cell = table_.rows[0][column];
      list.rows.push_back({table_.columns[column].heading, Cell(cell.text, cell.tone)});
    }
    return list;
  }

 private:
  std::span<const Candidate> candidates_;
  Table table_;
};

Cell owned_cell(const EconomicsResult& result, double value, Measure measure) {
  return result.cost.settings.owned ? Cell(value, measure) : Cell();
}

Cell checkpoint_cell(const EconomicsResult& result, Seconds time) {
  return result.reliability.checkpoints ? Cell(time.value, Measure::seconds) : Cell();
}

Cell run_time_cell(const EconomicsResult& result, Seconds time) {
  return result.run_time ? Cell(time.value, Measure::seconds) : Cell();
}

void add_price_section(Document& document, std::span<const Candidate> candidates) {
  using R = const EconomicsResult&;
  CandidateTable table(candidates);
  table.add("Capital", [](R r) { return owned_cell(r, r.cost.basis.capital_usd(), Measure::usd); });
  table.add("Of it, network", [](R r) { return owned_cell(r, r.cost.basis.network_usd, Measure::usd); });
  table.add("Rated power", [](R r) { return owned_cell(r, r.cost.basis.rated_power.value, Measure::watts); });
  table.add("An hour in use", [](R r) { return Cell(r.cost.usd_per_hour, Measure::usd); });
  table.add("A GPU-hour", [](R r) { return Cell(r.cost.usd_per_gpu_hour(), Measure::usd); });
  table.add("A million " + candidates.front().economics->output.unit,
            [](R r) { return optional_cell(r.cost.usd_per_million, Measure::usd); });
  table.add("The run", [](R r) { return optional_cell(r.cost.run_usd, Measure::usd); });
  table.add("Its energy", [](R r) {
    if (!r.cost.run_kwh) return Cell();
    const double kwh = *r.cost.run_kwh;
    return Cell(kwh < 1e3 ? format_number(kwh) + " kWh" : format_number(kwh / 1e3) + " MWh", kwh);
  });
  if (candidates.size() == 1) {
    table.add("Racks", [](R r) { return r.cost.settings.owned ? Cell(describe_racks(r.cost.racks)) : Cell(); });
  }
  document.section("Cost");
  document.add(table.finish());

  StackedChart chart{"Where an hour's price goes", Measure::usd};
  for (const Candidate& candidate : candidates) {
    chart.stacks.push_back({candidate.name, std::vector<double>(chart.parts.size())});
    for (const HourlyCost::Line& line : candidate.economics->cost.hourly.lines()) {
      chart.add(part_label(line.name), line.usd_per_hour);
    }
  }
  if (chart.parts.size() > 1) document.add(std::move(chart));
  document.add(Paragraph{price_footing(candidates), Tone::faint});
}

void add_failure_section(Document& document, std::span<const Candidate> candidates) {
  const auto saves = [](const Candidate& candidate) { return candidate.economics->reliability.checkpoints; };
  if (std::none_of(candidates.begin(), candidates.end(), saves)) return;
  using R = const EconomicsResult&;
  CandidateTable table(candidates);
  table.add("Goodput", [](R r) { return Cell(r.goodput, Measure::share); });
  table.add("A failure every", [](R r) { return Cell(r.reliability.process.mtbf.value, Measure::seconds); });
  table.add("Commonest cause", [](R r) {
    const auto rarer = [](const FailureCause& a, const FailureCause& b) { return a.per_day < b.per_day; };
    const FailureCause& cause = *std::max_element(r.reliability.causes.begin(), r.reliability.causes.end(), rarer);
    return Cell(fmt::format("{} ({:.0f}%)", cause.name, 100 * cause.per_day / r.reliability.failures_per_day()));
  });
  table.add("Restart", [](R r) { return Cell(r.reliability.process.restart.value, Measure::seconds); });
  table.add("Checkpoint blocks", [](R r) { return checkpoint_cell(r, r.reliability.process.checkpoint); });
  table.add("Checkpoint every", [](R r) { return checkpoint_cell(r, r.reliability.process.interval); });
  table.add("Median run", [](R r) { return run_time_cell(r, r.reliability.outcome.median_run); });
  table.add("Median cost", [](R r) { return optional_cell(r.cost.median_run_usd, Measure::usd); });
  table.add("90th percentile run", [](R r) { return run_time_cell(r, r.reliability.outcome.p90_run); });
  table.add("90th percentile cost", [](R r) { return optional_cell(r.cost.p90_run_usd, Measure::usd); });
  document.section("Failures and checkpoints");
  document.add(table.finish());

  constexpr double worth_a_chart = 0.98;
  StackedChart chart{"Wall time lost", Measure::share};
  bool lossy = false;
  for (const Candidate& candidate : candidates) {
    const WallTimeShares& shares = candidate.economics->reliability.outcome.shares;
    lossy = lossy || shares.useful < worth_a_chart;
    chart.stacks.push_back({candidate.name, std::vector<double>(chart.parts.size())});
    chart.add("checkpoints", shares.checkpoints);
    chart.add("lost work", shares.lost_work);
    chart.add("restarts", shares.restarts);
    if (shares.waiting_for_repair > 0) chart.add("waiting for repair", shares.waiting_for_repair);
  }
  if (lossy) document.add(std::move(chart));
}

std::string break_even_sentence(const std::string& owning, const std::string& renting,
                                const std::optional<double>& utilization) {
  if (!utilization) return fmt::format("{} costs more than {} even at full utilization.", owning, renting);
  if (*utilization <= 0) return fmt::format("{} costs less than {} at any utilization.", owning, renting);
  return fmt::format("{} costs less than {} above {:.0f}% utilization.", owning, renting, 100 * *utilization);
}

std::string payback_sentence(const Payback& payback, const Decisions& decisions, const CostSettings& settings) {
  const std::string opening = fmt::format("{} costs {} more to buy than {}", decisions.names[payback.candidate],
                                          format_usd(payback.extra_capital_usd), decisions.names[payback.against]);
  if (!payback.months) return opening + ", and never pays that back.";
  return fmt::format("{}, and pays that back in {}{}.", opening, format_value(*payback.months, Measure::months),
                     *payback.months > 12 * settings.ownership.years ? ", which is longer than its life" : "");
}

std::string format_input(double value, const std::string& unit) {
  if (unit == "share") return format_share(value);
  if (unit == "years") return format_number(value) + " years";
  return unit == "per_s" ? format_number(value) + "/s" : format_usd(value);
}

Table sensitivity_table(const Decisions& decisions) {
  Table table{fmt::format("What would make {} cheaper than {}", decisions.names[decisions.runner_up],
                          decisions.names[decisions.cheapest]),
              {{"Input"}, {"Now"}, {"Flips at"}, {"A move of"}}};
  for (const Sensitivity& input : decisions.sensitivities) {
    std::vector<Cell> row{input.input, Cell(format_input(input.value, input.unit), input.value)};
    if (input.flips_at) {
      row.emplace_back(format_input(*input.flips_at, input.unit), *input.flips_at);
      row.emplace_back(*input.flips_at / input.value - 1, Measure::change);
    } else {
      row.emplace_back("out of reach", Tone::faint);
    }
    table.rows.push_back(std::move(row));
  }
  return table;
}

XyChart cumulative_cost_chart(const Decisions& decisions) {
  XyChart chart{
      "Spent so far, for the work that the slowest can do", {"Time", Measure::months}, {"Spent", Measure::usd}};
  for (const CostCurve& curve : decisions.curves) {
    const double at_end = curve.initial_usd + curve.usd_per_month * decisions.horizon_months;
    chart.series.push_back({decisions.names[curve.candidate],
                            {{0, curve.initial_usd}, {decisions.horizon_months, at_end}},
                            XyChart::Style::line});
  }
  return chart;
}

}  // namespace

void add_cost_sections(Document& document, const EconomicsResult& economics) {
  const std::array<Candidate, 1> alone{{{{}, &economics}}};
  add_price_section(document, alone);
  const CostResult& cost = economics.cost;
  if (cost.settings.owned) {
    const std::string renting = fmt::format("renting at {} a GPU-hour", format_usd(cost.rent.usd));
    document.add(Paragraph{fmt::format("Priced over {:g} years at {:.0f}% utilization. {} That rent: {}.",
                                       cost.settings.ownership.years, 100 * cost.settings.utilization,
                                       break_even_sentence("Owning", renting, break_even_utilization(cost)),
                                       cost.rent.label())});
  }
  add_failure_section(document, alone);
}

void add_cost_comparison(Document& document, std::span<const Candidate> candidates, const Decisions& decisions) {
  if (candidates.empty()) return;
  add_price_section(document, candidates);
  add_failure_section(document, candidates);
  if (decisions.curves.empty()) return;
  document.section("Deciding");
  BulletList findings;
  for (const Payback& payback : decisions.paybacks) {
    findings.items.push_back(
        payback_sentence(payback, decisions, candidates[payback.candidate].economics->cost.settings));
  }
  for (const BreakEven& break_even : decisions.break_evens) {
    findings.items.push_back(break_even_sentence(decisions.names[break_even.owned], decisions.names[break_even.rented],
                                                 break_even.utilization));
  }
  if (!findings.items.empty()) document.add(std::move(findings));
  if (!decisions.sensitivities.empty()) document.add(sensitivity_table(decisions));
  document.add(cumulative_cost_chart(decisions));
}

}  // namespace rackcast
