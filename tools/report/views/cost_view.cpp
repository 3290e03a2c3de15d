#include "tools/report/views/cost_view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "models/cost/lifetime.hpp"
#include "tools/report/views/cluster_view.hpp"
#include "tools/report/views/decisions_view.hpp"
#include "tools/report/views/parts_view.hpp"
#include "tools/report/views/workloads/workload_view.hpp"

namespace rackcast {
namespace {

constexpr double least_shown_share = 5e-5;

Cell optional_cell(const std::optional<double>& value, Measure measure) {
  return value ? Cell(*value, measure) : Cell();
}

// What the prices rest on: the shares of all the capital by basis, then each rent's basis.
std::string price_footing(std::span<const Candidate> candidates) {
  std::map<PriceBasis, double> usd_by_basis;
  double capital = 0;
  std::string rents;
  for (const Candidate& candidate : candidates) {
    const CostResult& cost = candidate.economics->cost;
    for (const BillItem& item : cost.items) {
      usd_by_basis[item.price.basis] += item.usd();
      capital += item.usd();
    }
    if (cost.settings.owned) continue;
    rents += fmt::format(" Rent{}{}: {}.", candidate.name.empty() ? "" : " of ", candidate.name, cost.rent.label());
  }
  if (capital <= 0) return rents.empty() ? rents : rents.substr(1);
  const auto percent = [&](PriceBasis basis) { return 100 * usd_by_basis[basis] / capital; };
  const std::string quoted =
      percent(PriceBasis::quote) > 0 ? fmt::format("{:.0f}% is at your quotes, ", percent(PriceBasis::quote)) : "";
  return fmt::format("Of the {}price to buy, {}{:.0f}% is at published prices and {:.0f}% is estimated.{}",
                     candidates.size() > 1 ? "variants' whole " : "", quoted, percent(PriceBasis::published),
                     percent(PriceBasis::estimate), rents);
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

void add_price_section(Document& document, std::span<const Candidate> candidates, const std::string& processor) {
  using R = const EconomicsResult&;
  CandidateTable table(candidates);
  table.add("Price to buy", [](R r) { return owned_cell(r, r.cost.basis.capital_usd(), Measure::usd); });
  table.add("Of which network", [](R r) { return owned_cell(r, r.cost.basis.network_usd, Measure::usd); });
  table.add("Over its life",
            [](R r) { return owned_cell(r, lifetime_usd(r.cost.basis, r.cost.settings), Measure::usd); });
  table.add("Rated power", [](R r) { return owned_cell(r, r.cost.basis.rated_power.value, Measure::watts); });
  table.add("An hour in use", [](R r) { return Cell(r.cost.usd_per_hour, Measure::usd); });
  table.add("A " + processor + "-hour", [](R r) { return Cell(r.cost.usd_per_gpu_hour(), Measure::usd); });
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

// A year to a row, with what is spent on each thing.
Table years_of_one(const CostResult& cost) {
  Table table{.columns = {{"Year"}, {"Purchase"}, {"Interest"}, {"Running"}, {"Resale"}, {"Total"}}};
  const auto add = [&](const std::string& label, const YearOfCost& year, Tone tone) {
    auto& row = table.rows.emplace_back(std::vector<Cell>{{label, tone}});
    for (const double usd :
         {year.purchase_usd, year.interest_usd, year.running_usd, -year.resale_usd, year.total_usd()}) {
      row.push_back(usd == 0 ? Cell() : Cell(usd, Measure::usd, tone));
    }
  };
  YearOfCost all;
  for (const YearOfCost& year : cost_by_year(cost.basis, cost.settings)) {
    add(std::to_string(table.rows.size() + 1), year, Tone::plain);
    all = {all.purchase_usd + year.purchase_usd, all.interest_usd + year.interest_usd,
           all.running_usd + year.running_usd, all.resale_usd + year.resale_usd};
  }
  add("All", all, Tone::strong);
  return table;
}

// A candidate to a row, with each year's total.
Table years_of_several(std::span<const Candidate> candidates) {
  std::size_t longest = 0;
  Table table{.columns = {{}}, .side_by_side = true};
  for (const Candidate& candidate : candidates) {
    const CostResult& cost = candidate.economics->cost;
    auto& row = table.rows.emplace_back(std::vector<Cell>{candidate.name});
    for (const YearOfCost& year : cost_by_year(cost.basis, cost.settings))
      row.emplace_back(year.total_usd(), Measure::usd);
    longest = std::max(longest, row.size());
  }
  while (table.columns.size() < longest) table.columns.push_back({fmt::format("Year {}", table.columns.size())});
  table.columns.push_back({"All"});
  for (std::size_t index = 0; index < candidates.size(); ++index) {
    const CostResult& cost = candidates[index].economics->cost;
    table.rows[index].resize(longest);
    table.rows[index].emplace_back(lifetime_usd(cost.basis, cost.settings), Measure::usd, Tone::strong);
  }
  return table;
}

// " The quote of X is 17.0 million EUR, at $1.17 for one."
std::string exchange_words(std::span<const Candidate> candidates) {
  std::string words;
  for (const Candidate& candidate : candidates) {
    const CostSettings& settings = candidate.economics->cost.settings;
    if (!settings.owned || !settings.quote || settings.quote->currency == "USD") continue;
    words += fmt::format(" The quote{}{} is {} {}, at ${:g} for one.", candidate.name.empty() ? "" : " of ",
                         candidate.name, format_large(settings.quote->amount), settings.quote->currency,
                         settings.exchange_rates.at(settings.quote->currency));
  }
  return words;
}

// A terminal gets it only where there is a quote: it is then a purchase that is being weighed, and not just a job.
void add_years_section(Document& document, std::span<const Candidate> candidates) {
  const auto owned = [](const Candidate& candidate) { return candidate.economics->cost.settings.owned; };
  const auto quoted = [](const Candidate& candidate) {
    return candidate.economics->cost.settings.total_usd().has_value();
  };
  if (std::ranges::none_of(candidates, owned)) return;
  document.section("Cost by year", std::ranges::any_of(candidates, quoted) ? Audience::everyone : Audience::html_only);
  document.add(candidates.size() == 1 ? years_of_one(candidates.front().economics->cost)
                                      : years_of_several(candidates));
  document.add(
      Paragraph{"These costs are for the whole cluster. The first year includes the purchase, and the hardware's "
                "resale value is subtracted from the last." +
                    exchange_words(candidates),
                Tone::faint});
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
    if (shares.degraded >= least_shown_share) chart.add("slowed by failed links", shares.degraded);
  }
  if (lossy) document.add(std::move(chart));
}

}  // namespace

void add_cost_sections(Document& document, const Result& result) {
  const std::array<Candidate, 1> alone{{{{}, &result.economics}}};
  add_price_section(document, alone, processor_noun({&result, 1}));
  const CostResult& cost = result.economics.cost;
  if (cost.settings.owned) {
    // `cost.rent` is of the first pool alone.
    const std::string rent =
        result.summary.other_pools.empty() && cost.groups.size() < 2
            ? fmt::format("{} a {}-hour, {}", format_usd(cost.rent.usd), processor_noun(result.scenario.cluster),
                          cost.rent.label())
            : format_usd(cost.basis.rent_usd_per_hour) +
                  (cost.groups.empty() ? " an hour for all the pools" : " an hour for all the groups");
    document.add(Paragraph{fmt::format("Priced over {:g} years at {:.0f}% utilization. {} Rent: {}.",
                                       cost.settings.ownership.years, 100 * cost.settings.utilization,
                                       break_even_sentence("Owning", "renting", break_even_utilization(cost)), rent)});
  }
  add_years_section(document, alone);
  add_failure_section(document, alone);
}

void add_cost_comparison(Document& document, std::span<const Candidate> candidates, const std::string& processor) {
  add_price_section(document, candidates, processor);
  add_years_section(document, candidates);
  add_failure_section(document, candidates);
}

}  // namespace rackcast
